#pragma once

#include <string>
#include <vector>

#include "sim/report/html/svg.hpp"

namespace spansim {

struct Segment {
    double length = 0;       ///< not negative
    std::string value;       ///< for its tip, after the names of its row, panel and part
    std::string label = {};  ///< written inside it, if that fits
};

struct Bar {
    std::vector<Segment> segments;  ///< laid end to end, one for each of the chart's parts
    std::string text;               ///< written after the bar
};

/// A bar of one segment, whose value is also written after it.
inline Bar plain_bar(double length, const std::string& value) { return {{{length, value}}, value}; }

/// A column of bars, one for each row. Its longest bar fills it.
struct BarPanel {
    std::string heading;
    std::vector<Bar> bars = {};
};

struct BarChart {
    std::vector<std::string> rows;
    std::vector<BarPanel> panels;
    /// The name and colour of each segment. Without any, bars have one segment, and a colour for each panel.
    std::vector<LegendEntry> parts = {};
};

/// A row's name stands beside its bars in a wide chart, and above them in a narrow one.
Svg draw(const BarChart& chart, double width);

}  // namespace spansim
