#pragma once

#include <map>
#include <vector>

#include "sim/schedule/dispatcher.hpp"

namespace spansim {

/// Drives a Dispatcher from event to event, where durations are known beforehand. Cores that start equal
/// dispatches together are one event, and rounds that repeat are skipped, so that its cost follows the number of
/// tasks and ranges. One engine serves any number of graph runs, and keeps its memory between them.
class BulkEngine {
public:
    /// `durations` may differ from the graph's own, which still rank the tasks. The result is valid until the next
    /// call. Throws InputError if a rate limit calls for too many dispatches one by one.
    const GraphTiming& run(const PricedGraph& graph, const Durations& durations, const SchedulerSettings& settings,
                           std::uint64_t cores, const ActivityObserver* observer = nullptr);

private:
    struct Running {
        Cycles end = 0;
        TaskId task = 0;
        CoreRange cores;
    };

    /// All that decides how a streak goes on under a rate limit, just after one of its dispatches.
    struct Pattern {
        TaskId task = no_id;
        std::size_t range = 0;
        Cycles other_end = never;                 ///< the earliest end of another task's dispatch, or of a barrier
        std::map<Cycles, std::uint64_t> ends_in;  ///< the task's cores, by the cycles that they have left

        bool operator==(const Pattern&) const = default;
    };

    struct Sighting {
        Pattern pattern;
        Cycles time = 0;
        std::uint64_t dispatches_left = 0;
    };

    void push(const Running& running);
    Running pop();
    void skip_rounds(const Durations& durations, Cycles hold, const ActivityObserver* observer);
    std::uint64_t skip_periods(const Durations& durations, Cycles hold, std::uint64_t cores);

    Dispatcher dispatcher_;
    std::vector<Running> running_;  ///< a heap, the earliest end first
    std::vector<Running> rotation_;
    Sighting last_seen_;
};

}  // namespace spansim
