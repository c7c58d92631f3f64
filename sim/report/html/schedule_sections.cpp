#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/report/html/gantt.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/html/run_sections.hpp"
#include "sim/report/html/task_diagram.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

/// A longer critical path is a paragraph, which takes a fifth of a table's bytes.
constexpr std::size_t most_path_rows = 1000;

std::string runs_note(const ScheduleView& view) {
    if (view.is_from_totals)
        return " Following each core would take long here, so this is each step's mean over the whole run, with "
               "the steps laid end to end.";
    if (view.runs_shown == view.runs) return "";
    return fmt::format(" It shows {} of the {}, and no graph twice.", with_commas(view.runs_shown),
                       counted(view.runs, "graph run"));
}

/// A layer that steps from one interval's mean to the next.
Series busy_layer(const ScheduleView& view, std::size_t index) {
    const auto length = static_cast<double>(view.timeline.length());
    Series layer{view.series[index], Series::Kind::layer, {colour::of_series(index)}};
    double start = 0, core_cycles = 0, peak = 0;
    for (const double cores : view.timeline.busy_cores(index)) {
        const double end = std::min(start + static_cast<double>(view.timeline.interval()), length);
        layer.points.insert(layer.points.end(), {{start, cores}, {end, cores}});
        core_cycles += cores * (end - start);
        peak = std::max(peak, cores);
        start = end;
    }
    layer.value = fmt::format("{} core-cycles, on up to {} cores", amount(core_cycles), amount(peak));
    return layer;
}

void add_busy_cores(Page& page, const Result& result, const ScheduleView& view) {
    Plot plot{{"cycles"}, {"busy cores"}};
    for (std::size_t index = 0; index < view.series.size(); ++index) plot.series.push_back(busy_layer(view, index));
    const auto cores = static_cast<double>(result.machine.cores);
    plot.series.push_back({"P = " + with_commas(result.machine.cores),
                           Series::Kind::guide,
                           {colour::ink, 1, "4 3"},
                           {{0, cores}, {static_cast<double>(view.timeline.length()), cores}}});
    page.chart(
        "busy-cores", "Busy cores over time", plot,
        fmt::format("Cores that hold an instance, stalled or not, as means over {}. The space up to P is idle.{}",
                    counted(view.timeline.interval(), "cycle"), runs_note(view)));
}

void add_gantt(Page& page, const Gantt& gantt) {
    constexpr std::size_t most_boxes_on_a_phone = 300;
    const std::size_t boxes = gantt.view.activities.size();
    const std::string caption =
        "Each box is what some cores ran of one task without a break." + runs_note(gantt.view);
    if (boxes == 0)
        page.paragraph("The schedule is too large to draw core by core; --trace gives it.");
    else if (boxes <= most_boxes_on_a_phone)
        page.chart("schedule", "Who ran what when", gantt, caption);
    else
        page.wide_only_chart("schedule", "Who ran what when", draw(gantt, wide_chart), caption);
}

void add_critical_path(Page& page, const MainGraph& graph) {
    page.paragraph(fmt::format(
        "{}The graph has {} and {}. Its critical path, the longest chain on ideal memory, is {} long and has {}.",
        graph.distinct_graphs > 1 ? fmt::format("Of {}, this is the one that does most work. ",
                                                counted(graph.distinct_graphs, "distinct graph"))
                                  : "",
        counted(graph.task_count, "task"), counted(graph.edge_count, "edge"), counted(graph.path_cycles, "cycle"),
        counted(graph.path_tasks, "task")));
    if (graph.path.size() > most_path_rows) {
        std::string chain;
        for (const PathTask& task : graph.path)
            chain += fmt::format("{}{} ({})", chain.empty() ? "" : " → ", task.label, with_commas(task.cycles));
        if (graph.path.size() < graph.path_tasks)
            chain += fmt::format(" → {}", counted(graph.path_tasks - graph.path.size(), "more task"));
        return page.paragraph(chain);
    }
    TableRows rows;
    Cycles so_far = 0;
    for (const PathTask& task : graph.path)
        rows.push_back({task.label, with_commas(task.cycles), with_commas(so_far += task.cycles)});
    page.titled_table("The critical path, task by task", {{"Task", false}, {"Cycles"}, {"Ends at"}}, rows);
}

}  // namespace

void add_schedule_sections(Page& page, const Result& result, const RunDetails& details) {
    const ScheduleView& view = details.schedule;
    page.heading("Schedule");
    if (view.timeline.length() != 0) {
        add_busy_cores(page, result, view);
        add_gantt(page, {view, result.machine.cores});
    }
    if (details.graph.path.empty()) return;
    page.heading("Critical path");
    add_critical_path(page, details.graph);
    if (details.graph.nodes.empty())
        page.paragraph("The graph is too large to draw; spansim show graph gives all of it.");
    else
        page.chart("graph", "Tasks and the critical path", details.graph,
                   "A task waits for those that lead down to it, and × gives its instances.");
}

}  // namespace spansim
