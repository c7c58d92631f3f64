#pragma once

// A result in words, for the table and the report. All of it is plain text that may hold users' names.

#include <string>
#include <string_view>

#include "sim/result.hpp"

namespace spansim {

/// Such as "mnist on course, 64 cores".
std::string headline(std::string_view job, const Machine& machine);

/// The workload with its files and the options that were given, such as "onnx resnet.onnx --train". Files lose
/// their folders, and outputs are left out.
std::string job_name(std::string workload, const Arguments& arguments);

/// Such as "serial cores, ideal memory, free scheduler", followed by the workload's own assumptions.
std::string assumptions(const Result& result);

/// The phrases of `assumptions` without their numbers, for a sweep whose points differ in those. Each position
/// has the same subject in every result, and is empty where there is nothing to say.
std::vector<std::string> assumption_kinds(const Result& result);

/// One of the workload's results. A long list gives its two ends, and in the short form only its last entry.
std::string result_text(const Figure& figure);
std::string short_result_text(const Figure& figure);

/// A whole number in full, with commas; any other to six significant digits.
std::string number_text(double number);

/// `text` marked with '~' if the result is an estimate.
std::string marked(const Result& result, const std::string& text);

/// The figure `gain`, marked if either of its two times is an estimate. Empty without a baseline.
std::string gain_over_baseline(const Result& result);

/// `tp_error` as a percentage, rounded up.
std::string error_bound(double tp_error);

/// "1 core", "1,024 cores".
std::string counted(std::uint64_t count, std::string_view singular);

}  // namespace spansim
