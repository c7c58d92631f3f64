#include "sim/report/html/heat_map.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "sim/report/html/markup.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

constexpr double cell_height = 24, narrowest_cell = 38, longest_row_label = 110;

/// From near white at 0 to dark blue at 1.
std::string shade(double depth) {
    const auto channel = [&](double light, double dark) { return std::lround(std::lerp(light, dark, depth)); };
    return fmt::format("#{:02x}{:02x}{:02x}", channel(238, 12), channel(245, 66), channel(251, 122));
}

double widest_label(const std::vector<std::string>& labels) {
    double width = 0;
    for (const auto& label : labels) width = std::max(width, text_width(label, chart_font));
    return std::min(width, longest_row_label);
}

}  // namespace

Svg draw(const HeatMap& map, double least_width) {
    double least = std::numeric_limits<double>::max(), greatest = 0;
    for (const auto& cell : map.cells)
        if (cell) {
            least = std::min(least, std::log1p(*cell));
            greatest = std::max(greatest, std::log1p(*cell));
        }
    const double top = 24, left = std::max(widest_label(map.rows), widest_label(map.columns) * 0.6) + 16;
    const auto columns = static_cast<double>(map.columns.size());
    Svg svg(std::max(least_width, std::ceil(left + 8 + narrowest_cell * columns)));
    const double cell_width = (svg.width() - left - 8) / columns;
    const double bottom = top + cell_height * static_cast<double>(map.rows.size());
    svg.text({8, 10}, shortened(map.y_label, svg.width() - 16, chart_font));

    for (std::size_t row = 0; row < map.rows.size(); ++row) {
        const double y = top + cell_height * static_cast<double>(row);
        svg.text({left - 6, y + cell_height / 2}, shortened(map.rows[row], longest_row_label, chart_font),
                 {Anchor::end});
        for (std::size_t column = 0; column < map.columns.size(); ++column) {
            const auto& cell = map.cells[row * map.columns.size() + column];
            if (!cell) continue;
            const double x = left + cell_width * static_cast<double>(column);
            const double depth = greatest > least ? (std::log1p(*cell) - least) / (greatest - least) : 0;
            const std::string tip = fmt::format("{} {}, {} {}: {} {}", map.x_label, map.columns[column],
                                                map.y_label, map.rows[row], map.value_label, amount(*cell));
            svg.rectangle({x, y}, {cell_width, cell_height}, shade(depth), tip, {colour::white});
            svg.text({x + cell_width / 2, y + cell_height / 2}, short_number(*cell),
                     {Anchor::middle, small_chart_font, colour::text_on(shade(depth))});
        }
    }
    const bool slanted = widest_label(map.columns) + 4 > cell_width;
    for (std::size_t column = 0; column < map.columns.size(); ++column)
        svg.text({left + cell_width * (static_cast<double>(column) + 0.5), bottom + 12},
                 shortened(map.columns[column], longest_row_label, chart_font),
                 {.anchor = slanted ? Anchor::end : Anchor::middle, .angle = slanted ? -45.0 : 0});
    const double label_y = bottom + 34 + (slanted ? widest_label(map.columns) * 0.7 : 0);
    svg.text({(left + svg.width()) / 2, label_y}, shortened(map.x_label, svg.width() - left, chart_font),
             {Anchor::middle});
    svg.set_height(label_y + 12);
    return svg;
}

}  // namespace spansim
