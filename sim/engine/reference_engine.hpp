#pragma once

#include "sim/core/core.hpp"
#include "sim/engine/job_table.hpp"
#include "sim/memory/line_store.hpp"
#include "sim/stream/stream_source.hpp"

namespace spansim {

/// Times one run of a graph by stepping every core in every cycle. The other engines are tested against this one.
/// `store` is null if the job fits on the chip.
GraphOutcome run_reference(const PricedGraph& graph, const Machine& machine, const Core& rules,
                           StreamSource& source, LineStore* store, const ActivityObserver* observer);

}  // namespace spansim
