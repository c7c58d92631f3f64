#include "sim/report/html/sweep_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "sim/report/html/heat_map.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/html/provenance.hpp"
#include "sim/report/html/sweep_charts.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_curve_points = 1024, most_curves = 6, most_map_rows = 24, most_mapped_keys = 3;
constexpr std::size_t most_table_rows = 32;

SweepSample sample_of(const Result& result) { return {result.tp, result.speedup(), result.cycles}; }

}  // namespace

SweepReport::SweepReport(std::vector<SweepAxis> axes, std::vector<std::string> pareto_figures, std::string command)
    : axes_(std::move(axes)), pareto_figures_(std::move(pareto_figures)), command_(std::move(command)) {
    // From the last axis, so that cores come first among equals.
    for (std::size_t axis = axes_.size(); axis-- > 0;)
        if (axes_[axis].count > 1) varied_.push_back(axis);
    std::ranges::stable_sort(varied_, std::greater{}, [&](std::size_t axis) { return axes_[axis].count; });

    const auto sample = [&](std::size_t rank, std::size_t most) {
        return AxisSample(varied_[rank], axes_[varied_[rank]].count, most);
    };
    if (varied_.size() == 2)
        curves_.emplace_back(sample(0, most_curve_points), sample(1, most_curves));
    else
        for (std::size_t rank = 0; rank < varied_.size(); ++rank)
            curves_.emplace_back(sample(rank, most_curve_points));
    const auto fits_across = [&](std::size_t rank) { return axes_[varied_[rank]].count <= most_heat_map_columns; };
    for (std::size_t shorter = 1; shorter < std::min(varied_.size(), most_mapped_keys); ++shorter)
        for (std::size_t longer = 0; longer < shorter; ++longer) {
            const bool across = fits_across(longer);
            maps_.emplace_back(sample(across ? longer : shorter, most_heat_map_columns),
                               sample(across ? shorter : longer, most_map_rows));
        }
}

SweepReport::Row SweepReport::row_of(std::span<const std::uint64_t> indexes, const Result& result) const {
    Row row{{indexes.begin(), indexes.end()}, sample_of(result), {}};
    for (const std::string& name : pareto_figures_)
        row.pareto_values.push_back(number_named(result, name).value_or(NAN));
    return row;
}

void SweepReport::add(std::span<const std::uint64_t> indexes, const Result& result) {
    if (!first_) first_ = result;
    ++points_;
    estimates_ += result.estimated ? 1 : 0;
    const SweepSample sample = sample_of(result);
    for (Projection& projection : curves_) projection.add(indexes, sample);
    for (Projection& projection : maps_) projection.add(indexes, sample);
    if (!pareto_figures_.empty()) cloud_.offer([&] { return row_of(indexes, result); });

    if (fastest_.size() == most_table_rows) {
        if (result.tp >= fastest_.back().sample.tp) return;
        fastest_.pop_back();
    }
    fastest_.insert(std::ranges::upper_bound(fastest_, result.tp, {}, [](const Row& row) { return row.sample.tp; }),
                    row_of(indexes, result));
}

void SweepReport::add_to_front(std::span<const std::uint64_t> indexes, const Result& result) {
    front_.offer([&] { return row_of(indexes, result); });
}

void SweepReport::add_table(Page& page, std::span<const Row> rows, bool with_pareto_values) const {
    std::vector<Column> columns;
    for (const SweepAxis& axis : axes_) columns.push_back({axis.key, false});
    if (with_pareto_values) {
        for (const std::string& name : pareto_figures_) columns.push_back({name});
    } else {
        columns.push_back({"TP"});
        columns.push_back({"Speed-up"});
    }
    TableRows lines;
    for (const Row& row : rows) {
        auto& line = lines.emplace_back();
        for (std::size_t axis = 0; axis < axes_.size(); ++axis)
            line.push_back(axes_[axis].value(row.indexes[axis]));
        if (with_pareto_values)
            std::ranges::transform(row.pareto_values, std::back_inserter(line), amount);
        else
            line.insert(line.end(), {with_commas(row.sample.tp), fmt::format("{:.2f}", row.sample.speedup)});
    }
    page.table(columns, lines);
}

