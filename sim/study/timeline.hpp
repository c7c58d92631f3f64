#pragma once

#include <vector>

#include "sim/result.hpp"

namespace spansim {

/// How many cores were busy over time, in a bounded number of equal intervals. Each of a few series, such as the
/// steps of a run, is counted apart.
class Timeline {
public:
    static constexpr std::size_t most_intervals = 256;

    Timeline() = default;
    explicit Timeline(std::size_t series) : core_cycles_(series, std::vector<double>(most_intervals)) {}

    /// Adds an activity that keeps this share of its cores busy. Its cycles count from the timeline's start.
    void add(std::size_t series, const Activity& activity, double share = 1);
    /// Makes the timeline at least this long.
    void extend(Cycles end);

    Cycles length() const { return length_; }
    Cycles interval() const { return interval_; }

    /// The mean for each interval up to `length()`.
    std::vector<double> busy_cores(std::size_t series) const;

private:
    std::vector<std::vector<double>> core_cycles_;  ///< by series and interval
    Cycles interval_ = 1;
    Cycles length_ = 0;
};

}  // namespace spansim
