#pragma once

#include <vector>

#include "sim/result.hpp"

namespace spansim {

struct RooflinePoint {
    std::size_t step = 0;
    double intensity = 0;  ///< operations for each byte of off-chip traffic
    double rate = 0;       ///< operations a cycle, over the step's share of TP
};

/// A run's steps against the two limits on their rate: min(peak, bandwidth x intensity).
struct Roofline {
    bool counts_integers = false;       ///< it counts the kind of arithmetic that the run has more of
    double peak = 0;                    ///< operations a cycle, with all cores doing nothing but their fastest
    double bandwidth = 0;               ///< bytes a cycle
    std::vector<RooflinePoint> points;  ///< of the steps with arithmetic and off-chip traffic, costliest first
};

Roofline roofline_of(const Result& run);

}  // namespace spansim
