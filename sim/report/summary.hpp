#pragma once

// A result in words, for the table and the report. All of it is plain text that may hold users' names.

#include <string>
#include <string_view>

#include "sim/result.hpp"

namespace spansim {

/// Such as "mnist on course, 64 cores".
std::string headline(const Result& result);

/// Such as "serial cores, ideal memory, free scheduler", followed by the workload's own assumptions.
std::string assumptions(const Result& result);

/// The phrases of `assumptions` without their numbers, for a sweep whose points differ in those. Each position
/// has the same subject in every result, and is empty where there is nothing to say.
std::vector<std::string> assumption_kinds(const Result& result);

/// One sentence on what limits the speed-up: the cause that costs most core-cycles, and the step that it costs
/// most.
std::string limit_sentence(const Result& result);

/// "1 core", "1,024 cores".
std::string counted(std::uint64_t count, std::string_view singular);

}  // namespace spansim
