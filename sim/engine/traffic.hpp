#pragma once

// Synthetic requests put straight to the arbiters, with no program.

#include <string_view>
#include <vector>

#include "sim/result.hpp"

namespace spansim {

inline constexpr std::string_view traffic_summary = "synthetic requests put straight to the banks' arbiters";

std::vector<Option> traffic_options();

/// Times the requests on a resolved machine. The result has no steps; its work is the cycles that the cores would
/// take if no request were refused. Throws InputError for options that do not go together.
Result run_traffic(const Machine& machine, const Arguments& arguments);

}  // namespace spansim
