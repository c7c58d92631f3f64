#include "sim/study/causes.hpp"

#include <algorithm>
#include <cmath>
#include <list>
#include <numeric>

#include "sim/settings.hpp"
#include "sim/study/figures.hpp"
#include "sim/study/timing_cost.hpp"

namespace spansim {
namespace {

/// In the units of TimingCost.
constexpr double quick_cause_budget = 4e6, thorough_cause_budget = 4e7;

/// A cause is not worth more timings if it saves less than this share of TP, or of another cause's saving.
constexpr double least_share_of_tp = 0.01, least_share_of_rival = 0.3;

struct SettingTrial {
    std::string key, value;
};

Machine with_setting(Machine machine, const SettingTrial& trial) {
    setting(trial.key).set(machine, trial.value);
    return machine;
}

/// The machine without the cause. Some causes are the program's own, and leave it as it is.
Machine without_cause(Machine machine, const CauseCost& cost) {
    switch (cost.cause) {
        case Cause::too_few:
        case Cause::imbalance: break;
        case Cause::locks: machine.scheduler.free_locks = true; break;
        case Cause::policy: return with_setting(machine, {cost.setting, cost.better_value});
        case Cause::scheduler:
            machine.scheduler.latency = machine.scheduler.barrier = 0;
            machine.scheduler.rate = {};
            break;
        case Cause::conflicts:
            machine.memory.banks = 0;
            machine.memory.banks_per_core = 0;
            break;
        case Cause::offchip: machine.memory.size = 0; break;
    }
    return machine;
}

class CauseFinder {
public:
    CauseFinder(const Result& run, const Recording& recording, const JobTimer& timer, CauseEffort effort)
        : run_(run),
          timer_(timer),
          cost_(recording, run),
          budget_(effort == CauseEffort::quick ? quick_cause_budget
                                               : std::max(thorough_cause_budget, cost_.of(run.machine))),
          ideal_memory_(has_real_memory(run) ? time(with_ideal_memory(run.machine)) : &run) {}

    std::vector<CauseCost> find() && {
        add_memory_cause(Cause::conflicts, run_.cycles.conflict());
        add_memory_cause(Cause::offchip, run_.cycles.offchip);
        if (ideal_memory_ != nullptr) add_scheduling_causes();
        time_contenders();
        if (!causes_.empty()) blame_setting(causes_.front());
        return std::move(causes_);
    }

private:
    /// Null if the machine cannot time the job. No machine is timed twice.
    const Result* time(const Machine& machine) {
        const auto is_same = [&](const Result& result) {
            return result.machine.scheduler == machine.scheduler && result.machine.memory == machine.memory &&
                   result.machine.offchip == machine.offchip;
        };
        if (is_same(run_)) return &run_;
        if (const auto found = std::ranges::find_if(timings_, is_same); found != timings_.end()) return &*found;
        try {
            return &timings_.emplace_back(timer_(resolved(machine)));
        } catch (const InputError&) {
            return nullptr;
        }
    }

    const Result* time_if_affordable(const Machine& machine) {
        if (cost_.of(machine) > budget_) return nullptr;
        budget_ -= cost_.of(machine);
        return time(machine);
    }

    bool is_slight(double saving) const { return saving < least_share_of_tp * static_cast<double>(run_.tp); }
    double share_of(const Result& result, std::size_t step) const {
        return tp_share(result.steps[step], run_.machine.cores);
    }

    template <class Saving>
    std::vector<double> by_step(const Saving& saving) const {
        std::vector<double> savings(run_.steps.size());
        for (std::size_t step = 0; step < savings.size(); ++step) savings[step] = saving(step);
        return savings;
    }

    /// Records that `after` is the run without the cause.
    void set_timed(CauseCost& cost, const Result& after) const {
        cost.saving = run_.tp - std::min(run_.tp, after.tp);
        cost.timed = true;
        cost.step_savings = by_step([&](std::size_t step) { return share_of(run_, step) - share_of(after, step); });
        cost.better_tp = after.tp;
    }

    /// Adds a cause whose savings are worked out. No step can beat the off-chip channel or the banks while those
    /// stay, and the whole saving is at most `most_core_cycles` over the cores.
    void add_estimate(CauseCost cost, Cycles most_core_cycles) {
        const MemorySettings& memory = run_.machine.memory;
        for (std::size_t index = 0; index < run_.steps.size() && has_real_memory(run_); ++index) {
            const StepResult& step = run_.steps[index];
            const std::uint64_t grants = step.ops[Op::store] + (memory.multicast ? 0 : step.ops[Op::load]);
            const double least = std::max(cost.cause == Cause::offchip ? 0 : channel_cycles(step, run_.machine),
                                          cost.cause == Cause::conflicts ? 0 : fraction(grants, memory.banks));
            if (least > 0)
                cost.step_savings[index] =
                    std::min(cost.step_savings[index], std::max(0.0, share_of(run_, index) - least));
        }
        const double most = fraction(most_core_cycles, run_.machine.cores);
        const double sum = std::accumulate(cost.step_savings.begin(), cost.step_savings.end(), 0.0);
        if (sum > most)
            for (double& saving : cost.step_savings) saving *= most / sum;
        const double saving = run_.steps.empty() ? most : std::clamp(sum, 0.0, most);
        cost.saving = std::min(run_.tp - 1, static_cast<Cycles>(std::min(saving, 0x1p63)));
        causes_.push_back(std::move(cost));
    }

