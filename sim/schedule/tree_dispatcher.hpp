#pragma once

#include "sim/schedule/dispatcher.hpp"

namespace spansim {

/// As Dispatcher under the `list` policy, for a TaskTree. It unfolds only the nodes that have begun and not ended,
/// so its memory follows the tree's depth and the number of cores. Each dispatch is one strand to one core.
class TreeDispatcher {
public:
    void start(const PricedGraph& graph, const SchedulerSettings& settings, std::uint64_t cores);

    Cycles now() const { return now_; }
    void advance(Cycles now);
    void complete(TaskId task, CoreRange cores);
    std::optional<Dispatch> next(std::uint64_t most);
    Cycles next_wakeup() const {
        return std::min(barriers_.empty() ? never : barriers_.front().passes,
                        ready_.empty() || busy_ == cores_ ? never : allowance_renews_);
    }

    bool done() const { return busy_ == 0 && ready_.empty() && barriers_.empty(); }
    const GraphTiming& finish() { return ledger_.finish(now_); }

private:
    /// A node that has begun. A `taskgroup` is one too, whose children are all the nodes spawned in it.
    struct Frame {
        const TaskTree::Entry *next = nullptr, *end = nullptr;
        std::uint32_t parent = no_id;
        std::uint32_t group = no_id;  ///< the innermost around it; of a group, the one around that
        std::uint32_t children = 0;   ///< that have not ended
        std::uint32_t rank = 0;       ///< of its next strand, in depth-first order
        std::uint32_t strand = 0;     ///< the one that is ready or running
        bool has_run_lead = false, waits = false, has_ended = false;
    };

    struct Barrier {
        Cycles passes;
        std::uint32_t frame;
    };

    std::uint32_t add_frame(const Frame& frame);
    void resume(std::uint32_t first);
    void go_on(std::uint32_t id);
    bool make_ready(std::uint32_t id, std::uint32_t strand);
    void end(std::uint32_t id);
    void lose_child(std::uint32_t id);
    bool has_successor(const Frame& frame) const;

    const PricedTeam* team_ = nullptr;
    const TaskTree* tree_ = nullptr;
    SchedulerSettings settings_;
    std::uint32_t cores_ = 0, busy_ = 0;
    std::uint64_t outside_cores_ = 0;
    Cycles now_ = 0, allowance_renews_ = 0;
    std::uint64_t allowance_ = 0;

    std::vector<Frame> frames_;
    std::vector<std::uint32_t> unused_frames_, resumable_;
    /// A rank and a frame in each, the lowest rank last. New strands nearly always belong near that end.
    std::vector<std::uint64_t> ready_;
    std::deque<Barrier> barriers_;
    std::vector<std::uint32_t> running_;  ///< frames, by core; it grows as cores are first used
    IndexSet freed_;
    Ledger ledger_;
};

}  // namespace spansim
