#include "sim/report/html/sweep_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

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
constexpr std::size_t most_table_rows = 32, most_front_labels = 200;

SweepSample sample_of(const Result& result) {
    return {result.tp, result.t1, result.work, result.span, result.machine.cores, result.estimated, result.cycles};
}

}  // namespace

SweepReport::SweepReport(std::string job, std::vector<SweepAxis> axes, std::vector<std::string> pareto_figures,
                         std::string command)
    : job_(std::move(job)),
      axes_(std::move(axes)),
      pareto_figures_(std::move(pareto_figures)),
      command_(std::move(command)) {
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
    for (std::size_t rank = 0; rank < varied_.size(); ++rank)
        if (axes_[varied_[rank]].key == "cores") by_cores_.emplace(sample(rank, most_curve_points));
    const auto fits_across = [&](std::size_t rank) { return axes_[varied_[rank]].count <= most_heat_map_columns; };
    for (std::size_t shorter = 1; shorter < std::min(varied_.size(), most_mapped_keys); ++shorter)
        for (std::size_t longer = 0; longer < shorter; ++longer) {
            const bool across = fits_across(longer);
            maps_.emplace_back(sample(across ? longer : shorter, most_heat_map_columns),
                               sample(across ? shorter : longer, most_map_rows));
        }
}

SweepReport::Row SweepReport::row_of(std::span<const std::uint64_t> indexes, const Result& result) const {
    Row row{{indexes.begin(), indexes.end()}, sample_of(result), {}, number_named(result, "gain")};
    for (const std::string& name : pareto_figures_)
        row.pareto_values.push_back(number_named(result, name).value_or(NAN));
    return row;
}

void SweepReport::add(std::span<const std::uint64_t> indexes, const Result& result) {
    if (!first_) first_ = result;
    ++points_;
    estimates_ += result.estimated ? 1 : 0;
    worst_error_ = std::max(worst_error_, result.tp_error);
    const SweepSample sample = sample_of(result);
    if (by_cores_) by_cores_->add(indexes, sample);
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
    front_.push_back(row_of(indexes, result));
}

std::string SweepReport::settings_of(const Row& row) const {
    std::vector<std::string> parts;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
        if (axes_[axis].count > 1 || varied_.empty())
            parts.push_back(axes_[axis].key + '=' + axes_[axis].value(row.indexes[axis]));
    return fmt::to_string(fmt::join(parts, " "));
}

std::string SweepReport::title() const {
    std::vector<std::string> keys;
    for (const SweepAxis& axis : axes_)
        if (axis.count > 1) keys.push_back(axis.key);
    const bool has_one_machine = first_ && std::ranges::count(keys, "machine") == 0;
    return fmt::format("{}{}: a sweep of {}{}{}", job_, has_one_machine ? " on " + first_->machine.name : "",
                       counted(points_, "point"), keys.empty() ? "" : " over ", fmt::join(keys, ", "));
}

void SweepReport::add_answer(Page& page) const {
    const Row& best = fastest_.front();
    const std::string settings = settings_of(best);
    std::string answer = fmt::format("The fewest cycles are {}{}{}, a speed-up of {:.2f}", tp_text(best.sample),
                                     settings.empty() ? "" : ", at ", settings, best.sample.speedup());
    if (best.sample.t1 != best.sample.work)
        answer += fmt::format(", or {:.2f} over the plain serial program", best.sample.work_speedup());
    answer += '.';
    if (const auto knee = by_cores_ ? knee_of(*by_cores_) : std::nullopt)
        answer += fmt::format(
            " More cores stop paying at {}: TP is {} there, within {:.0f}% of the best, at an efficiency of {}.",
            with_commas(knee->cores), tp_text(*knee), 100 * knee_margin, percent(knee->efficiency()));
    else if (by_cores_ && points_ > 1)
        answer += " More cores still pay where the sweep ends.";
    if (!front_.empty())
        answer += fmt::format(" The front has {}, unbeaten in {}.", counted(front_.size(), "point"),
                              fmt::join(pareto_figures_, pareto_figures_.size() == 2 ? " and " : ", "));
    page.finding(answer);

    std::uint64_t product = 1;
    for (const SweepAxis& axis : axes_) product *= axis.count;
    if (estimates_ != 0)
        page.paragraph(fmt::format("At {}, marked ~, memory stalls are estimates{}.", counted(estimates_, "point"),
                                   worst_error_ != 0 ? ", and TP is within " + error_bound(worst_error_) : ""));
    if (points_ < product)
        page.paragraph(fmt::format(
            "Left out: {} that are no valid machine, miss a bound of --where, or belong to another shard.",
            counted(product - points_, "point")));
}

