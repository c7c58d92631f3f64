#pragma once

#include "sim/result.hpp"

namespace spansim {

/// About how much host work it takes to time a recording once more, in units of one simulated access, of which a
/// host does some 100 million a second. Studies budget by this and not by the clock, so every host gives the same.
class TimingCost {
public:
    /// `run` is a result of this recording. The machines asked about may differ from its own in any setting.
    TimingCost(const Recording& recording, const Result& run);

    /// Of `Simulator::time`.
    double of(const Machine& machine) const;
    /// Of `Simulator::observe`, once for each distinct graph.
    double of_observing(const Machine& machine) const;

private:
    double memory_cost(const Machine& machine) const;

    std::uint64_t footprint_;
    double fixed_ = 0;  ///< of the tasks, edges, steps and kernels
    double ranges_ = 0, instances_ = 0, accesses_ = 0;
};

/// Whether the run went through banks or off-chip memory.
inline bool has_real_memory(const Result& run) {
    return run.uses_offchip || (run.machine.memory.banks != 0 && (run.footprint != 0 || run.cycles.memory != 0));
}

/// The machine with no banks, and room on chip for any job.
Machine with_ideal_memory(Machine machine);

}  // namespace spansim
