#pragma once

#include "sim/memory/cores.hpp"
#include "sim/schedule/dispatcher.hpp"
#include "sim/simulator.hpp"

namespace spansim {

/// Which job each core has in one graph run, and the account of those that ended. A job's memory stalls are the
/// cycles by which it outlasts its ideal duration.
class JobBoard {
public:
    /// All must outlive it.
    JobBoard(const PricedGraph& plan, const Machine& machine, const ActivityObserver* observer);

    Cycles now() const { return dispatcher_.now(); }
    /// See Dispatcher.
    Cycles next_wakeup() const { return dispatcher_.next_wakeup(); }
    void advance(Cycles now) { dispatcher_.advance(now); }
    bool done() const { return dispatcher_.done(); }

    /// Makes the next dispatch of this cycle, if there is one, and gives its core.
    std::optional<std::uint32_t> dispatch();
    void complete(std::uint32_t core);

    /// By core.
    const std::vector<Job>& jobs() const { return jobs_; }
    std::uint32_t busy_cores() const { return busy_cores_; }
    /// The last cycle in which a task began or ended.
    Cycles last_change() const { return last_change_; }
    /// Of all the jobs that a core has ended: their cycles on ideal memory, and those that they took.
    struct Totals {
        Cycles ideal = 0, taken = 0;
    };
    const Totals& totals(std::uint32_t core) const { return totals_[core]; }

    /// Cores that would each take `rounds` more jobs equal to their present one, in turn.
    struct Rotation {
        std::vector<std::uint32_t> cores;
        std::uint64_t rounds = 0;
    };
    Rotation rotation() const;
    /// Lets `rounds` rounds of a rotation pass in `length` cycles, which is at least their ideal length. Each of
    /// its cores is then as far into a later job as it is now into its present one.
    void skip_rounds(const Rotation& rotation, std::uint64_t rounds, Cycles length);

    /// Once done.
    GraphTiming finish();

private:
    struct TaskState {
        bool begun = false;
        std::uint64_t ended = 0;  ///< instances
    };

    /// `times` jobs like the core's, from its dispatch until `end`.
    void account(std::uint32_t core, std::uint64_t times, Cycles end);

    const PricedGraph& plan_;
    const ActivityObserver* observer_;
    Cycles hold_;
    Dispatcher dispatcher_;
    std::vector<Job> jobs_;
    std::vector<Totals> totals_;
    std::vector<TaskState> tasks_;
    std::vector<Cycles> stalls_;  ///< by Topology::step_place
    std::uint32_t busy_cores_ = 0;
    Cycles last_change_ = 0;
};

/// Runs the scheduler and the cores together until at least `grants` more requests have been granted, or the graph
/// run ends. Gives the number granted.
std::uint64_t run_exactly(JobBoard& board, Cores& cores, std::uint64_t grants);

}  // namespace spansim