    /// Where both kinds of stall occur, each is given its part of what ideal memory saves.
    void add_memory_cause(Cause cause, Cycles stalls) {
        if (stalls == 0) return;
        CauseCost cost{cause, 0, false, {}};
        const bool is_only_kind = cause == Cause::offchip ? run_.machine.memory.banks == 0 : !run_.uses_offchip;
        if (is_only_kind && ideal_memory_ != nullptr) {
            set_timed(cost, *ideal_memory_);
            return causes_.push_back(std::move(cost));
        }
        cost.step_savings = by_step([&](std::size_t step) {
            const CycleAccount& cycles = run_.steps[step].cycles;
            const Cycles own = cause == Cause::offchip ? cycles.offchip : cycles.conflict();
            if (ideal_memory_ == nullptr) return fraction(own, run_.machine.cores);
            return (share_of(run_, step) - share_of(*ideal_memory_, step)) * fraction(own, cycles.memory);
        });
        add_estimate(std::move(cost), run_.steps.empty() ? stalls : run_.cycles.total() - run_.cycles.busy());
    }

    /// By how much the wait for off-chip memory lengthens a step's instances, and with them any wait for those to
    /// end. Conflicts do not count, since they grow when idle cores are put to work.
    double stretch(std::size_t step) const {
        const CycleAccount& cycles = run_.steps[step].cycles;
        return 1 + fraction(cycles.offchip, cycles.busy());
    }

    /// Adds a cause from `after`, the run on ideal memory without it.
    void add_from_ideal_memory(CauseCost cost, const Result* after) {
        if (after == nullptr) return;
        if (ideal_memory_ == &run_) {
            set_timed(cost, *after);
            return causes_.push_back(std::move(cost));
        }
        cost.step_savings = by_step([&](std::size_t step) {
            return (share_of(*ideal_memory_, step) - share_of(*after, step)) *
                   (cost.cause == Cause::scheduler ? 1 : stretch(step));
        });
        add_estimate(std::move(cost), run_.cycles.scheduler + run_.cycles.idle());
    }

    /// The other policy or grain that does best on ideal memory, if any is notably better than the machine's.
    std::optional<CauseCost> better_policy() {
        const Result& base = *ideal_memory_;
        const double least_tp = std::max(fraction(base.work, base.machine.cores), static_cast<double>(base.span));
        if (is_slight(static_cast<double>(base.tp) - least_tp) || base.cycles.idle() == 0) return std::nullopt;

        const SchedulerSettings& scheduler = base.machine.scheduler;
        const bool is_static = scheduler.policy == Policy::static_blocks;
        std::vector<SettingTrial> trials{{"scheduler.policy", "list"}, {"scheduler.policy", "critical-path"}};
        if (!is_static) trials.push_back({"scheduler.grain", "1"});
        std::optional<CauseCost> best;
        Cycles best_tp = base.tp;
        for (const SettingTrial& trial : trials) {
            const Machine machine = with_ideal_memory(with_setting(base.machine, trial));
            if (machine.scheduler == scheduler) continue;
            const Result* after = is_static && !best ? time(machine) : time_if_affordable(machine);
            if (after == nullptr || is_slight(static_cast<double>(best_tp) - static_cast<double>(after->tp)))
                continue;
            best = CauseCost{Cause::policy, 0, false, {}, trial.key, trial.value};
            best_tp = after->tp;
        }
        return best;
    }

    void add_scheduling_causes() {
        const Machine base = with_ideal_memory(run_.machine);
        std::vector<CauseCost> removable;
        if (const CauseCost cost{Cause::scheduler, 0, false, {}};
            without_cause(base, cost).scheduler != base.scheduler)
            removable.push_back(cost);
        if (run_.cycles.locks != 0) removable.push_back({Cause::locks, 0, false, {}});
        if (const auto policy = better_policy()) removable.push_back(*policy);

        Machine best = base;
        for (const CauseCost& cost : removable) {
            add_from_ideal_memory(cost, time(without_cause(base, cost)));
            best = without_cause(best, cost);
        }
        // The cores that stay idle on the best of machines are idle by the program's own fault.
        const Result* ideal = removable.empty() ? ideal_memory_ : time(best);
        if (ideal == nullptr) return;
        add_idle_cause(Cause::too_few, &CycleAccount::too_few, *ideal);
        add_idle_cause(Cause::imbalance, &CycleAccount::imbalance, *ideal);
    }

