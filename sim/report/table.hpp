#pragma once

#include <string>

#include "sim/result.hpp"

namespace spansim {

/// The rows of steps in a table, unless all are asked for. The smallest steps share the last one.
inline constexpr std::size_t default_step_rows = 60;

/// What `run` prints: the figures, the steps, the assumptions and, last, the cause that costs most.
std::string to_table(const Result& result, std::size_t step_rows = default_step_rows);

}  // namespace spansim
