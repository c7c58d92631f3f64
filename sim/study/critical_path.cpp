#include "sim/study/critical_path.hpp"

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/simulator.hpp"
#include "sim/study/tasks.hpp"
#include "sim/study/timing_cost.hpp"

namespace spansim {

MainGraph main_graph_of(const Recording& recording, const Machine& machine) {
    const auto distinct = runs_by_graph(recording);
    if (distinct.empty()) return {};
    const Machine ideal = with_ideal_memory(machine);
    Simulator simulator(recording, Engine::fast);
    const auto durations = simulator.durations(ideal);
    const auto work_of = [&](const GraphRuns& runs) {
        const GraphRecord& graph = recording.graphs[runs.graph];
        Cycles work = 0;
        for (TaskId task = 0; task < graph.size(); ++task)
            for (const auto& [profile, count] : graph.ranges(task)) work += count * durations[profile];
        return work * runs.times;
    };
    std::vector<Cycles> works(distinct.size());
    std::ranges::transform(distinct, works.begin(), work_of);

    MainGraph main;
    main.id = distinct[std::ranges::max_element(works) - works.begin()].graph;
    const GraphRecord& graph = recording.graphs[main.id];
    main.distinct_graphs = distinct.size();
    main.task_count = graph.size();
    main.edge_count = edge_count(graph);
    const auto label_of = [&](TaskId task) {
        const std::string name(task_name(recording, graph, task));
        return graph.task(task).duplicable ? name + " × " + with_commas(instance_count(graph, task)) : name;
    };
    const auto longest_of = [&](TaskId task) {
        Cycles longest = 0;
        for (const InstanceRange& range : graph.ranges(task)) longest = std::max(longest, durations[range.profile]);
        return longest;
    };
    for (const TaskId task : simulator.critical_path(ideal, main.id)) {
        if (++main.path_tasks <= MainGraph::most_path_tasks)
            main.path.push_back({task, label_of(task), longest_of(task)});
        main.path_cycles += longest_of(task);
    }
    if (main.task_count <= MainGraph::most_nodes && main.edge_count <= MainGraph::most_edges)
        for (TaskId task = 0; task < graph.size(); ++task) {
            const auto before = graph.predecessors(task);
            main.nodes.push_back({label_of(task), {before.begin(), before.end()}, longest_of(task)});
        }
    return main;
}

}  // namespace spansim
