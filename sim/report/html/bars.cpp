#include "sim/report/html/bars.hpp"

#include <algorithm>

#include "sim/report/html/markup.hpp"

namespace spansim {
namespace {

constexpr double bar_line = 19, bar_height = 14, longest_row_name = 260, bar_gap = 8;

double length_of(const Bar& bar) {
    double length = 0;
    for (const Segment& segment : bar.segments) length += segment.length;
    return length;
}

/// `first` is the left end of the first bar, and `pitch` the distance from one row to the next.
void draw_panel(Svg& svg, const BarChart& chart, std::size_t index, Point first, double width, double pitch) {
    const BarPanel& panel = chart.panels[index];
    double longest = 0, widest_text = 0;
    for (const Bar& bar : panel.bars) {
        longest = std::max(longest, length_of(bar));
        widest_text = std::max(widest_text, text_width(bar.text, chart_font));
    }
    const double scale = longest > 0 ? std::max(bar_gap, width - widest_text - bar_gap) / longest : 0;
    for (std::size_t row = 0; row < panel.bars.size(); ++row) {
        const Bar& bar = panel.bars[row];
        Point at{first.x, first.y + pitch * static_cast<double>(row)};
        svg.line({{at.x, at.y - bar_line / 2}, {at.x, at.y + bar_line / 2}}, {colour::grey});
        for (std::size_t part = 0; part < bar.segments.size(); ++part) {
            const auto& [length, value, label] = bar.segments[part];
            if (length * scale < 0.05) continue;
            std::string tip = chart.rows[row];
            if (!panel.heading.empty()) tip += ", " + panel.heading;
            if (!chart.parts.empty()) tip += ", " + chart.parts[part].name;
            svg.labelled_rectangle({at.x, at.y - bar_height / 2}, {length * scale, bar_height},
                                   chart.parts.empty() ? colour::of_series(index) : chart.parts[part].pen.colour,
                                   label, tip.append(": ").append(value));
            at.x += length * scale;
        }
        svg.text({at.x + 5, at.y}, bar.text);
    }
}

}  // namespace

Svg draw(const BarChart& chart, double width) {
    Svg svg(width);
    const bool has_headings = !chart.panels.front().heading.empty(), is_narrow = width < wide_chart;
    const double top = svg.legend(chart.parts) + (has_headings ? bar_line : 0);
    const double pitch = is_narrow ? 2 * bar_line - 2 : bar_line;
    const double name_room = is_narrow ? width - 2 * bar_gap : longest_row_name;
    double left = bar_gap;
    for (const auto& row : chart.rows)
        if (!is_narrow) left = std::max(left, std::min(text_width(row, chart_font), name_room) + 2 * bar_gap);

    double bottom = top;
    for (const auto& row : chart.rows) {
        svg.text({is_narrow ? left : left - bar_gap, bottom + bar_line / 2}, shortened(row, name_room, chart_font),
                 {is_narrow ? Anchor::start : Anchor::end});
        bottom += pitch;
    }
    const double panel_width = (width - left) / static_cast<double>(chart.panels.size());
    for (std::size_t i = 0; i < chart.panels.size(); ++i) {
        const double x = left + panel_width * static_cast<double>(i);
        if (has_headings)
            svg.text({x, top - bar_line / 2}, shortened(chart.panels[i].heading, panel_width, chart_font));
        draw_panel(svg, chart, i, {x, top + pitch - bar_line / 2}, panel_width, pitch);
    }
    svg.set_height(bottom + bar_gap);
    return svg;
}

}  // namespace spansim
