#pragma once

#include <string>
#include <vector>

#include "sim/result.hpp"

namespace spansim {

struct PathTask {
    TaskId task = 0;
    std::string label;  ///< its name, and the number of instances if it is duplicable
    Cycles cycles = 0;  ///< of its longest instance, on ideal memory
};

struct GraphNode {
    std::string label;
    std::vector<TaskId> predecessors;
    Cycles cycles = 0;
};

/// Of a recording's graphs, the one that does most work, and its critical path.
struct MainGraph {
    static constexpr std::size_t most_nodes = 200, most_edges = 800, most_path_tasks = 20'000;

    GraphId id = no_id;  ///< no_id if no graph ran
    std::uint64_t distinct_graphs = 0, task_count = 0, edge_count = 0;
    std::vector<GraphNode> nodes;  ///< by task; none if there are too many to draw
    std::vector<PathTask> path;    ///< first to last, up to `most_path_tasks`
    std::uint64_t path_tasks = 0;  ///< of the whole path
    Cycles path_cycles = 0;
};

MainGraph main_graph_of(const Recording& recording, const Machine& machine);

}  // namespace spansim
