#pragma once

#include <string>
#include <vector>

#include "sim/study/check/record.hpp"

namespace spansim {

/// How far figures may move. With any allowance, counts of instances and instructions are free to.
struct Allowance {
    double tolerance = 0;  ///< for cycles and results, as a fraction of the earlier figure
    bool faster = false;   ///< cycles may fall by any amount
};

/// Each line reads like "step 'hidden': tp 100 -> 110 (+10, +10%)".
struct Comparison {
    std::vector<std::string> failures;  ///< figures that moved too far
    std::vector<std::string> allowed;   ///< figures that moved within the allowance
    std::vector<std::string> causes;    ///< what differs in the machine and the workload's options
    bool program_changed = false;       ///< other steps, instances or instructions ran
};

Comparison compare(const Record& before, const Record& after, const Allowance& allowance);

/// The lines, indented, each with a line break and without control characters. Past 200, it only counts them.
std::string listed(const std::vector<std::string>& lines);

}  // namespace spansim
