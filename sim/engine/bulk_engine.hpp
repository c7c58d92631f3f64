#pragma once

#include <vector>

#include "sim/engine/team_engine.hpp"

namespace spansim {

/// Drives a Dispatcher from event to event, where durations are known beforehand. Cores that start equal
/// dispatches together are one event, and whatever repeats is skipped exactly, so that the cost follows the number
/// of tasks and ranges, not of cores or instances. One engine serves any number of graph runs, and keeps its memory
/// between them.
class BulkEngine {
public:
    /// `durations` may differ from the graph's own, which still rank the tasks. The result is valid until the next
    /// call. Throws InputError if a rate limit calls for too many dispatches one by one.
    const GraphTiming& run(const PricedGraph& graph, const Durations& durations, const SchedulerSettings& settings,
                           std::uint64_t cores, const ActivityObserver* observer = nullptr);

private:
    /// Cores that end a dispatch of one task at `end`. Under a rate limit, where cores are only counted, it stands
    /// for `groups` such groups of cores, each of which ends one period of the rate after the one before.
    struct Running {
        Cycles end = 0;
        TaskId task = 0;
        CoreRange cores;
        std::uint32_t groups = 1;
    };

    void push(const Running& running);
    Running pop();
    Cycles next_heap_end() const { return running_.empty() ? never : running_.front().end; }
    Cycles next_end() const { return std::min(next_heap_end(), latest_.groups == 0 ? never : latest_.end); }
    Cycles last_end(const Running& running) const { return running.end + (running.groups - 1) * rate_.period; }
    /// The cycles for which a dispatch keeps a core, its hold included.
    Cycles length_of(const Dispatch& dispatch) const;

    void start(const Dispatch& dispatch);
    /// Completes the first `groups` groups, and leaves the rest in `running`.
    void complete(Running& running, std::uint32_t groups);
    void complete_due();

    void skip_rounds();
    void skip_limited_rounds();
    bool rate_allows_rotation() const;
    void repeat_rotation(const Dispatch& dispatch, std::uint64_t rounds, Cycles round);
    void skip_periods(bool has_dispatched);

    TeamEngine team_engine_;  ///< for the graphs in which nothing can be skipped
    Dispatcher dispatcher_;
    const Durations* durations_ = nullptr;
    const ActivityObserver* observer_ = nullptr;
    Cycles hold_ = 0;
    DispatchRate rate_;

    std::vector<Running> running_;  ///< a heap, the earliest end first
    /// Holds the latest dispatch where groups are joined. It is outside the heap, so that the next can join it.
    Running latest_;
    std::vector<Running> rotation_;  ///< what a skip has taken out of the heap, the earliest end first
};

}  // namespace spansim
