#include "sim/report/html/sweep_charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "sim/report/html/account.hpp"
#include "sim/report/html/heat_map.hpp"
#include "sim/report/html/markup.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

using SweepCell = Projection::Cell;

/// A curve of at most this many points has each one's value written beside it.
constexpr std::size_t most_labelled_points = 24;

struct Measure {
    std::string_view id, label, meaning;
    double (*of)(const SweepCell&);
    double (*span_bound)(const SweepCell&);  ///< null if the chart shows none
};

constexpr std::array measures{
    Measure{"tp", "TP", "Cycles of the whole run: less is better.",
            [](const SweepCell& cell) { return static_cast<double>(cell.fastest.tp); },
            [](const SweepCell& cell) { return static_cast<double>(cell.fastest.span); }},
    Measure{"speedup", "Speed-up", "T1 / TP, with each point's own T1. Slower units can raise it, so judge by TP.",
            [](const SweepCell& cell) { return cell.fastest.speedup(); },
            [](const SweepCell& cell) { return fraction(cell.fastest.t1, cell.fastest.span); }},
    Measure{"efficiency", "Efficiency, %", "The speed-up over the number of cores.",
            [](const SweepCell& cell) { return 100 * cell.fastest.efficiency(); }, nullptr}};

/// The values of an axis that a projection holds. Numbers are in rising order, and names in the sweep's.
struct AxisValues {
    struct Value {
        std::size_t bin = 0;
        std::string text;
        double x = 0;
    };

