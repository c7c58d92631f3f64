#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "sim/schedule/ledger.hpp"
#include "sim/schedule/pinned_work.hpp"

namespace spansim {

/// Equal dispatches to consecutive cores: the kth core gets the instances from first_instance + k x instances.
struct Dispatch {
    TaskId task = 0;
    CoreRange cores;
    std::uint64_t first_instance = 0;
    std::uint64_t instances = 1;  ///< on each core
    std::size_t range = 0;        ///< holds the first instance; with several cores, it holds them all
    Cycles start = 0;             ///< when the hold ends
    /// Under Split::cyclic, the instances of other cores that lie between one chunk of this core's and its next.
    std::uint64_t skipped = 0;
};

/// The scheduler's rules: which instances go to which core, and when. It does not know how long they last. For
/// each cycle in which something happens, a driver calls `advance`, then `complete` for all that ends, then `next`
/// until it gives nothing. One dispatcher serves any number of graph runs, and may be copied in the middle of one.
class Dispatcher {
public:
    /// Whether the driver cares which core runs what. If not, cores are only counted wherever that changes no
    /// figure: in a graph without static tasks, and while a static task of equal instances has the machine to
    /// itself.
    enum class CoreNumbers : std::uint8_t { matter, do_not_matter };

    /// Begins a graph run at cycle 0. The graph must outlive the run.
    void start(const PricedGraph& graph, const SchedulerSettings& settings, std::uint64_t cores,
               CoreNumbers numbers = CoreNumbers::matter);

    /// Whether cores are now only counted, so that the `first` of a CoreRange means nothing.
    bool counts_cores() const { return counts_cores_; }
    std::uint32_t cores() const { return cores_; }
    const FreeCores& free_cores() const { return free_; }
    /// The dispatches that wait for any core to take them.
    std::uint64_t ready_dispatches() const { return ready_dispatches_; }

    Cycles now() const { return now_; }
    /// Moves on to a cycle that is not past `next_wakeup`.
    void advance(Cycles now);

    /// These cores have ended a dispatch each.
    void complete(TaskId task, CoreRange cores);

    /// The next dispatches of this cycle, to at most `most` cores.
    std::optional<Dispatch> next(std::uint64_t most = most_cores);

    /// The next cycle in which the scheduler can act although nothing has ended: a barrier passes, or the rate
    /// allows a dispatch that it has held back. It is `never` if there is none.
    Cycles next_wakeup() const { return std::min(next_release(), queued_cores() == 0 ? never : allowance_renews_); }
    /// The cycle in which the next barrier passes, or `never`.
    Cycles next_release() const { return barriers_.empty() ? never : barriers_.front().passes; }

    bool done() const { return active_tasks_ == 0 && barriers_.empty(); }
    /// Gives the timing of a run that is done. It is valid until the next `start`.
    const GraphTiming& finish() { return ledger_.finish(now_); }

    /// Equal dispatches that cores would get one after another, as they came free.
    struct Streak {
        Dispatch first;
        std::uint64_t dispatches = 0;
    };

    /// The streak that comes next, unless a task ends first.
    Streak upcoming() const { return ready_.empty() ? Streak{} : streak_of(graph_->ranked(ready_.first())); }
    /// As `upcoming`, but empty under a rate limit, where a core that comes free may have to wait.
    Streak streak() const { return settings_.rate.dispatches == 0 ? upcoming() : Streak{}; }
    /// Whether these cores would take part in the streak, having no pinned work that goes first.
    bool joins_streak(CoreRange cores) const { return !pinned_.outranks(cores, ready_.first()); }
    /// Counts some of the streak's dispatches as made and ended, on cores that are busy with its task.
    void skip(std::uint64_t dispatches);

    /// A stretch of time under a rate limit in which no task ends or becomes ready, and no barrier passes.
    struct Stretch {
        Cycles cycles = 0;
        /// Of the streak. If there are any, one was also made in the present cycle, and one is in the last.
        std::uint64_t dispatches = 0;
        std::uint64_t newly_busy = 0;  ///< those of them that are not counted as ended; needs `counts_cores`
        Cycles free = 0;               ///< core-cycles in which a core ran nothing
        Cycles idle = 0;               ///< those of them in which no dispatch was left for the core to wait for
    };

    /// Moves the clock past a stretch.
    void skip_cycles(const Stretch& stretch);

private:
    struct TaskState {
        std::uint64_t next_instance = 0;
        std::uint64_t unfinished = 0;  ///< dispatches
    };

    /// A task that has ended, whose successors do not know it yet.
    struct Barrier {
        Cycles passes = 0;
        TaskId task = 0;
    };

    std::uint64_t grain(TaskId task) const;
    std::uint64_t guided_grain(TaskId task, std::uint64_t left) const;
    std::uint64_t dispatches_of(TaskId task) const;
    std::uint64_t queued_cores() const;
    void pass(Cycles cycles, Cycles free, Cycles idle);

    void release_if_due(TaskId task);
    void release_successors(TaskId task);
    void admit_released();
    void pin_shares();
    Streak streak_of(TaskId task) const;
    void consume(const Dispatch& dispatch, std::uint64_t dispatches);
    Dispatch dispatch_to_lowest_core(std::uint64_t most);
    Dispatch dispatch_shared(std::uint64_t most);
    Dispatch dispatch_pinned(std::uint32_t core);

    const PricedGraph* graph_ = nullptr;
    const Topology* topology_ = nullptr;
    SchedulerSettings settings_;
    std::uint32_t cores_ = 0;          ///< those that take part
    std::uint64_t outside_cores_ = 0;  ///< the machine's others
    CoreNumbers numbers_ = CoreNumbers::matter;
    bool counts_cores_ = false;

    Cycles now_ = 0;
    std::uint64_t allowance_ = 0;  ///< dispatches that the rate still allows in this cycle
    Cycles allowance_renews_ = 0;

    std::vector<TaskState> tasks_;
    std::vector<std::uint32_t> waiting_for_;  ///< by task, the predecessors that have not ended
    /// A stack of the tasks whose predecessors have all ended, but which are not yet queued. It has room for all.
    std::vector<TaskId> released_;
    std::size_t released_count_ = 0;
    std::deque<Barrier> barriers_;  ///< the earliest first
    std::vector<TaskId> unpinned_;  ///< static tasks that became ready in this cycle
    IndexSet ready_;                ///< ranks of the tasks that have a dispatch for any core
    std::uint64_t ready_dispatches_ = 0;
    std::uint64_t active_tasks_ = 0, active_instances_ = 0;  ///< of tasks that are ready and have not ended

    FreeCores free_;
    PinnedWork pinned_;
    std::uint64_t pinned_shares_ = 0;  ///< so far in this run
    Ledger ledger_;
};

}  // namespace spansim
