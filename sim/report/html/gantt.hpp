#pragma once

#include "sim/report/html/svg.hpp"
#include "sim/study/schedule_view.hpp"

namespace spansim {

/// A chart of a view's activities, with a row for each of the machine's cores and time across.
struct Gantt {
    const ScheduleView& view;
    std::uint64_t cores = 1;
};

Svg draw(const Gantt& gantt, double width);

}  // namespace spansim