void SweepReport::add_front(Page& page) const {
    if (front_.items().empty()) return;
    auto front = front_.items();
    std::ranges::sort(front, {}, [](const Row& row) { return std::tie(row.sample.tp, row.indexes); });
    page.heading("The Pareto front");
    for (std::size_t x = 1; x < pareto_figures_.size(); ++x) {
        const auto points_of = [&](const std::vector<Row>& rows) {
            std::vector<Point> points;
            for (const Row& row : rows)
                if (std::isfinite(row.pareto_values[x] + row.pareto_values[0]))
                    points.push_back({row.pareto_values[x], row.pareto_values[0]});
            std::ranges::stable_sort(points, {}, &Point::x);
            return points;
        };
        Plot plot{{pareto_figures_[x]}, {pareto_figures_[0]}};
        plot.series.push_back({"all points", Series::Kind::dots, {colour::grey, 2}, points_of(cloud_.items())});
        if (pareto_figures_.size() == 2)
            plot.series.push_back({"", Series::Kind::guide, {colour::red, 1.5}, points_of(front)});
        plot.series.push_back({"on the front", Series::Kind::dots, {colour::red, 4}, points_of(front)});
        plot.x.spacing = spacing_for(plot.series, &Point::x);
        plot.y.spacing = spacing_for(plot.series, &Point::y);
        page.chart(
            fmt::format("pareto-{}", x), fmt::format("{} against {}", pareto_figures_[0], pareto_figures_[x]),
            draw(plot),
            fmt::format(
                "No other point is as good as one on the front in every chosen figure, and better in one.{}",
                points_ > most_dots ? fmt::format(" At most {} points of each kind are drawn, chosen at random.",
                                                  with_commas(most_dots))
                                    : ""));
    }
    for (const std::string& name : pareto_figures_)
        if (const ScalarFigure* figure = find_figure(name))
            page.paragraph(fmt::format("{}: {}.", name, figure->explanation));

    std::vector<Row> listed;
    for (std::size_t i = 0; i < front.size(); i += divide_up(front.size(), 2 * most_table_rows))
        listed.push_back(front[i]);
    page.paragraph(
        fmt::format("The front has {}{}:", counted(front_.offered(), "point"),
                    listed.size() < front_.offered() ? fmt::format(", among them these {}", listed.size()) : ""));
    add_table(page, listed, true);
}

std::string SweepReport::page() const {
    Page page(fmt::format("{}: a sweep of {}", first_ ? first_->workload : "spansim", counted(points_, "point")));
    if (!first_) return page.finish();
    std::uint64_t product = 1;
    for (const SweepAxis& axis : axes_) product *= axis.count;
    page.paragraph(fmt::format("Assumes, but for the varied keys: {}.", assumptions(*first_)));
    if (estimates_ != 0)
        page.paragraph(fmt::format("At {}, memory stalls are estimates.", counted(estimates_, "point")));
    if (points_ < product)
        page.paragraph(fmt::format("Left out: {} that are no valid machine or belong to another shard.",
                                   counted(product - points_, "point")));
    for (const std::string& note : first_->notes) page.paragraph(note);

    add_front(page);
    const SweepCharts charts{page, axes_, varied_.size()};
    if (!curves_.empty()) page.heading("Curves");
    for (const Projection& projection : curves_) charts.add_curves(projection);
    if (!maps_.empty()) page.heading("Heat maps");
    for (const Projection& projection : maps_) charts.add_heat_maps(projection);
    if (varied_.size() > most_mapped_keys)
        page.paragraph(fmt::format("Only the {} keys with the most values have heat maps.", most_mapped_keys));

    page.heading(points_ > fastest_.size() ? fmt::format("The {} fastest points", fastest_.size())
                                           : "All points, fastest first");
    add_table(page, fastest_, false);
    add_provenance(page, command_, first_->machine,
                   "The resolved machine of the first point, as a file for --machine:");
    return page.finish();
}

}  // namespace spansim
