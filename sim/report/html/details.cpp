#include "sim/report/html/details.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <set>

#include "isa/support/text.hpp"
#include "sim/report/html/account.hpp"
#include "sim/report/summary.hpp"
#include "sim/report/tasks.hpp"
#include "sim/settings.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t most_runs_in_full = 8, most_graphs_over_time = 256, most_banked_graphs_over_time = 16;
constexpr std::size_t most_tasks_drawn = 200, most_edges_drawn = 800, most_path_tasks_drawn = 24;

std::uint64_t edge_count(const GraphRecord& graph) {
    std::uint64_t edges = 0;
    for (TaskId task = 0; task < graph.size(); ++task) edges += graph.predecessors(task).size();
    return edges;
}

/// What one timing on ideal memory visits. Equal instances go in bulk unless dispatches have a rate limit.
double timing_cost(const Recording& recording, const Machine& machine) {
    double cost = 1;
    for (const GraphRecord& graph : recording.graphs) {
        cost += static_cast<double>(graph.size() + edge_count(graph));
        for (TaskId task = 0; task < graph.size(); ++task)
            cost += static_cast<double>(machine.scheduler.rate.dispatches != 0 ? instance_count(graph, task)
                                                                               : graph.ranges(task).size());
    }
    return cost;
}

Machine with_ideal_memory(Machine machine) {
    machine.memory = {};
    return machine;
}

class Gatherer {
public:
    Gatherer(const Recording& recording, Engine engine, const Result& result, std::uint64_t effort)
        : recording_(recording),
          result_(result),
          engine_(engine),
          is_banked_(result.machine.memory.banks != 0),
          timings_(static_cast<std::size_t>(static_cast<double>(effort) / timing_cost(recording, result.machine))),
          quick_(recording, Engine::fast) {}

    Scaling scaling();
    Sensitivity sensitivity();
    BusyCores busy_cores();
    GraphPicture graph();

private:
    /// Nothing if the changed machine is impossible, or its counts overflow.
    template <class Change>
    std::optional<Result> time_changed(Machine machine, const Change& change) {
        try {
            change(machine);
            return quick_.time(resolved(machine));
        } catch (const InputError&) {
            return std::nullopt;
        }
    }

    std::vector<Point> speedups(const Machine& machine, const std::set<std::uint64_t>& core_counts);
    std::vector<GraphId> runs_over_time(std::string& note) const;

    const Recording& recording_;
    const Result& result_;
    Engine engine_;
    bool is_banked_;
    std::size_t timings_;  ///< on ideal memory, for each chart
    Simulator quick_;
};

std::vector<Point> Gatherer::speedups(const Machine& machine, const std::set<std::uint64_t>& core_counts) {
    std::vector<Point> points;
    for (const std::uint64_t cores : core_counts) {
        const bool is_the_run = cores == result_.machine.cores && machine.memory == result_.machine.memory;
        const auto found =
            is_the_run ? result_ : time_changed(machine, [&](Machine& other) { other.cores = cores; });
        if (found) points.push_back({static_cast<double>(cores), found->speedup()});
    }
    return points;
}

Scaling Gatherer::scaling() {
    const std::uint64_t cores = result_.machine.cores;
    const std::uint64_t parallelism = std::min(most_cores, result_.work / std::max<Cycles>(1, result_.span));
    const std::size_t doublings =
        std::bit_width(std::min(most_cores, std::max(2 * cores, 32 * parallelism + 4))) - 1;
    const std::size_t stride = divide_up(doublings + 1, std::max<std::size_t>(1, timings_));
    std::set<std::uint64_t> core_counts{cores};
    for (std::size_t power = 0; timings_ != 0 && power <= doublings; power += stride)
        core_counts.insert(std::uint64_t{1} << power);

    Scaling scaling{speedups(with_ideal_memory(result_.machine), core_counts), {}, {}};
    if (stride > 1) scaling.note = "Core counts are left out, because a program this large is slow to time. ";
    if (!is_banked_) return scaling;

    core_counts = {cores};
    if (timings_ > 4)
        for (const std::uint64_t near : {cores / 16, cores / 4, cores / 2, 2 * cores})
            if (near != 0 && near <= most_cores) core_counts.insert(near);
    scaling.banked = speedups(result_.machine, core_counts);
    scaling.note += "Banks are timed only near this run, on the fast engine; spansim sweep gives any other point.";
    return scaling;
}

Sensitivity Gatherer::sensitivity() {
    const Machine base = with_ideal_memory(result_.machine);
    std::vector<std::pair<std::string, Cycles>> latencies;
    for (const OpInfo& entry : op_table)
        if (result_.ops[entry.op] != 0)
            latencies.emplace_back(fmt::format("latency.{}", entry.name), base.core.latency[entry.op]);
    latencies.emplace_back("scheduler.latency", base.scheduler.latency);
    if (latencies.size() > timings_)
        return {0, {}, "The effect of each latency is left out, because a program this large is slow to time."};

    Sensitivity found{is_banked_ ? quick_.time(base).tp : result_.tp, {}, {}};
    for (const auto& latency : latencies) {
        const auto slower = time_changed(base, [&](Machine& machine) {
            // An interval that was the whole latency, as a divider's is by default, stays so.
            const auto op = op_named(split(latency.first, ".").back());
            if (op && latency.second > 1 && machine.core.interval[*op] == latency.second)
                machine.core.interval[*op] = 0;
            setting(latency.first).set(machine, std::to_string(latency.second + 1));
        });
        if (slower) found.tp_by_key.emplace_back(latency.first, slower->tp);
    }
    if (is_banked_) found.note = "These are timed on ideal memory: a change in bank conflicts is left out.";
    return found;
}

