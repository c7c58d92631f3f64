#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "isa/support/checked.hpp"

namespace spansim::graph_file {

/// Instances of one cost, in a file's own unit.
struct StatedCost {
    std::uint64_t whole = 0;
    double fraction = 0;  ///< from 0 to below 1
    std::uint64_t instances = 1;

    /// The nearest number of cycles, if the unit has 10^digits of them.
    Cycles cycles(int digits) const;
};

/// A number from 0 to below 2^63, such as 12, 0.4 or 1e9; nothing for any other text.
std::optional<StatedCost> parse_cost(std::string_view text);

/// The fewest digits after the point that must count, for rounding to move the total cost by at most a millionth.
int significant_decimals(std::span<const StatedCost> costs);

}  // namespace spansim::graph_file
