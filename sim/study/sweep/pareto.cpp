#include "sim/study/sweep/pareto.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "sim/settings.hpp"

namespace spansim {
namespace {

std::string nearest_name(std::string_view typed) {
    std::vector<std::string> names;
    for (const auto& figure : figures()) names.emplace_back(figure.name);
    for (const auto& setting : settings()) names.push_back(setting.key);
    return suggestion(typed, names);
}

Objective read_objective(std::string_view text) {
    const bool directed = text.starts_with("min:") || text.starts_with("max:");
    Objective objective{std::string(text.substr(directed ? 4 : 0)),
                        text.starts_with("max:") ? Better::higher : Better::lower};
    const ScalarFigure* figure = find_figure(objective.name);
    if (figure != nullptr && !directed) objective.better = figure->better;
    objective.is_workload_result = figure == nullptr && find_setting(objective.name) == nullptr;
    if (objective.is_workload_result && !directed)
        throw InputError(fmt::format(
            "--pareto: found {}, expected a figure, a setting, or min: or max: before a result of the workload{}",
            quoted_excerpt(text), nearest_name(text)));
    return objective;
}

bool as_good(const std::vector<double>& a, const std::vector<double>& b) {
    return std::ranges::equal(a, b, std::less_equal{});
}

}  // namespace

std::vector<Objective> read_objectives(std::string_view text) {
    std::vector<Objective> objectives;
    for (const auto item : split(text, ",")) objectives.push_back(read_objective(item));
    return objectives;
}

std::vector<double> ParetoFront::scores_of(const Result& result) const {
    std::vector<double> scores;
    scores.reserve(objectives_.size());
    for (const auto& objective : objectives_) {
        const auto number = number_named(result, objective.name);
        if (!number || std::isnan(*number)) {
            const ScalarFigure* figure = find_figure(objective.name);
            throw InputError(fmt::format("--pareto: {} on {} gives no number for {}{}", result.workload,
                                         result.machine.name, quoted_excerpt(objective.name),
                                         figure != nullptr ? fmt::format(" ({})", figure->explanation) : ""));
        }
        scores.push_back(objective.better == Better::lower ? *number : -*number);
    }
    return scores;
}

void ParetoFront::add(std::uint64_t point, const Result& result) {
    auto scores = scores_of(result);
    auto match = std::ranges::find_if(ties_, [&](const Tie& tie) { return as_good(tie.scores, scores); });
    if (match == ties_.end()) {
        const auto beaten = std::partition(ties_.begin(), ties_.end(),
                                           [&](const Tie& tie) { return !as_good(scores, tie.scores); });
        for (const Tie& tie : std::span(beaten, ties_.end()))
            for (const auto loser : tie.points) points_.erase(loser);
        ties_.erase(beaten, ties_.end());
        ties_.push_back({std::move(scores), {point}});
    } else if (match->scores == scores) {
        match->points.push_back(point);
    } else {
        // Neighbours tend to lose to the same point, so try it first from now on.
        std::iter_swap(match, ties_.begin());
        return;
    }
    points_.emplace(point, result);
    if (points_.size() > largest_front)
        throw InputError(
            fmt::format("--pareto: more than the limit of {} points are unbeaten; name fewer figures, "
                        "or do not vary keys that leave them unchanged",
                        with_commas(largest_front)));
}

}  // namespace spansim
