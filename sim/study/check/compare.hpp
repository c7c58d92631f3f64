#pragma once

#include <string>
#include <vector>

#include "sim/study/check/record.hpp"

namespace spansim {

/// How far figures may move. With any allowance, the counts of instances and instructions may move freely.
struct Allowance {
    double tolerance = 0;  ///< for cycles, costs and results, as a fraction of the earlier figure
    bool faster = false;   ///< cycles and costs may fall by any amount
};

/// A setting or option whose value differs. Values are JSON text, and empty where it is unset.
struct ChangedSetting {
    std::string key, before, after;
};

/// Each line reads like "step 'hidden': tp 100 -> 110 (+10, +10%)".
struct Comparison {
    std::vector<std::string> failures;  ///< figures that moved too far
    std::vector<std::string> allowed;   ///< figures that moved within the allowance
    std::vector<ChangedSetting> machine_changes, option_changes;
    bool program_changed = false;  ///< other steps, instances or instructions ran
    /// The earlier record is from a release that left out some figure that the later one has.
    bool is_partial = false;

    /// A line for each change to the machine or the options.
    std::vector<std::string> setting_lines() const;
};

Comparison compare(const Record& before, const Record& after, const Allowance& allowance);

}  // namespace spansim
