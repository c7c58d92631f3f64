#include "sim/study/timing_cost.hpp"

#include <algorithm>

#include "sim/study/tasks.hpp"

namespace spansim {
namespace {

// Host work for each, as a multiple of that for an access.
constexpr double task_cost = 10, edge_cost = 1, dispatch_cost = 5, activity_cost = 50, step_cost = 20,
                 kernel_cost = 2000;

}  // namespace

TimingCost::TimingCost(const Recording& recording, const Result& run) : footprint_(run.footprint) {
    fixed_ = 1 + step_cost * static_cast<double>(recording.steps.size()) +
             kernel_cost * static_cast<double>(recording.kernels.size());
    // A job that sends its own requests, with no graph, has them only in its result.
    if (recording.graphs.empty()) accesses_ = static_cast<double>(run.ops[Op::load] + run.ops[Op::store]);
    for (const GraphRecord& graph : recording.graphs) {
        fixed_ += task_cost * graph.size() + edge_cost * static_cast<double>(edge_count(graph));
        for (TaskId task = 0; task < graph.size(); ++task)
            for (const InstanceRange& range : graph.ranges(task)) {
                const Profile& profile = recording.profiles[range.profile];
                const auto count = static_cast<double>(range.count);
                ranges_ += 1;
                instances_ += count;
                // Nothing is skipped in a graph that has locks or is a tree.
                if (graph.team) fixed_ += dispatch_cost * count;
                if (profile.kernel != no_id)
                    accesses_ += count * static_cast<double>(profile.ops[Op::load] + profile.ops[Op::store]);
            }
    }
}

double TimingCost::memory_cost(const Machine& machine) const {
    const MemorySettings& memory = machine.memory;
    const bool spills = memory.size != 0 && footprint_ > memory.size;
    return memory.banks != 0 || spills ? accesses_ : 0;
}

/// On ideal memory, equal instances go in bulk.
double TimingCost::of(const Machine& machine) const {
    return fixed_ + dispatch_cost * ranges_ + memory_cost(machine);
}

/// Real memory reports each instance, and a rate limit each core.
double TimingCost::of_observing(const Machine& machine) const {
    double activities = 0;
    if (memory_cost(machine) != 0)
        activities = instances_;
    else if (machine.scheduler.rate.dispatches != 0)
        activities = std::min(instances_, static_cast<double>(machine.cores) * ranges_);
    return of(machine) + activity_cost * activities;
}

Machine with_ideal_memory(Machine machine) {
    machine.memory.banks = 0;
    machine.memory.banks_per_core = 0;
    machine.memory.size = 0;
    return machine;
}

}  // namespace spansim
