#include "sim/report/html/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "isa/support/checked.hpp"
#include "sim/report/html/markup.hpp"
#include "sim/report/html/point_labels.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

constexpr double plot_height = 250, sine_of_slant = 0.71;
/// A longer curve has dots, and so tips, only at evenly spread points.
constexpr std::size_t most_dots_on_a_curve = 64;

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

Scale category_scale(const std::vector<std::string>& names, double width) {
    const auto most_ticks = static_cast<std::size_t>(width / 24);
    std::vector<Tick> ticks;
    for (std::size_t i = 0; i < names.size(); i += divide_up(names.size(), most_ticks))
        ticks.push_back({static_cast<double>(i), shortened(names[i], 60 + width / 7, chart_font)});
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
    const std::string_view suffix = is_logarithmic(axis.spacing) ? " (log)" : "";
    return shortened(axis.label, room - text_width(suffix, chart_font), chart_font).append(suffix);
}

/// The rectangle that holds the data.
struct PlotFrame {
    Scale x, y;
    double left = 0, right = 0, top = 0;

    double bottom() const { return top + plot_height; }
    Point place(Point value) const {
        return {left + x.position(value.x) * (right - left), bottom() - y.position(value.y) * plot_height};
    }
    std::vector<Point> place(std::vector<Point> values) const {
        for (Point& value : values) value = place(value);
        return values;
    }
};

std::string tip_of(const Plot& plot, const Series& series, std::size_t index) {
    if (!series.texts.empty() && !series.texts[index].tip.empty()) return series.texts[index].tip;
    const auto [x, y] = series.points[index];
    const std::string where = plot.categories.empty()
                                  ? plot.x.label + ' ' + amount(x)
                                  : plot.categories.at(static_cast<std::size_t>(std::lround(x)));
    return fmt::format("{}{}{}: {} {}", series.name, series.name.empty() ? "" : ", ", where, plot.y.label,
                       amount(y));
}

void draw_dots(Svg& svg, const PlotFrame& frame, const Plot& plot, const Series& series) {
    const std::size_t count = series.points.size();
    const bool all = series.kind == Series::Kind::dots;
    const std::size_t stride = all ? 1 : divide_up(count, most_dots_on_a_curve);
    const double radius = all ? series.pen.width : count > most_dots_on_a_curve / 2 ? 2 : 3;
    for (std::size_t i = 0; i < count; ++i)
        if ((count - 1 - i) % stride == 0)
            svg.dot(frame.place(series.points[i]), radius, series.pen.colour, tip_of(plot, series, i));
}

void draw_labels(Svg& svg, const PlotFrame& frame, const Series& series) {
    if (std::ranges::all_of(series.texts, &std::string::empty, &PointText::label)) return;
    auto points = frame.place(series.points);
    // Points along a curve keep the labels off it.
    for (std::size_t i = 1; i < series.points.size() && series.kind == Series::Kind::curve; ++i) {
        const Point from = points[i - 1], to = points[i];
        const int pieces = static_cast<int>(std::hypot(to.x - from.x, to.y - from.y) / 6);
        for (double piece = 1; piece < pieces; ++piece)
            points.push_back({std::lerp(from.x, to.x, piece / pieces), std::lerp(from.y, to.y, piece / pieces)});
    }
    std::vector<std::string> labels(series.texts.size());
    std::vector<std::optional<Point>> places;
    for (const auto form : {&PointText::label, &PointText::short_label}) {
        if (std::ranges::all_of(series.texts, &std::string::empty, form)) break;
        std::ranges::transform(series.texts, labels.begin(), form);
        places = place_labels(points, labels, {frame.left, frame.top - 18}, {svg.width(), frame.bottom()});
        const auto is_placed = [](const std::string& label, const auto& place) { return label.empty() || place; };
        if (std::ranges::equal(labels, places, is_placed)) break;
    }
    for (std::size_t i = 0; i < places.size(); ++i)
        if (places[i])
            svg.text(*places[i], labels[i], {.anchor = Anchor::middle, .size = small_chart_font, .has_halo = true});
}