    AxisValues(const std::vector<SweepAxis>& axes, const AxisSample& sample) : axis(axes[sample.axis()]) {
        for (std::size_t bin = 0; bin < sample.chosen().size(); ++bin) {
            if (!sample.chosen()[bin]) continue;
            std::string text = axis.value(*sample.chosen()[bin]);
            const auto number = parse_number(text);
            are_numbers = are_numbers && number && std::abs(*number) < 1e30;
            list.push_back({bin, std::move(text), number.value_or(0)});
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
Series series_of(const Projection& projection, const AxisValues& columns, std::size_t row, Series series,
                 const Height& height) {
    for (const auto& column : columns.list)
        if (const auto& cell = projection.cell(column.bin, row)) series.points.push_back({column.x, height(*cell)});
    if (!columns.are_numbers && series.kind == Series::Kind::curve) {
        series.kind = Series::Kind::dots;
        series.pen.width = 5;
    }
    return series;
}

Plot plot_of(const AxisValues& columns, std::string_view y_label, std::vector<Series> series,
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

/// The one curve of a sweep of one key. Against cores, it comes with the span's bound and the knee.
std::vector<Series> single_curve(const Projection& projection, const AxisValues& columns, const Measure& measure) {
    std::vector<Series> all;
    const bool is_of_cores = columns.axis.key == "cores";
    if (is_of_cores && measure.span_bound != nullptr) {
        Series bound = series_of(projection, columns, 0, {"", Series::Kind::guide, {colour::ink, 1.5, "2 3"}},
                                 measure.span_bound);
        if (const double value = bound.points.back().y; value > 0) {
            bound.name = "span bound: " + amount(value);
            all.push_back(std::move(bound));
        }
    }
    Series& curve = all.emplace_back(
        series_of(projection, columns, 0, {"", Series::Kind::curve, {colour::blue, 2}}, measure.of));
    if (curve.points.size() <= most_labelled_points)
        for (const Point& point : curve.points) curve.texts.push_back({"", short_number(point.y)});
    if (const auto knee = is_of_cores ? knee_of(projection) : std::nullopt)
        all.push_back({"more cores stop paying",
                       Series::Kind::dots,
                       {colour::red, 5},
                       {{static_cast<double>(knee->cores), measure.of({*knee})}}});
    return all;
}

void add_account(Page& page, const Projection& projection, const AxisValues& columns) {
    std::vector<Series> layers;
    for (const AccountPart& part : account_parts) {
        Series layer =
            series_of(projection, columns, 0,
                      {std::string(find_figure(part.figure)->label), Series::Kind::layer, {part.colour}},
                      [&](const SweepCell& cell) {
                          return 100 * fraction(part.of(cell.fastest.cycles), cell.fastest.cycles.total());
                      });
        const auto [least, greatest] = std::ranges::minmax(layer.points, {}, &Point::y);
        if (greatest.y == 0) continue;
        layer.value =
            fmt::format("from {} to {} of the core-cycles", percent(least.y / 100), percent(greatest.y / 100));
        if (!columns.are_numbers) layer.points = as_columns(layer.points);
        layers.push_back(std::move(layer));
    }
    if (layers.empty() || columns.list.size() < 2) return;
    page.chart("cycles", "Where the P × TP core-cycles went",
               plot_of(columns, "% of core-cycles", std::move(layers), true),
               "Every cycle of every core is counted once." + columns.note());
}

void add_point_table(Page& page, const Projection& projection, const AxisValues& columns) {
    std::vector<Column> headings{{columns.axis.key, false}};
    TableRows rows;
    std::vector<SweepSample> points;
    for (const auto& column : columns.list) {
        rows.push_back({column.text});
        points.push_back(projection.cell(column.bin)->fastest);
    }
    add_time_columns(points, headings, rows);
    page.titled_table("The numbers of " + counted(rows.size(), "point"), headings, rows);
}

}  // namespace

std::string tp_text(const SweepSample& point) { return (point.estimated ? "~" : "") + with_commas(point.tp); }

void add_time_columns(std::span<const SweepSample> points, std::vector<Column>& columns, TableRows& rows) {
    const bool t1_pays =
        std::ranges::any_of(points, [](const SweepSample& point) { return point.t1 != point.work; });
    columns.insert(columns.end(), {{"TP"}, {"Speed-up"}, {"Efficiency"}});
    if (t1_pays) columns.push_back({"Work / TP"});
    for (std::size_t i = 0; i < points.size(); ++i) {
        const SweepSample& point = points[i];
        rows[i].insert(rows[i].end(), {tp_text(point), ratio_text(point.speedup()), percent(point.efficiency())});
        if (t1_pays) rows[i].push_back(ratio_text(point.work_speedup()));
    }
}

std::optional<SweepSample> knee_of(const Projection& by_cores) {
    std::vector<SweepSample> points;
    for (std::size_t bin = 0; bin < by_cores.columns().chosen().size(); ++bin)
        if (const auto& cell = by_cores.cell(bin)) points.push_back(cell->fastest);
    if (points.empty()) return std::nullopt;
    std::ranges::sort(points, {}, &SweepSample::cores);
    const auto best = static_cast<double>(std::ranges::min(points, {}, &SweepSample::tp).tp);
    const auto knee = std::ranges::find_if(points, [&](const SweepSample& point) {
        return static_cast<double>(point.tp) <= (1 + knee_margin) * best;
    });
    // Near the end of the sweep, a few more cores gain little even where they pay in full.
    const bool has_room =
        static_cast<double>(points.back().cores) >= (1 + 4 * knee_margin) * static_cast<double>(knee->cores);
    const bool is_at_span = static_cast<double>(knee->tp) <= (1 + knee_margin) * static_cast<double>(knee->span);
    return has_room || is_at_span ? std::optional(*knee) : std::nullopt;
}

void SweepCharts::add_curves(const Projection& projection) const {
    constexpr std::array<std::string_view, 3> dashes{"", "7 3", "2 2"};
    const AxisValues columns(axes, projection.columns());
    const std::size_t shown = varied_keys > 2 ? 1 : columns.axis.key == "cores" ? 3 : 2;
    for (const Measure& measure : std::span(measures).first(shown)) {
        std::vector<Series> series;
        std::string caption = std::string(measure.meaning) + columns.note();
        if (projection.rows()) {
            const AxisValues rows(axes, *projection.rows());
            caption += rows.note();
            for (const auto& row : rows.list) {
                const Pen pen{colour::of_series(series.size()), 2, dashes.at(series.size() % dashes.size())};
                series.push_back(series_of(projection, columns, row.bin,
                                           {rows.axis.key + " = " + row.text, Series::Kind::curve, pen},
                                           measure.of));
            }
        } else if (varied_keys == 1) {
            series = single_curve(projection, columns, measure);
        } else {
            series = {
                series_of(projection, columns, 0,
                          {"best over the other keys", Series::Kind::curve, {colour::blue, 2}}, measure.of),
                series_of(projection, columns, 0, {"worst", Series::Kind::curve, {colour::orange, 2, dashes[1]}},
                          [](const SweepCell& cell) { return static_cast<double>(cell.slowest_tp); })};
        }
        page.chart(fmt::format("{}-curve-{}", measure.id, projection.columns().axis() + 1),
                   fmt::format("{} against {}", split(measure.label, ",").front(), columns.axis.key),
                   plot_of(columns, measure.label, std::move(series), measure.id == "efficiency"), caption);
    }
    if (varied_keys != 1) return;
    add_account(page, projection, columns);
    add_point_table(page, projection, columns);
}

void SweepCharts::add_heat_maps(const Projection& projection) const {
    const AxisValues columns(axes, projection.columns()), rows(axes, *projection.rows());
    for (const Measure& measure : std::span(measures).first(varied_keys > 2 ? 1 : 2)) {
        HeatMap map{columns.axis.key, rows.axis.key, std::string(measure.label), columns.texts(), rows.texts(), {}};
        for (const auto& row : rows.list)
            for (const auto& column : columns.list) {
                const auto& cell = projection.cell(column.bin, row.bin);
                map.cells.push_back(cell ? std::optional(measure.of(*cell)) : std::nullopt);
            }
        const bool has_gaps = std::ranges::any_of(map.cells, [](const auto& cell) { return !cell; });
        page.chart(
            fmt::format("{}-map-{}-{}", measure.id, projection.columns().axis() + 1, projection.rows()->axis() + 1),
            fmt::format("{} by {} and {}", measure.label, columns.axis.key, rows.axis.key), map,
            fmt::format(
                "{} Darker is more.{}{}{}{}", measure.meaning,
                varied_keys > 2 ? " Each cell is the best over the other keys." : "",
                has_gaps ? " A blank is no valid machine, misses a bound, or belongs to another shard." : "",
                columns.note(), rows.note()));
    }
}

}  // namespace spansim
