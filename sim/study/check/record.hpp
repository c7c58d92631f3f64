#pragma once

// The figures that `check` and `diff` compare, and the two kinds of file that hold them: results and lock files.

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
    std::map<std::string, std::uint64_t> ops;  ///< the count of each kind of instruction that ran
};

/// Each value is JSON text, so that a setting of any release can be held.
using RecordedSettings = std::map<std::string, std::string>;

/// What a job costs beside cycles.
struct Costs {
    std::map<std::string, double> amounts;  ///< those of seconds, energy and area that the machine gives
    bool fits = true;
};

struct Record {
    using ResultValue = std::variant<double, std::vector<double>>;  ///< NaN stands for whatever is not finite

    std::string workload;
    RecordedSettings options;  ///< the workload's; a lock file holds the command instead
    RecordedSettings machine;
    std::optional<Cycles> t1;  ///< a record of `traffic` may have none
    Cycles tp = 0;
    std::optional<Costs> costs;  ///< none in a lock file of 0.1.0, which has no digests either
    std::vector<StepRecord> steps;
    std::map<std::string, ResultValue> results;
};

Record record_of(const Result& result);

/// Reads what `run --json` printed. Throws InputError.
Record read_record(const std::string& path);

/// The settings, with those that their release did not have yet at the values that then held.
RecordedSettings with_defaults(RecordedSettings machine);

/// A recorded value as --set takes it.
std::string as_typed(const std::string& json_text);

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
