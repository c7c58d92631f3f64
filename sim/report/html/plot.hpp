#pragma once

#include <string>
#include <vector>

#include "sim/report/html/scale.hpp"
#include "sim/report/html/svg.hpp"

namespace spansim {

/// What is said of one point of a series.
struct PointText {
    std::string tip;               ///< empty: the series' name and the point's two values
    std::string label = {};        ///< written beside the point
    std::string short_label = {};  ///< used instead, for the whole series, if its labels do not all fit
};

struct Series {
    enum class Kind : std::uint8_t {
        curve,  ///< a line, with dots at its points
        guide,  ///< a line alone
        dots,   ///< the pen's width is their radius
        layer   ///< an area on top of the layers before it, which all have the same x values
    };

    std::string name;  ///< empty: not in the legend
    Kind kind = Kind::curve;
    Pen pen;
    std::vector<Point> points = {};     ///< finite
    std::vector<PointText> texts = {};  ///< by point, or none
    std::string value = {};             ///< for the tip of a layer, after its name
};

struct PlotAxis {
    std::string label;
    Spacing spacing = Spacing::linear;
};

struct Plot {
    PlotAxis x, y;
    std::vector<Series> series = {};
    /// If there are any, x = i stands for the i-th of them.
    std::vector<std::string> categories = {};
};

Svg draw(const Plot& plot, double width);

/// What `spacing_for` gives for one coordinate of all the points.
Spacing spacing_for(const std::vector<Series>& series, double Point::*coordinate,
                    Spacing powers = Spacing::powers_of_ten);

}  // namespace spansim
