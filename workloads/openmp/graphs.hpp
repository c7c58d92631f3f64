#pragma once

// From a log's events to task graphs.

#include "workloads/openmp/strands.hpp"

namespace spansim::openmp {

/// Records the graphs that the program ran, and gives notes on them.
std::vector<std::string> record_graphs(const Log& log, Recorder& recorder);

/// The graph of a region's events from one barrier to the next. Each strand is a regular task, and each worksharing
/// loop a duplicable one.
GraphRecord flat_graph(Words events, Strands& strands);

/// The same as a TaskTree; nothing if the events are more than tasks and waits for them.
std::optional<GraphRecord> tree_graph(Words events, Strands& strands);

}  // namespace spansim::openmp
