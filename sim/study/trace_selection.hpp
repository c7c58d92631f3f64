#pragma once

#include <map>
#include <vector>

#include "sim/simulator.hpp"

namespace spansim {

inline constexpr std::uint64_t default_trace_events = 100'000;
inline constexpr std::uint64_t most_trace_events = 10'000'000;

/// One run of a graph, core by core.
struct GraphTrace {
    std::vector<Activity> slices;  ///< each on one core, in order of their starts
    Cycles length = 0;
};

/// The part of a run that fits in a trace. Every distinct graph gets its first run before any gets a second.
struct TraceSelection {
    std::uint64_t tracks = 0;  ///< the cores that are followed, from core 0
    std::map<GraphId, GraphTrace> graphs;
    std::uint64_t repeats = 1;      ///< the most runs of each graph that fit
    std::uint64_t lost_slices = 0;  ///< at the end of the last graph
    bool has_lost_cores = false;
};

/// At most `most_events` slices, and a track for every 64 of those.
TraceSelection select_trace(const Recording& recording, Simulator& simulator, const Machine& machine,
                            std::uint64_t most_events = default_trace_events);

}  // namespace spansim
