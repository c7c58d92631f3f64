#include "sim/report/html/sweep_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "sim/report/html/account.hpp"
#include "sim/report/html/heat_map.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

using Cell = Projection::Cell;

struct Measure {
    std::string_view id, label, meaning;
    double (*of)(const Cell&);
};

constexpr std::array measures{
    Measure{"tp", "TP", "Cycles of the whole run: less is better.",
            [](const Cell& cell) { return static_cast<double>(cell.fastest.tp); }},
    Measure{"speedup", "Speed-up", "T1 / TP, with each point's own T1. Slower units can raise it, so judge by TP.",
            [](const Cell& cell) { return cell.fastest.speedup; }}};

/// The values of an axis that a projection holds. Numbers are in rising order, and names in the sweep's.
struct Values {
    struct Value {
        std::size_t stretch = 0;
        std::string text;
        double x = 0;
    };

    Values(const std::vector<SweepAxis>& axes, const AxisSample& sample) : axis(axes[sample.axis()]) {
        for (std::size_t stretch = 0; stretch < sample.chosen().size(); ++stretch) {
            if (!sample.chosen()[stretch]) continue;
            std::string text = axis.value(*sample.chosen()[stretch]);
            const auto number = parse_number(text);
            are_numbers = are_numbers && number && std::abs(*number) < 1e30;
            list.push_back({stretch, std::move(text), number.value_or(0)});
        }
        if (are_numbers)
            std::ranges::stable_sort(list, {}, &Value::x);
        else
            for (std::size_t i = 0; i < list.size(); ++i) list[i].x = static_cast<double>(i);
    }

    std::vector<std::string> texts() const {
        std::vector<std::string> all(list.size());
        std::ranges::transform(list, all.begin(), &Value::text);
        return all;
    }

    std::string note() const {
        if (list.size() == axis.count) return "";
        return fmt::format(" It shows {} of the {} values of {}.", with_commas(list.size()),
                           with_commas(axis.count), axis.key);
    }

    const SweepAxis& axis;
    std::vector<Value> list;
    bool are_numbers = true;
};

template <class Height>
Series series_of(const Projection& projection, const Values& columns, std::size_t row, Series series,
                 const Height& height) {
    for (const auto& column : columns.list)
        if (const auto& cell = projection.cell(column.stretch, row))
            series.points.push_back({column.x, height(*cell)});
    if (!columns.are_numbers && series.kind == Series::Kind::curve) {
        series.kind = Series::Kind::dots;
        series.pen.width = 5;
    }
    return series;
}

Plot plot_of(const Values& columns, std::string_view y_label, std::vector<Series> series,
             bool y_from_zero = false) {
    Plot plot{{columns.axis.key}, {std::string(y_label)}, std::move(series)};
    if (columns.are_numbers)
        plot.x.spacing = spacing_for(plot.series, &Point::x,
                                     columns.list.front().x >= 1 ? Spacing::powers_of_two : Spacing::powers_of_ten);
    else
        plot.categories = columns.texts();
    if (!y_from_zero) plot.y.spacing = spacing_for(plot.series, &Point::y);

    return plot;
}

/// Nothing lies between two names, so a layer over names is a column at each.
std::vector<Point> as_columns(const std::vector<Point>& points) {
    constexpr double half_width = 0.35;
    std::vector<Point> outline;
    for (const auto& [x, y] : points)
        outline.insert(outline.end(),
                       {{x - half_width, 0}, {x - half_width, y}, {x + half_width, y}, {x + half_width, 0}});
    return outline;
}

void add_account(Page& page, const Projection& projection, const Values& columns) {
    std::vector<Series> layers;
    for (const AccountPart& part : account_parts) {
        auto layer =
            series_of(projection, columns, 0,
                      {std::string(find_figure(part.figure)->label), Series::Kind::layer, {part.colour}},
                      [&](const Cell& cell) {
                          return 100 * fraction(cell.fastest.cycles.*part.cycles, total(cell.fastest.cycles));
                      });
        if (!columns.are_numbers) layer.points = as_columns(layer.points);
        if (std::ranges::any_of(layer.points, [](Point point) { return point.y > 0; }))
            layers.push_back(std::move(layer));
    }
    if (layers.empty() || columns.list.size() < 2) return;
    page.chart("cycles", "Where the P × TP core-cycles went",
               draw(plot_of(columns, "% of core-cycles", std::move(layers), true)),
               "Every cycle of every core is counted once." + columns.note());
}

}  // namespace

void SweepCharts::add_curves(const Projection& projection) const {
    constexpr std::array<std::string_view, 3> dashes{"", "7 3", "2 2"};
    const Values columns(axes, projection.columns());
    for (const Measure& measure : std::span(measures).first(varied_keys > 2 ? 1 : 2)) {
        std::vector<Series> series;
        std::string caption = std::string(measure.meaning) + columns.note();
        if (projection.rows()) {
            const Values rows(axes, *projection.rows());
            caption += rows.note();
            for (const auto& row : rows.list) {
                const Pen pen{colour::series.at(series.size()), 2, dashes.at(series.size() % dashes.size())};
                series.push_back(series_of(projection, columns, row.stretch,
                                           {rows.axis.key + " = " + row.text, Series::Kind::curve, pen},
                                           measure.of));
            }
        } else {
            series.push_back(series_of(
                projection, columns, 0,
                {varied_keys > 1 ? "best over the other keys" : "", Series::Kind::curve, {colour::blue, 2}},
                measure.of));
            if (varied_keys > 1)
                series.push_back(series_of(projection, columns, 0,
                                           {"worst", Series::Kind::curve, {colour::orange, 2, dashes[1]}},
                                           [](const Cell& cell) { return static_cast<double>(cell.slowest_tp); }));
        }
        page.chart(fmt::format("{}-curve-{}", measure.id, projection.columns().axis() + 1),
                   fmt::format("{} against {}", measure.label, columns.axis.key),
                   draw(plot_of(columns, measure.label, std::move(series))), caption);
    }
    if (varied_keys == 1) add_account(page, projection, columns);
}

void SweepCharts::add_heat_maps(const Projection& projection) const {
    const Values columns(axes, projection.columns()), rows(axes, *projection.rows());
    for (const Measure& measure : std::span(measures).first(varied_keys > 2 ? 1 : 2)) {
        HeatMap map{columns.axis.key, rows.axis.key, columns.texts(), rows.texts(), {}};
        for (const auto& row : rows.list)
            for (const auto& column : columns.list) {
                const auto& cell = projection.cell(column.stretch, row.stretch);
                map.cells.push_back(cell ? std::optional(measure.of(*cell)) : std::nullopt);
            }
        const bool has_gaps = std::ranges::any_of(map.cells, [](const auto& cell) { return !cell; });
        page.chart(
            fmt::format("{}-map-{}-{}", measure.id, projection.columns().axis() + 1, projection.rows()->axis() + 1),
            fmt::format("{} by {} and {}", measure.label, columns.axis.key, rows.axis.key), draw(map),
            fmt::format("{} Darker is more.{}{}{}{}", measure.meaning,
                        varied_keys > 2 ? " Each cell is the best over the other keys." : "",
                        has_gaps ? " A blank is no valid machine, or belongs to another shard." : "",
                        columns.note(), rows.note()));
    }
}

}  // namespace spansim
