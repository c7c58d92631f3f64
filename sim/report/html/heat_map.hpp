#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/report/html/svg.hpp"

namespace spansim {

/// More would leave no room for the number in each cell.
inline constexpr std::size_t most_heat_map_columns = 14;

struct HeatMap {
    std::string x_label, y_label, value_label;
    std::vector<std::string> columns, rows;
    std::vector<std::optional<double>> cells;  ///< row by row; none is negative
};

/// Greater values are darker, on a logarithmic scale. The drawing is wider than asked if its cells need that.
Svg draw(const HeatMap& map, double least_width);

}  // namespace spansim
