#pragma once

// The figures that `check` and `diff` compare, and the two files that hold them: results and lock files.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/result.hpp"

namespace spansim {

struct StepRecord {
    std::string name;
    Cycles t1 = 0, tp = 0;
    std::uint64_t instances = 0;
    std::map<std::string, std::uint64_t> ops;  ///< those that ran
};

/// Each value as JSON text, so that a setting of any release can be held.
using Settings = std::map<std::string, std::string>;

struct Record {
    std::string workload;
    Settings options;  ///< the workload's, where the source gives them
    Settings machine;
    std::optional<Cycles> t1;  ///< a driver such as `traffic` has none
    Cycles tp = 0;
    std::vector<StepRecord> steps;
    std::map<std::string, std::variant<double, std::vector<double>>> results;  ///< NaN for what is not finite
};

Record record_of(const Result& result);

/// Reads what `run --json` printed. Throws InputError.
Record read_record(const std::string& path);

struct LockedCase {
    std::string version;  ///< of the spansim that recorded it
    std::string run;
    Record record;
};

/// By the case's name.
using Lock = std::map<std::string, LockedCase>;

/// Every release reads every earlier format. A key may be added without raising this; readers ignore unknown keys.
inline constexpr std::uint64_t lock_format = 1;

/// Throws InputError.
Lock read_lock(const std::string& path);
std::string lock_text(const Lock& lock);

}  // namespace spansim
