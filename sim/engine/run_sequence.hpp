#pragma once

#include "sim/engine/graph_simulator.hpp"
#include "sim/engine/run_totals.hpp"

namespace spansim {

/// Times graph runs one after another. One run stands for another where that is exact: they have the same graph
/// and, with off-chip memory, start from the same store. The fast engine also samples among runs that differ only
/// in their gathered addresses or their store.
RunTotals time_sequence(GraphSimulator& simulator, std::span<const GraphRuns> sequence, bool offchip);

}  // namespace spansim