    void add_idle_cause(Cause cause, Cycles CycleAccount::*part, const Result& ideal) {
        if (ideal.cycles.*part == 0) return;
        const auto saving = [&](std::size_t step) {
            return fraction(ideal.steps[step].cycles.*part, run_.machine.cores) * stretch(step);
        };
        add_estimate({cause, 0, false, by_step(saving)}, run_.cycles.idle());
    }

    /// Replaces the estimates of the causes that may be the greatest by timings, as far as the budget goes.
    void time_contenders() {
        std::ranges::stable_sort(causes_, std::greater{}, &CauseCost::saving);
        double greatest = 0;
        for (CauseCost& cost : causes_) {
            const auto saving = static_cast<double>(cost.saving);
            const bool has_setting = cost.cause != Cause::too_few && cost.cause != Cause::imbalance;
            if (has_setting && !cost.timed && !is_slight(saving) && saving >= least_share_of_rival * greatest)
                if (const Result* after = time_if_affordable(without_cause(run_.machine, cost)))
                    set_timed(cost, *after);
            greatest = std::max(greatest, static_cast<double>(cost.saving));
        }
        std::erase_if(causes_, [](const CauseCost& cost) { return cost.saving == 0; });
        std::ranges::stable_sort(causes_, std::greater{}, &CauseCost::saving);
    }

    void blame_setting(CauseCost& cost) {
        if (cost.cause == Cause::scheduler) cost.setting = costliest_scheduler_setting();
        if (cost.cause == Cause::offchip)
            cost.setting = bandwidth_matters_more(cost) ? "offchip.bandwidth" : "offchip.latency";
        if (cost.cause == Cause::conflicts) find_cure_for_conflicts(cost);
    }

    std::string costliest_scheduler_setting() {
        const Machine base = with_ideal_memory(run_.machine);
        std::string costliest;
        Cycles least_tp = std::numeric_limits<Cycles>::max();
        for (const char* key : {"scheduler.latency", "scheduler.rate", "scheduler.barrier"}) {
            const Machine machine = with_setting(base, {key, "0"});
            const Result* after = machine.scheduler != base.scheduler ? time(machine) : nullptr;
            if (after == nullptr || after->tp >= least_tp) continue;
            costliest = key;
            least_tp = after->tp;
        }
        return costliest;
    }

    bool bandwidth_matters_more(const CauseCost& cost) {
        Machine wide = run_.machine, near = run_.machine;
        wide.offchip.bandwidth = std::max(wide.offchip.bandwidth, 1024 * static_cast<double>(wide.memory.line));
        near.offchip.latency = 0;
        if (2 * cost_.of(wide) <= budget_) {
            const Result *with_bandwidth = time_if_affordable(wide), *without_latency = time_if_affordable(near);
            if (with_bandwidth != nullptr && without_latency != nullptr)
                return with_bandwidth->tp < without_latency->tp;
        }
        double lead = 0;
        for (std::size_t step = 0; step < run_.steps.size(); ++step)
            lead += cost.step_savings[step] * (is_bandwidth_bound(run_.steps[step], run_.machine) ? 1 : -1);
        return lead > 0;
    }

    /// The first change, cheapest to build first, that removes three quarters of what conflicts cost.
    void find_cure_for_conflicts(CauseCost& cost) {
        if (is_slight(static_cast<double>(cost.saving))) return;
        const MemorySettings& memory = run_.machine.memory;
        std::vector<SettingTrial> trials;
        if (run_.footprint != 0)
            trials.push_back({"memory.padding", std::to_string(memory.padding == 0 ? memory.interleave : 0)});
        if (!memory.multicast) trials.push_back({"memory.multicast", "true"});
        if (memory.network != Network::crossbar) trials.push_back({"memory.network", "crossbar"});
        for (const SettingTrial& trial : trials) {
            const Result* after = time_if_affordable(with_setting(run_.machine, trial));
            if (after == nullptr || after->tp > run_.tp - (cost.saving - cost.saving / 4)) continue;
            cost.setting = trial.key;
            cost.better_value = trial.value;
            cost.better_tp = after->tp;
            return;
        }
    }

    const Result& run_;
    const JobTimer& timer_;
    TimingCost cost_;
    double budget_;
    std::list<Result> timings_;
    const Result* ideal_memory_;  ///< the run with no memory stalls; null if the job cannot do without
    std::vector<CauseCost> causes_;
};

}  // namespace

std::vector<CauseCost> find_causes(const Result& run, const Recording& recording, const JobTimer& time,
                                   CauseEffort effort) {
    if (run.cycles.total() == run.cycles.busy()) return {};
    return CauseFinder(run, recording, time, effort).find();
}

bool is_bandwidth_bound(const StepResult& step, const Machine& machine) {
    constexpr double saturated = 0.85;
    const double transfer = static_cast<double>(machine.memory.line) / machine.offchip.bandwidth;
    return transfer > static_cast<double>(machine.offchip.latency) ||
           channel_cycles(step, machine) >= saturated * tp_share(step, machine.cores);
}

}  // namespace spansim
