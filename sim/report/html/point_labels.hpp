#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/report/html/svg.hpp"

namespace spansim {

/// Finds room for a label beside each of the first points, so that no label covers a point or another label.
/// Earlier points choose first. Gives the middle of each label, and nothing for one that is empty or does not fit
/// between `top_left` and `bottom_right`.
std::vector<std::optional<Point>> place_labels(std::span<const Point> points, std::span<const std::string> labels,
                                               Point top_left, Point bottom_right);

}  // namespace spansim
