#pragma once

#include <string>
#include <vector>

#include "sim/study/check/compare.hpp"
#include "sim/study/quantity.hpp"

namespace spansim {

struct CheckCase {
    std::string name;
    std::string run;                 ///< as the suite has it
    std::vector<std::string> words;  ///< what would follow `spansim run`
    std::vector<Bound> bounds;       ///< `at_least` for a min_ key, `at_most` for a max_ key
    bool record = true;              ///< if not, only the bounds count
    Allowance allowance;
};

/// At least one case, each with a name of its own. Throws InputError, which names the line.
std::vector<CheckCase> read_suite(const std::string& path);

}  // namespace spansim
