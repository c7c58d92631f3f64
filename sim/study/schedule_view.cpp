#include "sim/study/schedule_view.hpp"

#include <algorithm>

#include "sim/study/activity_joiner.hpp"
#include "sim/study/figures.hpp"
#include "sim/study/tasks.hpp"
#include "sim/study/timing_cost.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t most_runs_in_full = 8, most_graphs_shown = 256;

/// Names the view's series, and gives each step's.
std::vector<std::size_t> assign_series(const Result& run, std::vector<std::string>& names) {
    std::vector<StepResult> totals;
    StepLabel label = step_name;
    if (run.steps.size() > ScheduleView::most_named_series)
        for (const StepLabel coarser : {step_phase, step_group})
            if (auto found = totals_by(run, coarser); totals.empty() && found.size() > 1) {
                totals = std::move(found);
                label = coarser;
            }
    const std::span<const StepResult> candidates = totals.empty() ? run.steps : totals;
    auto named = costliest(candidates, ScheduleView::most_named_series);
    std::ranges::sort(named);
    for (const std::size_t index : named) names.push_back(candidates[index].step.name);

    std::vector<std::size_t> series;
    series.reserve(run.steps.size());
    for (const StepResult& step : run.steps)
        series.push_back(std::ranges::find(names, label(step.step)) - names.begin());
    if (std::ranges::count(series, names.size()) != 0) names.emplace_back("other steps");
    return series;
}

void lay_totals_end_to_end(const Result& run, std::span<const std::size_t> series, Timeline& timeline) {
    Cycles core_cycles = 0;
    for (std::size_t step = 0; step < run.steps.size(); ++step) {
        const CycleAccount& cycles = run.steps[step].cycles;
        const Cycles start = core_cycles / run.machine.cores;
        core_cycles += cycles.total();
        const Cycles end = core_cycles / run.machine.cores;
        const double share_held = fraction(cycles.busy() + cycles.memory, cycles.total());
        timeline.add(series[step], {0, 0, run.machine.cores, 1, start, end}, share_held);
    }
}

/// Every run if they are few, and otherwise the first of each distinct graph.
std::vector<GraphId> runs_to_show(const Recording& recording, bool may_repeat) {
    std::vector<GraphId> shown;
    if (may_repeat)
        for (const GraphRuns& entry : recording.sequence) shown.insert(shown.end(), entry.times, entry.graph);
    else
        for (const GraphRuns& entry : runs_by_graph(recording))
            if (shown.size() < most_graphs_shown) shown.push_back(entry.graph);
    return shown;
}

}  // namespace

ScheduleView schedule_of(const Recording& recording, Engine engine, const Result& run, const MainGraph& main_graph,
                         double effort) {
    ScheduleView view;
    const auto series = assign_series(run, view.series);
    view.timeline = Timeline(view.series.size());
    for (const GraphRuns& entry : recording.sequence) view.runs = checked_add(view.runs, entry.times);
    const double cost = TimingCost(recording, run).of_observing(run.machine);
    if (cost > effort) {
        lay_totals_end_to_end(run, series, view.timeline);
        view.runs_shown = view.runs;
        view.is_from_totals = true;
        return view;
    }

    std::vector<bool> is_critical(main_graph.task_count);
    for (const PathTask& task : main_graph.path) is_critical[task.task] = true;
    Simulator simulator(recording, engine);
    const bool may_repeat = view.runs <= most_runs_in_full && cost * static_cast<double>(view.runs) <= effort;
    for (const GraphId id : runs_to_show(recording, may_repeat)) {
        const GraphRecord& graph = recording.graphs[id];
        const Cycles origin = view.timeline.length();
        ActivityJoiner joiner([&](Activity activity) {
            const std::size_t own_series = series[graph.task(activity.task).step];
            activity.start += origin;
            activity.end = checked_add(origin, activity.end);
            view.timeline.add(own_series, activity);
            for (std::uint64_t burst = 0;
                 burst < burst_count(activity) && view.activities.size() <= ScheduleView::most_activities; ++burst)
                view.activities.push_back({burst_of(activity, burst),
                                           std::string(task_name(recording, graph, activity.task)), own_series,
                                           id == main_graph.id && is_critical[activity.task]});
        });
        const Cycles length = simulator.observe(run.machine, id, [&](const Activity& seen) { joiner.add(seen); });
        joiner.flush();
        view.timeline.extend(checked_add(origin, length));
        ++view.runs_shown;
    }
    if (view.activities.size() > ScheduleView::most_activities) view.activities.clear();
    return view;
}

}  // namespace spansim
