#include "sim/study/sweep/pareto.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

Objective read_objective(std::string_view text) {
    if (text.starts_with("min:")) return {Quantity(text.substr(4)), Better::lower};
    if (text.starts_with("max:")) return {Quantity(text.substr(4)), Better::higher};
    const Quantity quantity(text);
    if (quantity.is_result())
        throw InputError(fmt::format(
            "--pareto: found {}, expected a figure, a setting, or min: or max: before a result of the workload{}",
            quoted_excerpt(text), quantity.suggestion({})));
    return {quantity, quantity.figure() != nullptr ? quantity.figure()->better : Better::lower};
}

/// Whether the scores `a` are at least as good as `b` in every objective.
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
        const double number = objective.quantity.of(result, "--pareto");
        if (std::isnan(number))
            throw InputError(fmt::format("--pareto: {} is not a number at some point", objective.quantity.name()));
        scores.push_back(objective.better == Better::lower ? number : -number);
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
        // The next points will probably be beaten by the same one, so it is moved to where it is tried first.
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
