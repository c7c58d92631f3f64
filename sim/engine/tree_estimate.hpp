#pragma once

#include <optional>

#include "sim/engine/job_table.hpp"

namespace spansim {

/// The fast engine's timing of a TaskTree whose work dwarfs its span. No core idles while a strand is ready, so TP
/// lies between work / P and that plus the span. Gives the middle if both ends are within 0.1% of it, and otherwise
/// nothing; also nothing where a lock, a rate or a barrier could make cores idle.
std::optional<GraphOutcome> estimate_tree(const PricedGraph& graph, const SchedulerSettings& settings,
                                          std::uint64_t cores);

}  // namespace spansim