/// `all` are the plot's series, stacked.
void draw_series(Svg& svg, const PlotFrame& frame, const Plot& plot, const std::vector<Series>& all) {
    // Each layer reaches down to the axis, and the lower ones cover it.
    for (auto layer = all.rbegin(); layer != all.rend(); ++layer) {
        if (layer->kind != Series::Kind::layer || layer->points.empty()) continue;
        auto outline = frame.place(layer->points);
        outline.push_back({outline.back().x, frame.bottom()});
        outline.push_back({outline.front().x, frame.bottom()});
        svg.area(outline, layer->pen.colour, layer->name + ": " + layer->value);
    }
    for (const Series& series : all) {
        if (series.kind == Series::Kind::curve || series.kind == Series::Kind::guide)
            svg.line(frame.place(series.points), series.pen, series.kind == Series::Kind::guide ? series.name : "");
        if (series.kind == Series::Kind::curve || series.kind == Series::Kind::dots)
            draw_dots(svg, frame, plot, series);
    }
    for (const Series& series : all) draw_labels(svg, frame, series);
}

double widest_tick(const Scale& scale) {
    double widest = 0;
    for (const Tick& tick : scale.ticks()) widest = std::max(widest, text_width(tick.label, chart_font));
    return widest;
}

}  // namespace

Spacing spacing_for(const std::vector<Series>& series, double Point::*coordinate, Spacing powers) {
    const auto [least, greatest] = extent(series, coordinate, false);
    return spacing_for(least, greatest, powers);
}

Svg draw(const Plot& plot, double width) {
    const auto series = stacked(plot.series);
    Svg svg(width);
    PlotFrame frame{plot.categories.empty()
                        ? scale_of(series, &Point::x, plot.x.spacing, width < wide_chart ? 5 : 9)
                        : category_scale(plot.categories, width),
                    scale_of(series, &Point::y, plot.y.spacing, 9)};
    const double widest = widest_tick(frame.x);
    frame.left = widest_tick(frame.y) + 30;
    frame.right = width - (plot.categories.empty() ? widest / 2 : 0) - 6;
    frame.top = svg.legend(legend_of(series)) + 18;
    const bool slanted = (widest + 4) * static_cast<double>(frame.x.ticks().size()) > frame.right - frame.left;
    if (slanted) frame.left = std::max(frame.left, widest * sine_of_slant + 4);

    for (const Tick& tick : frame.y.ticks()) {
        const double y = frame.place(Point{0, tick.value}).y;
        svg.line({{frame.left, y}, {frame.right, y}}, {colour::faint});
        svg.text({frame.left - 6, y}, tick.label, {Anchor::end});
    }
    for (const Tick& tick : frame.x.ticks()) {
        const double x = frame.place(Point{tick.value, 0}).x;
        svg.line({{x, frame.top}, {x, frame.bottom() + 4}}, {colour::faint});
        svg.text({x, frame.bottom() + (slanted ? 10 : 16)}, tick.label,
                 {.anchor = slanted ? Anchor::end : Anchor::middle, .angle = slanted ? -45.0 : 0});
    }
    svg.line({{frame.left, frame.top}, {frame.left, frame.bottom()}, {frame.right, frame.bottom()}},
             {colour::grey});
    draw_series(svg, frame, plot, series);

    const double label_y = frame.bottom() + 38 + (slanted ? widest * sine_of_slant - 12 : 0);
    svg.text({(frame.left + frame.right) / 2, label_y}, label_of(plot.x, frame.right - frame.left),
             {Anchor::middle});
    svg.text({10, frame.top + plot_height / 2}, label_of(plot.y, plot_height),
             {.anchor = Anchor::middle, .angle = -90});
    svg.set_height(label_y + 12);
    return svg;
}

}  // namespace spansim
