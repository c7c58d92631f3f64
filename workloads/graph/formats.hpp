#pragma once

// Each reader records the graph in a file, or throws InputError with the line at fault.

#include <string>

#include "isa/workload.hpp"
#include "workloads/graph/builder.hpp"

namespace spansim::graph_file {

/// The Standard Task Graph format: n, then n + 2 records "id cost predecessor-count predecessors...", or n if that
/// counts the entry and the exit.
Outcome read_stg(const std::string& path, Recorder& recorder);

/// A Graphviz digraph whose nodes give their cycles in `size`, or one that another tool wrote.
Outcome read_dot(const std::string& path, Recorder& recorder);

}  // namespace spansim::graph_file
