#include "sim/report/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

/// An assumption, and the numbers behind it.
struct Phrase {
    std::string kind;
    std::vector<std::string> details = {};
};

Phrase cores_phrase(const CoreSettings& core) {
    Phrase phrase{core.pipeline == Pipeline::serial ? "serial cores" : "in-order pipelined cores"};
    if (core.unroll > 1) phrase.details.push_back(fmt::format("loops unrolled {} times", core.unroll));
    return phrase;
}

Phrase memory_phrase(const Result& result) {
    const MemorySettings& memory = result.machine.memory;
    if (memory.banks == 0) return {"ideal memory"};
    Phrase phrase{
        "banked memory",
        {counted(memory.banks, "bank"), std::string(network_names[static_cast<std::size_t>(memory.network)])}};
    if (!result.estimated) phrase.details.emplace_back("every access simulated");
    return phrase;
}

Phrase scheduler_phrase(const SchedulerSettings& scheduler) {
    std::vector<std::string> costs;
    if (scheduler.latency != 0) costs.push_back("latency " + with_commas(scheduler.latency));
    if (scheduler.rate.period > 1)
        costs.push_back(fmt::format("rate 1/{}", scheduler.rate.period));
    else if (scheduler.rate.dispatches != 0)
        costs.push_back("rate " + with_commas(scheduler.rate.dispatches));
    return {costs.empty() ? "free scheduler" : "scheduler that takes time", costs};
}

std::vector<Phrase> phrases_of(const Result& result) {
    std::vector<Phrase> phrases{memory_phrase(result)};
    if (!result.only_tp)
        phrases = {cores_phrase(result.machine.core), phrases[0], scheduler_phrase(result.machine.scheduler)};
    for (const auto& own : result.assumptions) phrases.push_back({own});
    if (result.estimated) phrases.push_back({"estimated stalls"});
    return phrases;
}

/// A share of the core-cycles that is not worth chasing.
constexpr double slight_loss = 0.01;

struct Cause {
    Cycles CycleAccount::*cycles;
    std::string_view name;
};

constexpr std::array causes{
    Cause{&CycleAccount::too_few, "too few instances"}, Cause{&CycleAccount::imbalance, "imbalance"},
    Cause{&CycleAccount::scheduler, "the scheduler"}, Cause{&CycleAccount::memory, "memory stalls"}};

/// Idle cores can outnumber the others so far as to hide what holds those up, and with them the whole run.
std::string hidden_cause(const CycleAccount& cycles, const Cause& named) {
    constexpr double notable = 0.25;
    const Cause& held = cycles.scheduler >= cycles.memory ? causes[2] : causes[3];
    const double share = fraction(cycles.*held.cycles, cycles.busy() + cycles.scheduler + cycles.memory);
    if (&held == &named || share < notable) return "";
    return fmt::format(" Cores that had work lost {} of their cycles to {}.", percent(share), held.name);
}

}  // namespace

std::string headline(const Result& result) {
    return fmt::format("{} on {}, {}", result.workload, result.machine.name, counted(result.machine.cores, "core"));
}

std::string assumptions(const Result& result) {
    std::string line;
    for (const auto& phrase : phrases_of(result)) {
        line += (line.empty() ? "" : ", ") + phrase.kind;
        if (!phrase.details.empty()) line += fmt::format(" ({})", fmt::join(phrase.details, ", "));
    }
    return line;
}

std::vector<std::string> assumption_kinds(const Result& result) {
    std::vector<std::string> kinds;
    for (auto& phrase : phrases_of(result)) kinds.push_back(std::move(phrase.kind));
    return kinds;
}

std::string limit_sentence(const Result& result) {
    if (result.only_tp) return "";
    if (result.tp == 0 || result.steps.empty()) return "Nothing limits the speed-up: the run takes no cycles.";
    if (result.machine.cores == 1) {
        const auto& longest = *std::ranges::max_element(result.steps, {}, &StepResult::t1);
        return fmt::format("One core gives no speed-up (--cores sets more); step {} takes {} of T1.",
                           quoted_excerpt(longest.step.name), percent(fraction(longest.t1, result.t1)));
    }

    const Cause& cause =
        *std::ranges::max_element(causes, {}, [&](const Cause& c) { return result.cycles.*c.cycles; });
    const Cycles lost = result.cycles.*cause.cycles;
    if (lost == 0) return "Only the number of cores limits the speed-up: every core is busy in every cycle.";
    const auto& worst = *std::ranges::max_element(
        result.steps, {}, [&](const StepResult& step) { return step.cycles.*cause.cycles; });
    const Cycles all = checked_multiply(result.machine.cores, result.tp);
    const std::string share =
        fmt::format("{}{} of all core-cycles", result.estimated ? "about " : "", percent(fraction(lost, all)));
    const std::string step = quoted_excerpt(worst.step.name);
    const char* opening = fraction(all - result.cycles.busy(), all) < slight_loss
                              ? "Little but the number of cores limits the speed-up; next comes"
                              : "The speed-up is limited most by";
    const std::string also = hidden_cause(result.cycles, cause);
    if (worst.cycles.*cause.cycles == lost)
        return fmt::format("{} {} in step {}: {}.{}", opening, cause.name, step, share, also);
    return fmt::format("{} {}: {}, led by step {} with {}.{}", opening, cause.name, share, step,
                       percent(fraction(worst.cycles.*cause.cycles, all)), also);
}

std::string counted(std::uint64_t count, std::string_view singular) {
    return fmt::format("{} {}{}", with_commas(count), singular, count == 1 ? "" : "s");
}

}  // namespace spansim
