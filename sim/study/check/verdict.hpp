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
    std::vector<std::string> lines = {};   ///< what went wrong comes first
    std::vector<std::string> advice = {};  ///< the likely cause, and what to do
    double seconds = 0;                    ///< of host time
};

/// A line for each bound of the case that the result misses.
std::vector<std::string> missed_bounds(const CheckCase& entry, const Result& result);

/// Compares a case with its record, which is null if there is none. `update_command` would record it.
Verdict judge(const CheckCase& entry, const LockedCase* recorded, const LockedCase& now,
              const std::string& update_command);

/// The verdict's lines and advice, indented.
std::string explanation(const Verdict& verdict);

/// JUnit XML, as CI servers read it.
std::string junit_xml(const std::string& suite, const std::vector<Verdict>& verdicts);

}  // namespace spansim
