#pragma once

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "sim/result.hpp"
#include "sim/schedule/priced_graph.hpp"

namespace spansim {

inline constexpr Cycles never = std::numeric_limits<Cycles>::max();

struct StepTiming {
    Cycles first_start = never;
    Cycles last_end = 0;
    /// The ledger counts the scheduler's and the idle cycles, and an engine adds memory's. Busy cycles are left at
    /// 0, because they follow from the prices.
    CycleAccount cycles;
    OffchipTraffic offchip;

    Cycles length() const { return first_start == never ? 0 : last_end - first_start; }
};

/// The timing of one run of a graph.
struct GraphTiming {
    Cycles length = 0;
    std::vector<StepTiming> steps;        ///< by Topology::step_place
    std::vector<Cycles> lock_waits = {};  ///< by place in Recording::lock_names, up to the last that has any

    void add_lock_wait(std::uint32_t name, Cycles cycles) {
        if (name >= lock_waits.size()) lock_waits.resize(name + 1);
        lock_waits[name] += cycles;
    }
};

/// Gives each core-cycle in which no instance runs to a step. A wait for the scheduler goes to the task that is
/// dispatched next. Idle cycles go to the task that ends next, or the first declared of those that end together.
class Ledger {
public:
    void start(const Topology& topology) {
        topology_ = &topology;
        timing_.steps.assign(topology.steps().size(), {});
        timing_.lock_waits.clear();
        too_few_ = imbalance_ = queued_ = outside_ = 0;
        handed_over_ = no_id;
        late_ = {};
        queued_since_ = never;
        ended_ = no_id;
    }

    /// Counts the core-cycles from `from` on in which cores waited for the scheduler or were idle.
    void pass(Cycles from, Cycles queued, Cycles too_few, Cycles imbalance) {
        settle_idle();
        queued_since_ = queued != 0 ? std::min(queued_since_, from) : never;
        queued_ += queued;
        too_few_ += too_few;
        imbalance_ += imbalance;
    }

    /// Counts core-cycles of the cores that take no part in the graph.
    void pass_outside(Cycles too_few) { outside_ += too_few; }

    /// A task that has ended in this cycle passes a lock on, so the idle cores of its team were waiting for that.
    void handed_over(std::uint32_t name) { handed_over_ = name; }

    /// A task's last share starts after all its others have ended. Of the imbalance that this causes, only `own` is
    /// the task's; the rest goes to the task that held the share up.
    void started_late(TaskId task, Cycles own) { late_ = {task, ended_, own}; }

    /// `held`: core-cycles for which the dispatches hold their cores before they start.
    void dispatched(TaskId task, Cycles now, Cycles held) {
        StepTiming& step = step_of(task);
        step.first_start = std::min({step.first_start, queued_since_, now});
        step.cycles.scheduler += queued_ + held;
        queued_ = 0;
        queued_since_ = never;
    }

    void ended(TaskId task, Cycles now) {
        step_of(task).last_end = now;
        ended_ = std::min(ended_, task);
    }

    const GraphTiming& finish(Cycles now) {
        settle_idle();
        if (queued_ != 0) step_of(last_ended_).cycles.scheduler += queued_;  // a barrier before empty tasks
        timing_.length = now;
        return timing_;
    }

private:
    struct LateShare {
        TaskId task = no_id, after = no_id;
        Cycles own = 0;
    };

    StepTiming& step_of(TaskId task) { return timing_.steps[topology_->step_place(task)]; }

    void settle_idle() {
        const std::uint32_t lock = std::exchange(handed_over_, no_id);
        if (ended_ == no_id) return;
        CycleAccount& cycles = step_of(ended_).cycles;
        if (lock != no_id) {
            const Cycles waited = std::exchange(too_few_, 0) + std::exchange(imbalance_, 0);
            cycles.locks += waited;
            timing_.add_lock_wait(lock, waited);
        }
        if (ended_ == late_.task && late_.after != no_id && imbalance_ > late_.own)
            step_of(late_.after).cycles.imbalance += std::exchange(imbalance_, late_.own) - late_.own;
        cycles.too_few += too_few_ + std::exchange(outside_, 0);
        cycles.imbalance += imbalance_;
        too_few_ = imbalance_ = 0;
        last_ended_ = std::exchange(ended_, no_id);
    }

    const Topology* topology_ = nullptr;
    GraphTiming timing_;
    Cycles too_few_ = 0, imbalance_ = 0, queued_ = 0, outside_ = 0;  ///< not yet given to a step
    Cycles queued_since_ = never;
    TaskId ended_ = no_id;  ///< in the present cycle
    std::uint32_t handed_over_ = no_id;
    LateShare late_;
    TaskId last_ended_ = no_id;
};

}  // namespace spansim
