#pragma once

#include "sim/report/html/page.hpp"
#include "sim/report/html/sweep_digest.hpp"

namespace spansim {

/// Draws projections of a sweep.
struct SweepCharts {
    Page& page;
    const std::vector<SweepAxis>& axes;
    std::size_t varied_keys = 0;

    /// TP and speed-up against the projection's columns, with a curve for each of its rows.
    void add_curves(const Projection& projection) const;
    void add_heat_maps(const Projection& projection) const;
};

}  // namespace spansim
