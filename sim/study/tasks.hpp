#pragma once

// Views of a recording that studies and printers share.

#include <string_view>
#include <vector>

#include "isa/record/recording.hpp"

namespace spansim {

inline std::string_view task_name(const Recording& recording, const GraphRecord& graph, TaskId task) {
    return graph.names.empty() ? recording.steps[graph.task(task).step].name : graph.names[task];
}

inline std::uint64_t instance_count(const GraphRecord& graph, TaskId task) {
    std::uint64_t count = 0;
    for (const InstanceRange& range : graph.ranges(task)) count = checked_add(count, range.count);
    return count;
}

inline std::uint64_t edge_count(const GraphRecord& graph) {
    std::uint64_t edges = 0;
    for (TaskId task = 0; task < graph.size(); ++task) edges += graph.predecessors(task).size();
    return edges;
}

/// Each graph that ran, in the order of first runs, and how often it ran in all.
inline std::vector<GraphRuns> runs_by_graph(const Recording& recording) {
    std::vector<GraphRuns> distinct;
    std::vector<std::uint32_t> places(recording.graphs.size(), no_id);
    for (const auto& [graph, times] : recording.sequence) {
        if (times == 0) continue;
        if (places[graph] == no_id) {
            places[graph] = static_cast<std::uint32_t>(distinct.size());
            distinct.push_back({graph, 0});
        }
        distinct[places[graph]].times = checked_add(distinct[places[graph]].times, times);
    }
    return distinct;
}

}  // namespace spansim
