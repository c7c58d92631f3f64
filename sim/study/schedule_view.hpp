#pragma once

#include <string>
#include <vector>

#include "sim/simulator.hpp"
#include "sim/study/critical_path.hpp"
#include "sim/study/timeline.hpp"

namespace spansim {

/// An activity, with cycles that count from the start of the first graph run shown.
struct NamedActivity {
    Activity activity;
    std::string task_name;
    std::size_t series = 0;
    bool is_critical = false;
};

/// What the cores did over time, in bounded memory.
struct ScheduleView {
    static constexpr std::size_t most_named_series = 10, most_activities = 6000;

    /// Steps; or phases or groups, where there are many steps. Whatever has no series of its own shares the last.
    std::vector<std::string> series;
    Timeline timeline;
    std::vector<NamedActivity> activities;  ///< all, or none if there are too many

    std::uint64_t runs = 0, runs_shown = 0;  ///< of graphs; if not all are shown, no graph is shown twice
    /// Following the cores would have cost too much, so the timeline is the steps' totals laid end to end.
    bool is_from_totals = false;
};

/// `run` is the result of this recording and engine. `effort` is in the units of TimingCost.
ScheduleView schedule_of(const Recording& recording, Engine engine, const Result& run, const MainGraph& main_graph,
                         double effort);

}  // namespace spansim
