#pragma once

// What the DOT files of other tools mean, beyond their nodes and edges.

#include <string>
#include <vector>

#include "workloads/graph/dot_syntax.hpp"

namespace spansim::graph_file {

/// Gives every node a `size`: its own, else its `weight` or `cost`, else 1 where the file has no costs at all. Adds
/// the edges that SimGrid implies. Each such step adds a note. Gives the name that the file has for its costs.
/// Throws InputError for Taskflow's tasks that stand for something else than one piece of work.
std::string translate_dialect(DotGraph& graph, const std::string& path, std::vector<std::string>& notes);

}  // namespace spansim::graph_file
