#pragma once

#include "isa/support/progress.hpp"
#include "sim/engine/event_cores.hpp"
#include "sim/memory/line_store.hpp"

namespace spansim {

/// Cycles that pass without being simulated, and the work that each core does in them. Every core is then at the
/// same instruction and in the same state as before, but further on in its loops, its job or the queue.
struct Skip {
    explicit Skip(std::size_t cores) : dispatches(cores), instances(cores), accesses(cores) {}

    Cycles cycles = 0;
    Cycles queued = 0;  ///< see JobTable::skip
    /// By core: further jobs from the head of the queue; or else instances of its own job; or else accesses of its
    /// own instance, which make whole passes through a repeat.
    std::vector<std::uint64_t> dispatches, instances, accesses;
    std::vector<Cycles> delays;  ///< see EventCores::update_requests
};

/// The exact engine: the scheduler, the cores and their memory under one clock, from event to event. The fast
/// engine drives it too, and makes it skip.
class EventEngine {
public:
    /// All must outlive it.
    EventEngine(const Machine& machine, const Core& rules, TraceCache& traces);

    /// Begins a run of a graph. `store` is null if the job fits on the chip. All must outlive the run.
    void start(const PricedGraph& graph, LineStore* store, const ActivityObserver* observer, Progress* progress);
    bool done() const { return jobs_->done(); }
    /// Runs until at least so many more accesses have been granted, or the run is done. It gives true if it has
    /// stopped before that because the core `watched` entered a segment.
    bool simulate(std::uint64_t accesses, std::uint32_t watched = no_id);
    /// A skip is made in two parts. Its cycles may still be changed between them.
    void move_cores(const Skip& skip);
    void pass_cycles(const Skip& skip);
    void skip(const Skip& skip) {
        move_cores(skip);
        pass_cycles(skip);
    }
    /// The outcome of a run that is done.
    GraphOutcome finish() { return {jobs_->finish(), counts_}; }

    const Machine& machine() const { return machine_; }
    const JobTable& jobs() const { return *jobs_; }
    const EventCores& cores() const { return *cores_; }
    const Memory& memory() const { return *memory_; }
    /// The accesses simulated in this run.
    std::uint64_t accesses() const { return cores_->grants(); }
    /// Whoever skips adds what memory would have counted.
    MemoryCounts& counts() { return counts_; }

private:
    void dispatch();
    void catch_up();

    const Machine& machine_;
    const Core& rules_;
    TraceCache& traces_;
    MemoryCounts counts_;
    std::unique_ptr<Memory> memory_;
    std::optional<JobTable> jobs_;
    std::optional<EventCores> cores_;
    Progress* progress_ = nullptr;
    /// The scheduler's clock is ahead of that of the cores and the memory by the cycles skipped.
    Cycles skipped_ = 0;
};

}  // namespace spansim
