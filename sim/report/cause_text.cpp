#include "sim/report/cause_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/study/blame.hpp"
#include "sim/study/causes.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

struct CauseWords {
    std::string_view key, name, removal, advice;
};

/// In the order of `Cause`.
constexpr std::array cause_words{
    CauseWords{"too_few", "too few instances", "with work for every core",
               "Try splitting the work finer, or fewer cores."},
    CauseWords{"imbalance", "imbalance", "with the work spread evenly",
               "Try smaller instances, or a number of cores that shares them evenly."},
    CauseWords{"locks", "waiting for locks", "with no such waiting",
               "Try a reduction, or less work under the lock."},
    CauseWords{"policy", "the scheduler's policy", "", ""},
    CauseWords{"scheduler", "the scheduler", "with a free scheduler", "Try fewer and larger tasks."},
    CauseWords{"conflicts", "memory stalls from bank conflicts", "with no conflicts",
               "Try more banks, or another memory.padding or memory.interleave."},
    CauseWords{"offchip", "off-chip memory", "with everything on chip", ""}};

/// What replaces a cause's own words where one setting is to blame.
struct SettingWords {
    std::string_view key, name, advice;
};

constexpr std::string_view fewer_dispatches = "Try fewer dispatches: larger tasks, or a larger scheduler.grain.";
constexpr std::array setting_words{
    SettingWords{"scheduler.latency", "the scheduler's latency", fewer_dispatches},
    SettingWords{"scheduler.rate", "the scheduler's rate", fewer_dispatches},
    SettingWords{"scheduler.barrier", "the scheduler's barrier", "Try fewer and larger tasks."},
    SettingWords{"scheduler.grain", "the scheduler's grain", ""},
    SettingWords{"memory.padding", "memory stalls from array placement", ""},
    SettingWords{"memory.multicast", "memory stalls from reads of one word", ""},
    SettingWords{"memory.network", "memory stalls from network conflicts", ""},
    SettingWords{"offchip.bandwidth", "off-chip bandwidth",
                 "Try a larger offchip.bandwidth or memory.size, or kernels that reuse more, such as tiled ones."},
    SettingWords{"offchip.latency", "off-chip latency",
                 "Try a larger offchip.lookahead, memory.line or memory.size."}};

const CauseWords& words_of(Cause cause) { return cause_words.at(static_cast<std::size_t>(cause)); }

const SettingWords* words_of_setting(std::string_view key) {
    const auto* found = std::ranges::find(setting_words, key, &SettingWords::key);
    return found != setting_words.end() ? found : nullptr;
}

std::string advice_for(const Result& result, const CauseCost& cost) {
    if (cost.cause == Cause::conflicts && !cost.better_value.empty())
        return fmt::format("Try {}={}, which gives {}.", cost.setting, cost.better_value,
                           gain_text(result, cost.better_tp));
    if (cost.cause == Cause::conflicts && result.footprint == 0) return "Try more banks.";
    const SettingWords* blamed = words_of_setting(cost.setting);
    const bool grain_is_inert = result.machine.scheduler.policy == Policy::static_blocks;
    if (blamed == nullptr || (cost.cause == Cause::scheduler && grain_is_inert))
        return std::string(words_of(cost.cause).advice);
    return std::string(blamed->advice);
}

/// Such as " in step 'relu'".
std::string place_of(const Result& result, const CauseCost& cost) {
    const StepResult* step = worst_step(result, cost);
    if (step == nullptr) return "";
    const double own = cost.step_savings[step - result.steps.data()];
    const bool is_alone = own >= (1 - slight_share) * static_cast<double>(cost.saving);
    return fmt::format("{} step {}", is_alone ? " in" : ", led by", quoted_excerpt(step->step.name));
}

std::string opening_of(const Result& result) {
    if (fraction(result.cycles.busy(), result.cycles.total()) > 1 - slight_share)
        return "Little but the number of cores limits the speed-up; next comes";
    if (notable_causes(result).empty()) return "No one cause takes 1% of TP; the greatest is";
    // Where T1 pays for a cause too, the speed-up over T1 hides it.
    if (fraction(result.t1, result.work) > 1 + slight_share)
        return fmt::format("The speed-up over the plain serial program, {}, is limited most by",
                           find_figure("work_speedup")->text(result));
    return "The speed-up is limited most by";
}

}  // namespace

