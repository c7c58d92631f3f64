#pragma once

#include <unordered_map>

#include "sim/schedule/tree_dispatcher.hpp"

namespace spansim {

/// Times the graphs that have a PricedTeam: those with locks, a cyclic split or a task tree. It follows each core
/// from one lock to the next. A core that waits for a lock keeps its dispatch, and a lock goes to the core that
/// asked first, or to the lowest of those that asked together.
class TeamEngine {
public:
    /// The result is valid until the next call. Throws ProgramFault if cores wait for one another's locks.
    const GraphTiming& run(const PricedGraph& graph, const SchedulerSettings& settings, std::uint64_t cores,
                           const ActivityObserver* observer);

private:
    /// A core's place in its dispatch.
    struct Core {
        Dispatch dispatch;
        Cycles dispatched = 0;
        std::uint64_t instance = 0, left = 0;  ///< `left` includes the present instance
        std::size_t range = 0, step = 0;
        Cycles done = 0;  ///< of the present instance
        Cycles asked = 0;
        std::uint32_t next_waiter = no_id;
    };

    struct Lock {
        Cycles free_from = 0;
        bool is_held = false;  ///< until a cycle that is not yet known
        std::uint32_t first_waiter = no_id, last_waiter = no_id;
    };

    /// The instance of a task whose turn it is, and the cores that wait for theirs.
    struct Turn {
        std::uint64_t instance = 0;
        std::unordered_map<std::uint64_t, std::uint32_t> waiters;
    };

    /// A cycle and then a core.
    using Event = __uint128_t;

    template <class Scheduler>
    void drive(Scheduler& scheduler);
    void push(Cycles cycle, std::uint32_t core);
    std::uint32_t pop();
    Cycles next_event() const { return events_.empty() ? never : static_cast<Cycles>(events_.front() >> 64); }

    void start(const Dispatch& dispatch, Cycles now);
    Cycles length_of(const Dispatch& dispatch) const;
    void next_instance(Core& core) const;
    /// Runs a core from `now` up to its next lock step or its end, and makes that its next event.
    void run_on(std::uint32_t id, Cycles now);
    void take_step(std::uint32_t id, Cycles now);
    void grant(Lock& lock, std::uint32_t id, Cycles now);
    void go_past_wait(Core& core, Cycles now);
    Turn& turn_of(TaskId task);
    std::uint64_t first_with_turn(TaskId task, std::uint64_t from) const;
    const PricedTeam::Step& step_of(const Core& core) const { return team_->range(core.range).steps[core.step]; }

    Dispatcher dispatcher_;
    TreeDispatcher tree_dispatcher_;
    const PricedGraph* graph_ = nullptr;
    const PricedTeam* team_ = nullptr;
    const ActivityObserver* observer_ = nullptr;
    bool has_locks_ = false;

    std::vector<Core> cores_;
    std::vector<Event> events_;  ///< a heap, the earliest first
    std::vector<Lock> locks_;
    std::unordered_map<TaskId, Turn> turns_;
    GraphTiming waits_, timing_;
};

}  // namespace spansim
