#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/study/check/compare.hpp"

namespace spansim {

struct CheckCase {
    std::string name;
    std::string run;                 ///< as the suite has it
    std::vector<std::string> words;  ///< what would follow `spansim run`
    std::optional<double> min_speedup;
    std::optional<Cycles> max_tp;
    Allowance allowance;
};

/// At least one case, each with a name of its own. Throws InputError, which names the line.
std::vector<CheckCase> read_suite(const std::string& path);

}  // namespace spansim
