#pragma once

#include "sim/engine/job_table.hpp"

namespace spansim {

/// Sums over runs of graphs.
struct RunTotals {
    struct StepTotals {
        Cycles tp = 0;
        CycleAccount cycles;  ///< without the busy ones
        OffchipTraffic offchip;
    };

    explicit RunTotals(std::size_t step_count) : steps(step_count) {}

    void add(const Topology& topology, const GraphTiming& timing, std::uint64_t times) {
        const auto add_times = [&](std::uint64_t& sum, std::uint64_t amount) {
            sum = checked_add(sum, checked_multiply(amount, times));
        };
        add_times(tp, timing.length);
        for (std::size_t place = 0; place < timing.steps.size(); ++place) {
            const StepTiming& run = timing.steps[place];
            StepTotals& step = steps[topology.steps()[place]];
            add_times(step.tp, run.length());
            step.cycles.add(run.cycles, times);
            add_times(step.offchip.misses, run.offchip.misses);
            add_times(step.offchip.bytes, run.offchip.bytes);
        }
        lock_waits.resize(std::max(lock_waits.size(), timing.lock_waits.size()));
        for (std::size_t lock = 0; lock < timing.lock_waits.size(); ++lock)
            add_times(lock_waits[lock], timing.lock_waits[lock]);
    }

    void add(const Topology& topology, const GraphOutcome& outcome, std::uint64_t times) {
        add(topology, outcome.timing, times);
        counts.add(outcome.counts, {}, times);
        estimated = estimated || outcome.estimated;
        error += outcome.error * static_cast<double>(times);
    }

    Cycles tp = 0;
    std::vector<StepTotals> steps;   ///< by StepId
    std::vector<Cycles> lock_waits;  ///< as in GraphTiming
    MemoryCounts counts;
    bool estimated = false;
    double error = 0;  ///< the cycles by which an estimated `tp` may be off
};

}  // namespace spansim