std::vector<GraphId> Gatherer::runs_over_time(std::string& note) const {
    const auto distinct = runs_by_graph(recording_);
    std::uint64_t runs = 0;
    for (const GraphRuns& entry : distinct) runs = checked_add(runs, entry.times);

    std::vector<GraphId> shown;
    if (runs <= std::min<std::uint64_t>(timings_, most_runs_in_full) && !is_banked_) {
        for (const GraphRuns& entry : recording_.sequence) shown.insert(shown.end(), entry.times, entry.graph);
        return shown;
    }
    for (const GraphRuns& entry : distinct)
        if (shown.size() < (is_banked_ ? most_banked_graphs_over_time : most_graphs_over_time))
            shown.push_back(entry.graph);
    if (shown.size() < runs)
        note = fmt::format(
            "It shows {} of the {}: the first run of {}.", with_commas(shown.size()), counted(runs, "graph run"),
            shown.size() == distinct.size() ? "each distinct graph" : "the earliest distinct graphs");
    return shown;
}

BusyCores Gatherer::busy_cores() {
    BusyCores busy;
    std::map<std::string_view, std::size_t> layer_by_name;
    for (const std::size_t step : main_steps(result_, colour::series.size())) {
        layer_by_name[result_.steps[step].step.name] = busy.layers.size();
        busy.layers.push_back(result_.steps[step].step.name);
    }
    const std::size_t other = busy.layers.size();
    if (other < result_.steps.size()) busy.layers.emplace_back("other steps");
    busy.timeline = Timeline(other + 1);

    Simulator simulator(recording_, engine_);
    for (const GraphId graph : runs_over_time(busy.note))
        busy.timeline.end_run(simulator.observe(result_.machine, graph, [&](const Activity& activity) {
            const auto named =
                layer_by_name.find(recording_.steps[recording_.graphs[graph].task(activity.task).step].name);
            busy.timeline.add(named != layer_by_name.end() ? named->second : other, activity);
        }));
    return busy;
}

/// Of all the graph's runs together. `durations` are by profile.
Cycles work_of(const GraphRecord& graph, std::uint64_t times, const std::vector<Cycles>& durations) {
    Cycles work = 0;
    for (TaskId task = 0; task < graph.size(); ++task)
        for (const auto& [profile, count] : graph.ranges(task)) work += count * durations[profile];
    return work * times;
}

GraphPicture Gatherer::graph() {
    const auto distinct = runs_by_graph(recording_);
    if (distinct.empty()) return {};
    const Machine machine = with_ideal_memory(result_.machine);
    const auto durations = quick_.durations(machine);
    std::vector<Cycles> works(distinct.size());
    std::ranges::transform(distinct, works.begin(), [&](const GraphRuns& runs) {
        return work_of(recording_.graphs[runs.graph], runs.times, durations);
    });
    const GraphId id = distinct[std::ranges::max_element(works) - works.begin()].graph;
    const GraphRecord& graph = recording_.graphs[id];
    const auto path = quick_.critical_path(machine, id);
    const auto label = [&](TaskId task) {
        const std::string name(task_name(recording_, graph, task));
        return graph.task(task).duplicable ? name + " × " + with_commas(instance_count(graph, task)) : name;
    };

    GraphPicture picture;
    auto& [tasks, critical_path] = picture.diagram;
    if (distinct.size() > 1)
        picture.note =
            fmt::format("Of {}, this one does the most work. ", counted(distinct.size(), "distinct graph"));
    if (graph.size() <= most_tasks_drawn && edge_count(graph) <= most_edges_drawn) {
        for (TaskId task = 0; task < graph.size(); ++task)
            tasks.push_back({label(task), {graph.predecessors(task).begin(), graph.predecessors(task).end()}});
        critical_path.assign(path.begin(), path.end());
        return picture;
    }
    for (std::size_t i = 0; i < std::min(path.size(), most_path_tasks_drawn); ++i) {
        tasks.push_back({label(path[i]), std::vector<std::size_t>(i == 0 ? 0 : 1, i - 1)});
        critical_path.push_back(i);
    }
    picture.note += fmt::format(
        "With {} and {} the graph is too large to draw, so this is only {}its critical path of {}; spansim show "
        "graph "
        "gives all of it.",
        counted(graph.size(), "task"), counted(edge_count(graph), "edge"),
        tasks.size() < path.size() ? "the start of " : "", counted(path.size(), "task"));
    return picture;
}

}  // namespace

std::vector<std::size_t> main_steps(const Result& result, std::size_t most) {
    std::vector<std::size_t> steps(result.steps.size());
    std::iota(steps.begin(), steps.end(), 0);
    std::ranges::stable_sort(steps, std::greater{},
                             [&](std::size_t step) { return total(result.steps[step].cycles); });
    steps.resize(std::min(most, steps.size()));
    std::ranges::sort(steps);
    return steps;
}

RunDetails gather_details(const Recording& recording, Engine engine, const Result& result, std::uint64_t effort) {
    if (recording.sequence.empty()) return {};
    Gatherer gatherer(recording, engine, result, effort);
    return {gatherer.scaling(), gatherer.sensitivity(), gatherer.busy_cores(), gatherer.graph()};
}

}  // namespace spansim
