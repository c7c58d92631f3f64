#pragma once

#include <string>
#include <vector>

#include "sim/study/check/suite.hpp"

namespace spansim {

/// How one case fared.
struct Verdict {
    enum class Status : std::uint8_t { passed, failed, could_not_run };

    std::string name;
    Status status = Status::passed;
    std::vector<std::string> lines = {};   ///< failures first, then what moved but was allowed to
    std::vector<std::string> advice = {};  ///< the likely cause, and what to do
    bool is_partial = false;               ///< as in Comparison
    double seconds = 0;                    ///< of host time
};

/// A line for each bound of the case that the result misses. Throws InputError for a bound on a figure that the
/// result lacks.
std::vector<std::string> missed_bounds(const CheckCase& entry, const Result& result);

/// Compares a case with its record, which is null if there is none. `update_command` is the command that would
/// record the case, for the advice.
Verdict judge(const CheckCase& entry, const LockedCase* recorded, const LockedCase& now,
              const std::string& update_command);

}  // namespace spansim
