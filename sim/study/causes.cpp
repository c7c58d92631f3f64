#include "sim/study/causes.hpp"

#include <algorithm>
#include <numeric>

#include "sim/study/blame.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

/// In the units of TimingCost.
constexpr double quick_cause_budget = 4e6, thorough_cause_budget = 4e7;
/// Where several causes are notable, timings decide which one is named, so the budget is at least this.
constexpr double contested_cause_budget = 1.6e7;
/// The share of the budget that may go to timing a cause that seems slight.
constexpr double slight_cause_budget_share = 0.1;

/// Whether a change of the machine removes the cause. The others are the program's own.
bool is_removable(const CauseCost& cost) { return cost.cause != Cause::too_few && cost.cause != Cause::imbalance; }

/// The machine without the cause, if that is removable.
Machine without_cause(Machine machine, const CauseCost& cost) {
    switch (cost.cause) {
        case Cause::too_few:
        case Cause::imbalance: break;
        case Cause::locks: machine.scheduler.free_locks = true; break;
        case Cause::policy: return with_setting(machine, cost.setting, cost.better_value);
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

/// First works out each cause's saving from the run and from timings on ideal memory, which cost little. Then
/// replaces those estimates by timings on the run's own memory, as far as the budget goes.
class CauseFinder {
public:
    CauseFinder(const Result& run, const JobTimer& timer, const TimingCost& cost, double budget)
        : run_(run),
          retimer_(run, timer, cost, budget),
          ideal_memory_(has_real_memory(run) ? retimer_.time(with_ideal_memory(run.machine)) : &run) {}

    std::vector<CauseCost> find() && {
        add_memory_cause(Cause::conflicts, run_.cycles.conflict());
        add_memory_cause(Cause::offchip, run_.cycles.offchip);
        if (ideal_memory_ != nullptr) add_scheduling_causes();
        time_removals();
        if (!causes_.empty()) blame_setting(causes_.front(), run_, retimer_);
        return std::move(causes_);
    }

private:
    bool is_slight(double saving) const { return saving < slight_share * static_cast<double>(run_.tp); }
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

    /// Adds a cause from `after`, the run on ideal memory without it.
    void add_from_ideal_memory(CauseCost cost, const Result* after) {
        if (after == nullptr) return;
        if (ideal_memory_ == &run_) {
            set_timed(cost, *after);
            return causes_.push_back(std::move(cost));
        }
        cost.step_savings =
            by_step([&](std::size_t step) { return share_of(*ideal_memory_, step) - share_of(*after, step); });
        add_estimate(std::move(cost), run_.cycles.scheduler + run_.cycles.idle());
    }

    /// The other policy or grain that does best on ideal memory, if any is notably better than the machine's.
    std::optional<CauseCost> better_policy() {
        const Result& base = *ideal_memory_;
        const double least_tp = std::max(fraction(base.work, base.machine.cores), static_cast<double>(base.span));
        if (is_slight(static_cast<double>(base.tp) - least_tp) || base.cycles.idle() == 0) return std::nullopt;

        const SchedulerSettings& scheduler = base.machine.scheduler;
        const bool is_static = scheduler.policy == Policy::static_blocks;
        std::vector<std::pair<std::string, std::string>> trials{{"scheduler.policy", "list"},
                                                                {"scheduler.policy", "critical-path"}};
        if (!is_static) trials.emplace_back("scheduler.grain", "1");
        std::optional<CauseCost> best;
        Cycles best_tp = base.tp;
        for (const auto& [key, value] : trials) {
            const Machine machine = with_ideal_memory(with_setting(base.machine, key, value));
            if (machine.scheduler == scheduler) continue;
            // A static policy is so often to blame that its first rival is timed at any cost.
            const Result* after =
                is_static && !best ? retimer_.time(machine) : retimer_.time_if_affordable(machine);
            if (after == nullptr || is_slight(static_cast<double>(best_tp) - static_cast<double>(after->tp)))
                continue;
            best = CauseCost{Cause::policy, 0, false, {}, key, value};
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
            add_from_ideal_memory(cost, retimer_.time(without_cause(base, cost)));
            best = without_cause(best, cost);
        }
        // The cores that stay idle on the best of machines are idle by the program's own fault.
        const Result* ideal = removable.empty() ? ideal_memory_ : retimer_.time(best);
        if (ideal == nullptr) return;
        add_idle_cause(Cause::too_few, &CycleAccount::too_few, *ideal);
        add_idle_cause(Cause::imbalance, &CycleAccount::imbalance, *ideal);
    }

    /// Only the idle time on ideal memory counts as saved. Cores that are put to work compete for the same memory,
    /// so they may not shorten the wait for it at all.
    void add_idle_cause(Cause cause, Cycles CycleAccount::*part, const Result& ideal) {
        if (ideal.cycles.*part == 0) return;
        const auto saving = [&](std::size_t step) {
            return fraction(ideal.steps[step].cycles.*part, run_.machine.cores);
        };
        add_estimate({cause, 0, false, by_step(saving)}, run_.cycles.idle());
    }

    /// Times the run without each removable cause, the likeliest first. Even a cause that seems slight may cost
    /// much, as when it puts cores out of step that would share their reads.
    void time_removals() {
        std::ranges::stable_sort(causes_, std::greater{}, &CauseCost::saving);
        const auto competes = [&](const CauseCost& cost) { return is_removable(cost) && is_notable(cost, run_); };
        if (std::ranges::count_if(causes_, competes) > 1) retimer_.raise_budget_to(contested_cause_budget);
        for (CauseCost& cost : causes_) {
            if (cost.timed || !is_removable(cost)) continue;
            const double share = is_notable(cost, run_) ? 1 : slight_cause_budget_share;
            if (const Result* after = retimer_.time_if_affordable(without_cause(run_.machine, cost), share))
                set_timed(cost, *after);
        }
        std::erase_if(causes_, [](const CauseCost& cost) { return cost.saving == 0; });
        std::ranges::stable_sort(causes_, std::greater{}, &CauseCost::saving);
    }

    const Result& run_;
    Retimer retimer_;
    const Result* ideal_memory_;  ///< the run with no memory stalls; null if the job cannot do without banks
    std::vector<CauseCost> causes_;
};

}  // namespace

std::vector<CauseCost> find_causes(const Result& run, const JobTimer& timer, const TimingCost& cost,
                                   CauseEffort effort) {
    if (run.cycles.total() == run.cycles.busy()) return {};
    return CauseFinder(run, timer, cost, effort == CauseEffort::quick ? quick_cause_budget : thorough_cause_budget)
        .find();
}

}  // namespace spansim
