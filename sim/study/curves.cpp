#include "sim/study/curves.hpp"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cmath>

#include "sim/settings.hpp"
#include "sim/simulator.hpp"
#include "sim/study/timing_cost.hpp"

namespace spansim {
namespace {

/// TP on each machine; none where the machine is impossible, or its counts overflow.
std::vector<std::optional<Cycles>> time_in_parallel(const Recording& recording, std::span<const Machine> machines) {
    std::vector<std::optional<Cycles>> tps(machines.size());
    tbb::enumerable_thread_specific<Simulator> simulators([&] { return Simulator(recording, Engine::fast); });
    tbb::parallel_for(std::size_t{0}, machines.size(), [&](std::size_t i) {
        // A thread that waits inside a simulator must not start another timing on the same one.
        tbb::this_task_arena::isolate([&] {
            try {
                tps[i] = simulators.local().time(resolved(machines[i])).tp;
            } catch (const InputError&) {
                tps[i].reset();
            }
        });
    });
    return tps;
}

Machine with_cores(Machine machine, std::uint64_t cores) {
    machine.cores = cores;
    return machine;
}

/// Powers of two, to well past the point where the span sets TP. Only every `stride`th is taken.
std::vector<std::uint64_t> core_counts(const Result& run, int stride) {
    const std::uint64_t parallelism = std::min(most_cores, run.work / std::max<Cycles>(1, run.span));
    const std::uint64_t last = std::min(most_cores, std::max(2 * run.machine.cores, 32 * parallelism + 4));
    std::vector<std::uint64_t> counts;
    for (std::uint64_t cores = 1; cores <= last; cores <<= stride)
        if (cores != run.machine.cores) counts.push_back(cores);
    return counts;
}

}  // namespace

Scaling scaling_of(const Recording& recording, const Result& run, double effort) {
    if (recording.cores != 0) return {};
    const TimingCost cost(recording, run);
    const Machine ideal = with_ideal_memory(run.machine);
    const auto powers = static_cast<double>(core_counts(run, 1).size());
    const double stride = std::ceil(powers * cost.of(ideal) / effort);
    Scaling scaling{{}, {}, stride > 1};
    std::vector<Machine> machines;
    if (has_real_memory(run)) machines.push_back(ideal);
    if (stride <= powers)
        for (const std::uint64_t cores : core_counts(run, static_cast<int>(stride)))
            machines.push_back(with_cores(ideal, cores));
    const std::size_t ideal_count = machines.size();
    const std::uint64_t cores = run.machine.cores;
    if (has_real_memory(run) && cost.of(run.machine) <= effort)
        for (const std::uint64_t near : {cores / 16, cores / 4, cores / 2, 2 * cores})
            if (near != 0 && near <= most_cores) machines.push_back(with_cores(run.machine, near));

    (has_real_memory(run) ? scaling.real_memory : scaling.ideal_memory).push_back({cores, run.tp});
    const auto tps = time_in_parallel(recording, machines);
    for (std::size_t i = 0; i < machines.size(); ++i)
        if (tps[i])
            (i < ideal_count ? scaling.ideal_memory : scaling.real_memory).push_back({machines[i].cores, *tps[i]});
    std::ranges::sort(scaling.ideal_memory, {}, &ScalingPoint::cores);
    std::ranges::sort(scaling.real_memory, {}, &ScalingPoint::cores);
    return scaling;
}

Sensitivity sensitivity_of(const Recording& recording, const Result& run, double effort) {
    const Machine base = with_ideal_memory(run.machine);
    std::vector<std::string> keys;
    std::vector<Machine> machines;
    for (const OpInfo& entry : op_table) {
        if (run.ops[entry.op] == 0) continue;
        keys.push_back("latency." + std::string(entry.name));
        CoreSettings& core = machines.emplace_back(base).core;
        Cycles& latency = core.latency[entry.op];
        // A value that followed this latency, as a divider's interval does by default, goes on doing so.
        if (latency > 1 && core.interval[entry.op] == latency) ++core.interval[entry.op];
        if (entry.op == Op::branch && core.branch_not_taken == latency) ++core.branch_not_taken;
        ++latency;
    }
    keys.emplace_back("scheduler.latency");
    ++machines.emplace_back(base).scheduler.latency;
    if (static_cast<double>(machines.size()) * TimingCost(recording, run).of(base) > effort) return {};

    if (has_real_memory(run)) machines.push_back(base);
    const auto tps = time_in_parallel(recording, machines);
    Sensitivity found{has_real_memory(run) ? tps.back().value_or(0) : run.tp, {}};
    for (std::size_t i = 0; i < keys.size(); ++i)
        if (tps[i]) found.tp_by_key.emplace_back(keys[i], *tps[i]);
    return found;
}

}  // namespace spansim
