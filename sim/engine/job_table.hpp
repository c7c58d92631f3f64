#pragma once

#include "sim/memory/memory_counts.hpp"
#include "sim/schedule/dispatcher.hpp"

namespace spansim {

/// One dispatch to one core.
struct Job {
    TaskId task = no_id;  ///< no_id: the core is free
    std::uint64_t first = 0, count = 0;
    std::size_t range = 0;  ///< holds the first instance
    Cycles dispatched = 0, start = 0;
    Cycles ideal = 0;  ///< its duration on ideal memory
};

/// What an engine found out about one run of a graph.
struct GraphOutcome {
    GraphTiming timing;
    MemoryCounts counts;
    bool estimated = false;
    double error = 0;  ///< the cycles by which an estimated length may be off
};

/// Which job each core has in one graph run, and the account of the jobs that ended. A job's memory stalls are the
/// cycles by which it outlasts its duration on ideal memory.
class JobTable {
public:
    /// `counts` is what the memory counts. All must outlive the table.
    JobTable(const PricedGraph& graph, const Machine& machine, const MemoryCounts& counts,
             const ActivityObserver* observer);

    const PricedGraph& graph() const { return graph_; }
    const Dispatcher& dispatcher() const { return dispatcher_; }
    Cycles now() const { return dispatcher_.now(); }
    bool done() const { return dispatcher_.done(); }
    void advance(Cycles now) { dispatcher_.advance(now); }

    /// Makes the next dispatch of this cycle, if there is one, and gives its core.
    std::optional<std::uint32_t> dispatch();
    void complete(std::uint32_t core);

    /// By core.
    const std::vector<Job>& jobs() const { return jobs_; }
    std::uint32_t busy_cores() const { return busy_cores_; }
    /// How many times a task has begun or ended.
    std::uint64_t phase() const { return phase_; }

    /// Sums over the jobs that a core has ended, without those that were skipped.
    struct CoreTotals {
        std::uint64_t jobs = 0;
        Cycles ideal = 0, taken = 0;
    };
    const CoreTotals& totals(std::uint32_t core) const { return totals_[core]; }

    /// Lets `cycles` pass, in which each busy core runs as many further jobs from the head of the queue as
    /// `dispatches` gives it, and otherwise goes on with its own. Those cores and the free ones spend `queued`
    /// core-cycles waiting for the rate.
    void skip(Cycles cycles, std::span<const std::uint64_t> dispatches, Cycles queued);
    /// Swaps a core's job for the one that lies so many instances later, if the two are alike. Gives whether it
    /// did.
    bool shift_job(std::uint32_t core, std::uint64_t instances);

    /// The timing of a run that is done.
    GraphTiming finish();

private:
    struct TaskState {
        bool begun = false;
        std::uint64_t ended = 0;  ///< instances
    };

    struct StepMemory {
        Cycles stalls = 0;
        OffchipCounts offchip;
    };

    StepMemory& step_of(TaskId task) { return steps_[graph_.topology().step_place(task)]; }

    const PricedGraph& graph_;
    const MemoryCounts& counts_;
    const ActivityObserver* observer_;
    Cycles hold_;
    Dispatcher dispatcher_;
    std::vector<Job> jobs_;
    std::vector<CoreTotals> totals_;
    std::vector<OffchipCounts> offchip_settled_;  ///< by core, the part of its counts that steps have been given
    std::vector<TaskState> tasks_;
    std::vector<StepMemory> steps_;  ///< by Topology::step_place
    std::uint32_t busy_cores_ = 0;
    std::uint64_t phase_ = 0;
};

}  // namespace spansim
