#include "sim/report/html/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "isa/support/checked.hpp"
#include "sim/report/html/markup.hpp"

namespace spansim {
namespace {

constexpr double plot_height = 250, right_edge = chart_width - 34, longest_category = 170;
constexpr std::size_t most_categories = 48, most_slanted_labels = 24, most_dots_on_a_curve = 48;

/// The least and greatest of one coordinate; of its positive values, for a logarithmic scale.
std::pair<double, double> extent(const std::vector<Series>& all, double Point::*coordinate, bool positive_only) {
    std::optional<std::pair<double, double>> found;
    for (const Series& series : all)
        for (const Point& point : series.points) {
            const double value = point.*coordinate;
            if (positive_only && value <= 0) continue;
            if (!found) found = {value, value};
            found = {std::min(found->first, value), std::max(found->second, value)};
        }
    return found.value_or(std::pair{0.0, 1.0});
}

Scale scale_of(const std::vector<Series>& series, double Point::*coordinate, Spacing spacing, int most_ticks) {
    const auto [least, greatest] = extent(series, coordinate, is_logarithmic(spacing));
    const auto is_whole = [&](const Point& point) { return point.*coordinate == std::floor(point.*coordinate); };
    if (spacing == Spacing::linear &&
        std::ranges::all_of(series, [&](const Series& one) { return std::ranges::all_of(one.points, is_whole); }))
        spacing = Spacing::whole_numbers;
    return {least, greatest, spacing, most_ticks};
}

Scale category_scale(const std::vector<std::string>& names) {
    std::vector<Tick> ticks;
    for (std::size_t i = 0; i < names.size(); i += divide_up(names.size(), most_categories))
        ticks.push_back({static_cast<double>(i), shortened(names[i], longest_category, chart_font)});
    return {-0.5, static_cast<double>(names.size()) - 0.5, std::move(ticks)};
}

/// Turns each layer's thickness into the height of its top.
std::vector<Series> stacked(std::vector<Series> all) {
    const Series* below = nullptr;
    for (Series& series : all) {
        if (series.kind != Series::Kind::layer) continue;
        if (below != nullptr)
            for (std::size_t i = 0; i < series.points.size(); ++i) series.points[i].y += below->points[i].y;
        below = &series;
    }
    return all;
}

std::vector<LegendEntry> legend_of(const std::vector<Series>& all) {
    using Mark = LegendEntry::Mark;
    constexpr std::array marks{Mark::line, Mark::line, Mark::dot, Mark::block};
    std::vector<LegendEntry> entries;
    for (const Series& series : all)
        if (!series.name.empty())
            entries.push_back({series.name, marks.at(static_cast<std::size_t>(series.kind)), series.pen});
    return entries;
}

std::string label_of(const PlotAxis& axis, double room) {
    return shortened(axis.label, room - 80, chart_font) + (is_logarithmic(axis.spacing) ? " (log scale)" : "");
}

/// The rectangle that holds the data.
struct Frame {
    Scale x, y;
    double left = 0, top = 0;

    double bottom() const { return top + plot_height; }
    Point place(Point value) const {
        return {left + x.position(value.x) * (right_edge - left), bottom() - y.position(value.y) * plot_height};
    }
    std::vector<Point> place(std::vector<Point> values) const {
        for (Point& value : values) value = place(value);
        return values;
    }
};

void draw_series(Svg& svg, const Frame& frame, const std::vector<Series>& all) {
    // Each layer reaches down to the axis, and the lower ones cover it.
    for (auto layer = all.rbegin(); layer != all.rend(); ++layer) {
        if (layer->kind != Series::Kind::layer || layer->points.empty()) continue;
        auto outline = frame.place(layer->points);
        outline.push_back({outline.back().x, frame.bottom()});
        outline.push_back({outline.front().x, frame.bottom()});
        svg.area(outline, layer->pen.colour, layer->name);
    }
    for (const auto& [name, kind, pen, points] : all) {
        if (kind == Series::Kind::curve || kind == Series::Kind::guide) svg.line(frame.place(points), pen);
        if (kind == Series::Kind::dots || (kind == Series::Kind::curve && points.size() <= most_dots_on_a_curve))
            for (const Point& point : points)
                svg.dot(frame.place(point), kind == Series::Kind::dots ? pen.width : 3, pen.colour,
                        fmt::format("{:.10g}, {:.10g}", point.x, point.y));
    }
}

}  // namespace

Spacing spacing_for(const std::vector<Series>& series, double Point::*coordinate, Spacing powers) {
    const auto [least, greatest] = extent(series, coordinate, false);
    return spacing_for(least, greatest, powers);
}

Drawing draw(const Plot& plot) {
    constexpr double sine_of_slant = 0.71;
    const auto series = stacked(plot.series);
    Svg svg;
    Frame frame{
        plot.categories.empty() ? scale_of(series, &Point::x, plot.x.spacing, 9) : category_scale(plot.categories),
        scale_of(series, &Point::y, plot.y.spacing, 9), 88, svg.legend(legend_of(series)) + 8};

    double widest = 0;
    for (const Tick& tick : frame.x.ticks()) widest = std::max(widest, text_width(tick.label, chart_font));
    const bool slanted = (widest + 4) * static_cast<double>(frame.x.ticks().size()) > right_edge - frame.left;
    const bool upright = frame.x.ticks().size() > most_slanted_labels;
    const double angle = !slanted ? 0 : upright ? -90 : -45;
    if (slanted && !upright) frame.left = std::max(frame.left, widest * sine_of_slant + 8);

    for (const Tick& tick : frame.y.ticks()) {
        const double y = frame.place(Point{0, tick.value}).y;
        svg.line({{frame.left, y}, {right_edge, y}}, {colour::faint});
        svg.text({frame.left - 6, y}, tick.label, {Anchor::end});
    }
    for (const Tick& tick : frame.x.ticks()) {
        const double x = frame.place(Point{tick.value, 0}).x;
        svg.line({{x, frame.top}, {x, frame.bottom() + 4}}, {colour::faint});
        svg.text({x, frame.bottom() + (slanted ? 10 : 16)}, tick.label,
                 {.anchor = slanted ? Anchor::end : Anchor::middle, .angle = angle});
    }
    draw_series(svg, frame, series);
    svg.line({{frame.left, frame.top}, {frame.left, frame.bottom()}, {right_edge, frame.bottom()}}, {colour::grey});

    const double label_y = frame.bottom() + 38 + (slanted ? widest * (upright ? 1 : sine_of_slant) - 12 : 0);
    svg.text({(frame.left + right_edge) / 2, label_y}, label_of(plot.x, right_edge - frame.left), {Anchor::middle});
    svg.text({12, frame.top + plot_height / 2}, label_of(plot.y, plot_height),
             {.anchor = Anchor::middle, .angle = -90});
    return {std::move(svg), label_y + 12};
}

}  // namespace spansim