/// The first Pareto figure against another. Designs that tie in both share a dot.
void SweepReport::add_front_chart(Page& page, std::span<const Row> front, std::size_t figure) const {
    const std::string &x_name = pareto_figures_[figure], &y_name = pareto_figures_[0];
    const auto place_of = [&](const Row& row) {
        return std::pair(row.pareto_values[figure], row.pareto_values[0]);
    };
    const auto tip_of = [&](const std::string& name, const Row& row) {
        return fmt::format("{}: {} {}, {} {}", name, y_name, amount(place_of(row).second), x_name,
                           amount(place_of(row).first));
    };
    Series all{"all points", Series::Kind::dots, {colour::grey, 2}};
    for (const Row& row : cloud_.items())
        if (const auto [x, y] = place_of(row); std::isfinite(x + y)) {
            all.points.push_back({x, y});
            all.texts.push_back({tip_of(settings_of(row), row)});
        }

    std::map<std::pair<double, double>, std::vector<std::size_t>> ties;
    for (std::size_t i = 0; i < front.size(); i += divide_up(front.size(), most_dots))
        if (const auto [x, y] = place_of(front[i]); std::isfinite(x + y)) ties[{x, y}].push_back(i);
    Series unbeaten{"on the front", Series::Kind::dots, {colour::red, 4}};
    for (const auto& [place, members] : ties) {
        std::string names;
        for (const std::size_t i : members)
            names += fmt::format("{}#{} {}", names.empty() ? "" : "; ", i + 1, settings_of(front[i]));
        unbeaten.points.push_back({place.first, place.second});
        PointText& text = unbeaten.texts.emplace_back(PointText{tip_of(names, front[members.front()])});
        if (ties.size() > most_front_labels) continue;
        const std::string more = members.size() > 1 ? fmt::format(" (+{})", members.size() - 1) : "";
        text.label = settings_of(front[members.front()]) + more;
        text.short_label = fmt::format("#{}{}", members.front() + 1, more);
    }

    Plot plot{{x_name}, {y_name}, {std::move(all)}};
    if (pareto_figures_.size() == 2)
        plot.series.push_back({"", Series::Kind::guide, {colour::red, 1}, unbeaten.points});
    plot.series.push_back(std::move(unbeaten));
    plot.x.spacing = spacing_for(plot.series, &Point::x);
    plot.y.spacing = spacing_for(plot.series, &Point::y);
    page.chart(
        fmt::format("pareto-{}", figure), fmt::format("{} against {}", y_name, x_name), plot,
        "No other point is as good as one on the front in every chosen figure, and better in one. Where settings "
        "do not fit, a design has its number in the table; (+n) counts those that tie with it." +
            (points_ > most_dots ? fmt::format(" At most {} points of each kind are drawn.", with_commas(most_dots))
                                 : ""));
}

void SweepReport::add_front(Page& page) const {
    if (front_.empty()) return;
    auto front = front_;
    std::ranges::sort(front, {}, [](const Row& row) { return std::tie(row.sample.tp, row.indexes); });
    page.heading("The Pareto front");
    for (std::size_t figure = 1; figure < pareto_figures_.size(); ++figure) add_front_chart(page, front, figure);

    std::vector<Column> columns{{"#"}, {"Design", false}};
    for (const std::string& name : pareto_figures_) columns.push_back({name});
    TableRows rows;
    for (const Row& row : front) {
        rows.push_back({std::to_string(rows.size() + 1), settings_of(row)});
        std::ranges::transform(row.pareto_values, std::back_inserter(rows.back()), amount);
    }
    page.titled_table("Every design on the front", columns, rows);
    for (const std::string& name : pareto_figures_)
        if (const ScalarFigure* figure = find_figure(name))
            page.paragraph(fmt::format("{}: {}.", name, figure->explanation));
}

void SweepReport::add_fastest(Page& page) const {
    page.heading(points_ > fastest_.size() ? fmt::format("The {} fastest points", fastest_.size())
                                           : "All points, fastest first");
    std::vector<Column> columns;
    for (const SweepAxis& axis : axes_) columns.push_back({axis.key, false});
    TableRows rows;
    std::vector<SweepSample> points;
    for (const Row& row : fastest_) {
        auto& cells = rows.emplace_back();
        for (std::size_t axis = 0; axis < axes_.size(); ++axis)
            cells.push_back(axes_[axis].value(row.indexes[axis]));
        points.push_back(row.sample);
    }
    add_time_columns(points, columns, rows);
    if (fastest_.front().gain) {
        columns.push_back({"Gain"});
        for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(amount(fastest_[i].gain.value_or(0)));
    }
    page.table(columns, rows);
}

std::string SweepReport::page() const {
    Page page(title());
    if (!first_) return page.finish();
    add_answer(page);
    add_front(page);
    const SweepCharts charts{page, axes_, varied_.size()};
    page.heading("Curves");
    for (const Projection& projection : curves_) charts.add_curves(projection);
    page.heading("Heat maps");
    for (const Projection& projection : maps_) charts.add_heat_maps(projection);
    if (varied_.size() > most_mapped_keys)
        page.paragraph(fmt::format("Only the {} keys with the most values have heat maps.", most_mapped_keys));
    add_fastest(page);
    page.heading("Assumptions");
    page.paragraph(fmt::format("Assumes, but for the varied keys: {}.", assumptions(*first_)));
    for (const std::string& note : first_->notes) page.paragraph(note);
    add_provenance(page, command_, first_->machine,
                   "The resolved machine of the first point, as a file for --machine:");
    return page.finish();
}

}  // namespace spansim
