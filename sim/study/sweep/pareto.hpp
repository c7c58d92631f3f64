#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/study/figures.hpp"

namespace spansim {

inline constexpr std::size_t largest_front = 20'000;

struct Objective {
    std::string name;  ///< for `number_named`
    Better better = Better::lower;
    bool is_workload_result = false;
};

/// Reads names apart by commas, each after an optional `min:` or `max:`. Without one, a figure goes its own better
/// way and a setting is better lower; a result of the workload must have one. Throws InputError.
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