std::string limit_sentence(const Result& result) {
    if (result.tp == 0) return "Nothing limits the speed-up: the run takes no cycles.";
    if (result.machine.cores == 1 && notable_causes(result).empty() && !result.steps.empty()) {
        const auto& longest = *std::ranges::max_element(result.steps, {}, &StepResult::t1);
        return fmt::format("One core gives no speed-up (--cores sets more); step {} takes {} of T1.",
                           quoted_excerpt(longest.step.name), percent(fraction(longest.t1, result.t1)));
    }
    if (result.causes->empty()) {
        const double busy = fraction(result.cycles.busy(), result.cycles.total());
        if (busy == 1) return "Only the number of cores limits the speed-up: every core is busy in every cycle.";
        return fmt::format("No one cause limits the speed-up: the cores are busy in {} of their cycles.",
                           percent(busy));
    }
    const CauseCost& cost = result.causes->front();
    const Cycles tp = result.tp - cost.saving;
    const std::string advice = notable_causes(result).empty() ? "" : advice_for(result, cost);
    return fmt::format("{} {}{}: {}, TP would be {}{}, a gain of {}.{}{}", opening_of(result),
                       cause_name(result, cost), place_of(result, cost), removal_text(cost),
                       is_exact(result, cost) ? "" : "about ", with_commas(tp), gain_text(result, tp),
                       advice.empty() ? "" : " ", advice);
}

std::span<const CauseCost> notable_causes(const Result& result) {
    if (!result.causes) return {};
    const auto is_slight = [&](const CauseCost& cost) { return !is_notable(cost, result); };
    return {result.causes->data(),
            static_cast<std::size_t>(std::ranges::find_if(*result.causes, is_slight) - result.causes->begin())};
}

std::string_view cause_key(Cause cause) { return words_of(cause).key; }

std::string cause_name(const Result& result, const CauseCost& cost) {
    if (cost.cause == Cause::locks && !result.lock_waits.empty())
        return fmt::format("waiting for a lock ({})", result.lock_waits.front().name);
    const SettingWords* blamed = words_of_setting(cost.setting);
    return std::string(blamed != nullptr ? blamed->name : words_of(cost.cause).name);
}

std::string removal_text(const CauseCost& cost) {
    if (cost.cause == Cause::policy) return fmt::format("with {}={}", cost.setting, cost.better_value);
    return std::string(words_of(cost.cause).removal);
}

std::string gain_text(const Result& result, Cycles other_tp) {
    const double gain = fraction(result.tp, other_tp);
    return gain < 1.001 ? "under 1.001x" : amount(gain) + 'x';
}

const StepResult* worst_step(const Result& result, const CauseCost& cost) {
    if (cost.step_savings.empty()) return nullptr;
    return &result.steps[std::ranges::max_element(cost.step_savings) - cost.step_savings.begin()];
}

std::string main_cause(const Result& result, std::span<const std::size_t> steps) {
    std::vector<const StepResult*> members;
    members.reserve(steps.size());
    for (const std::size_t step : steps) members.push_back(&result.steps[step]);
    const StepResult own = total_of("", members, result.machine.cores);
    const double share = tp_share(own, result.machine.cores);
    double greatest = fraction(own.cycles.busy(), result.machine.cores);
    std::string name = "its own instructions";
    for (const CauseCost& cost : result.causes ? std::span(*result.causes) : std::span<const CauseCost>()) {
        double saving = 0;
        for (const std::size_t step : steps) saving += cost.step_savings[step];
        if (saving <= greatest) continue;
        greatest = saving;
        if (cost.cause == Cause::offchip)
            name = is_bandwidth_bound(own, result.machine) ? "off-chip bandwidth" : "off-chip latency";
        else
            name = cause_name(result, cost);
    }
    return share == 0 ? name : fmt::format("{} ({} of its time)", name, percent(std::min(1.0, greatest / share)));
}

}  // namespace spansim
