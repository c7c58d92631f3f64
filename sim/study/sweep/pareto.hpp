#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/study/quantity.hpp"

namespace spansim {

inline constexpr std::size_t largest_front = 20'000;

struct Objective {
    Quantity quantity;
    Better better = Better::lower;
};

/// Reads a list of names, each after an optional `min:` or `max:`. By default a figure is better as the table of
/// figures says, and a setting is better lower; a result of the workload has no default. Throws InputError.
std::vector<Objective> read_objectives(std::string_view text);

/// Keeps the points that no other beats: none is as good in every objective and better in one.
class ParetoFront {
public:
    explicit ParetoFront(std::vector<Objective> objectives) : objectives_(std::move(objectives)) {}

    /// Throws InputError if the result lacks an objective, or the front outgrows `largest_front` points.
    void add(std::uint64_t point, const Result& result);

    const std::map<std::uint64_t, Result>& points() const { return points_; }

private:
    /// The points that tie in every objective. Lower scores are better.
    struct Tie {
        std::vector<double> scores;
        std::vector<std::uint64_t> points;
    };

    std::vector<double> scores_of(const Result& result) const;

    std::vector<Objective> objectives_;
    std::vector<Tie> ties_;
    std::map<std::uint64_t, Result> points_;
};

}  // namespace spansim
