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
    std::vector<StepTiming> steps;  ///< by Topology::step_place
};

/// Gives each core-cycle in which no instance runs to a step. A wait for the scheduler goes to the task that is
/// dispatched next. Idle cycles go to the task that ends next, or the first declared of those that end together.
class Ledger {
public:
    void start(const Topology& topology) {
        topology_ = &topology;
        timing_.steps.assign(topology.steps().size(), {});
        too_few_ = imbalance_ = queued_ = 0;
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
    StepTiming& step_of(TaskId task) { return timing_.steps[topology_->step_place(task)]; }

    void settle_idle() {
        if (ended_ == no_id) return;
        CycleAccount& cycles = step_of(ended_).cycles;
        cycles.too_few += too_few_;
        cycles.imbalance += imbalance_;
        too_few_ = imbalance_ = 0;
        last_ended_ = std::exchange(ended_, no_id);
    }

    const Topology* topology_ = nullptr;
    GraphTiming timing_;
    Cycles too_few_ = 0, imbalance_ = 0, queued_ = 0;  ///< not yet given to a step
    Cycles queued_since_ = never;
    TaskId ended_ = no_id;  ///< in the present cycle
    TaskId last_ended_ = no_id;
};

}  // namespace spansim
