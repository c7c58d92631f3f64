#pragma once

#include "sim/report/html/page.hpp"
#include "sim/report/html/sweep_digest.hpp"

namespace spansim {

inline constexpr double knee_margin = 0.05;

/// The point after which more cores stop paying: that with the fewest cores whose TP is within `knee_margin` of the
/// best. None if the sweep ends too soon after it to tell, and the span does not.
std::optional<SweepSample> knee_of(const Projection& by_cores);

/// A point's TP, with '~' before an estimate.
std::string tp_text(const SweepSample& point);

/// Adds the columns TP, speed-up and efficiency to a table that has a row for each of `points`, and work / TP if
/// the T1 of any of them pays for the scheduler or for memory.
void add_time_columns(std::span<const SweepSample> points, std::vector<Column>& columns, TableRows& rows);

/// Draws projections of a sweep.
struct SweepCharts {
    Page& page;
    const std::vector<SweepAxis>& axes;
    std::size_t varied_keys = 0;

    /// TP, speed-up and efficiency against the projection's columns, with a curve for each of its rows.
    void add_curves(const Projection& projection) const;
    void add_heat_maps(const Projection& projection) const;
};

}  // namespace spansim
