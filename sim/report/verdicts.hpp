#pragma once

// What `check` and `diff` print.

#include <span>
#include <string>

#include "sim/study/check/verdict.hpp"

namespace spansim {

/// A line with the case's status and name, then what moved and why.
std::string verdict_text(const Verdict& verdict);

/// JUnit XML, as CI servers read it.
std::string junit_xml(const std::string& suite, std::span<const Verdict> verdicts);

/// Whether the results in two files agree, then what differs between them.
std::string comparison_text(const std::string& before, const std::string& after, const Comparison& comparison);

}  // namespace spansim
