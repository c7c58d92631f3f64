#include "sim/study/blame.hpp"

#include <algorithm>
#include <limits>

#include "sim/study/causes.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

/// Of the scheduler's three costs, the one whose removal gains most on ideal memory.
std::string costliest_scheduler_setting(const Result& run, Retimer& retimer) {
    const Machine base = with_ideal_memory(run.machine);
    std::string costliest;
    Cycles least_tp = std::numeric_limits<Cycles>::max();
    for (const char* key : {"scheduler.latency", "scheduler.rate", "scheduler.barrier"}) {
        const Machine machine = with_setting(base, key, "0");
        const Result* after = machine.scheduler != base.scheduler ? retimer.time(machine) : nullptr;
        if (after == nullptr || after->tp >= least_tp) continue;
        costliest = key;
        least_tp = after->tp;
    }
    return costliest;
}

/// Whether a channel of all but unlimited bandwidth gains more than one of no latency. If that is not worth two
/// timings, each step votes with what off-chip memory costs it.
bool bandwidth_matters_more(const CauseCost& cost, const Result& run, Retimer& retimer) {
    constexpr double lines_a_cycle = 1024;
    Machine wide = run.machine, near = run.machine;
    wide.offchip.bandwidth =
        std::max(wide.offchip.bandwidth, lines_a_cycle * static_cast<double>(wide.memory.line));
    near.offchip.latency = 0;
    const Result* with_bandwidth = is_notable(cost, run) ? retimer.time_if_affordable(wide, 0.5) : nullptr;
    const Result* without_latency = with_bandwidth != nullptr ? retimer.time_if_affordable(near) : nullptr;
    if (without_latency != nullptr) return with_bandwidth->tp < without_latency->tp;
    double lead = 0;
    for (std::size_t step = 0; step < run.steps.size(); ++step)
        lead += cost.step_savings[step] * (is_bandwidth_bound(run.steps[step], run.machine) ? 1 : -1);
    return lead > 0;
}

/// Takes the first change, cheapest to build first, that removes three quarters of what conflicts cost.
void find_cure_for_conflicts(CauseCost& cost, const Result& run, Retimer& retimer) {
    if (!is_notable(cost, run)) return;
    const MemorySettings& memory = run.machine.memory;
    std::vector<std::pair<std::string, std::string>> trials;
    if (run.footprint != 0)
        trials.emplace_back("memory.padding", std::to_string(memory.padding == 0 ? memory.interleave : 0));
    if (!memory.multicast) trials.emplace_back("memory.multicast", "true");
    if (memory.network != Network::crossbar) trials.emplace_back("memory.network", "crossbar");
    for (const auto& [key, value] : trials) {
        const Result* after = retimer.time_if_affordable(with_setting(run.machine, key, value));
        if (after == nullptr || after->tp > run.tp - (cost.saving - cost.saving / 4)) continue;
        cost.setting = key;
        cost.better_value = value;
        cost.better_tp = after->tp;
        return;
    }
}

}  // namespace

void blame_setting(CauseCost& cost, const Result& run, Retimer& retimer) {
    if (cost.cause == Cause::scheduler) cost.setting = costliest_scheduler_setting(run, retimer);
    if (cost.cause == Cause::offchip)
        cost.setting = bandwidth_matters_more(cost, run, retimer) ? "offchip.bandwidth" : "offchip.latency";
    if (cost.cause == Cause::conflicts) find_cure_for_conflicts(cost, run, retimer);
}

bool is_bandwidth_bound(const StepResult& step, const Machine& machine) {
    // Misses come in bursts, so they queue long before the channel is always busy.
    constexpr double queueing_load = 0.6;
    const double transfer = static_cast<double>(machine.memory.line) / machine.offchip.bandwidth;
    return transfer > static_cast<double>(machine.offchip.latency) ||
           channel_cycles(step, machine) >= queueing_load * tp_share(step, machine.cores);
}

}  // namespace spansim
