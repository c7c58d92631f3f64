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
    std::string kind;  ///< empty if there is nothing to say
    std::vector<std::string> details = {};

    template <class... Values>
    void add_if(bool applies, fmt::format_string<Values...> format, Values&&... values) {
        if (applies) details.push_back(fmt::format(format, std::forward<Values>(values)...));
    }
};

template <class Enum>
std::string_view name_in(std::span<const std::string_view> names, Enum value) {
    return names[static_cast<std::size_t>(value)];
}

Phrase cores_phrase(const CoreSettings& core) {
    const bool is_serial = core.pipeline == Pipeline::serial;
    Phrase phrase{is_serial ? "serial cores" : "in-order pipelined cores"};
    phrase.add_if(core.unroll > 1, "loops unrolled {} times", core.unroll);
    phrase.add_if(core.loops == Loops::fused, "branches that compare");
    phrase.add_if(core.loops == Loops::hardware, "hardware loops");
    phrase.add_if(core.addressing != Addressing::free, "{} addressing", name_in(addressing_names, core.addressing));
    phrase.add_if(core.fma, "fused multiply-add");
    phrase.add_if(core.simd != 0, "{}-byte vectors", core.simd);
    phrase.add_if(core.registers != 0, "{} registers", core.registers);
    phrase.add_if(!is_serial && !core.reorder, "no instruction scheduling");
    phrase.add_if(!is_serial && core.one_fpu, "one FPU");
    return phrase;
}

Phrase banks_phrase(const Result& result) {
    const MemorySettings& memory = result.machine.memory;
    if (memory.banks == 0) return {result.uses_offchip ? "ideal memory on chip" : "ideal memory"};
    Phrase phrase{"banked memory", {counted(memory.banks, "bank")}};
    phrase.details.emplace_back(name_in(network_names, memory.network));
    phrase.details.push_back(fmt::format("{} arbiter", name_in(arbitration_names, memory.arbiter)));
    phrase.add_if(!result.estimated, "every access simulated");
    return phrase;
}

Phrase offchip_phrase(const Result& result) {
    const auto& [bandwidth, latency, lookahead] = result.machine.offchip;
    const MemorySettings& memory = result.machine.memory;
    if (memory.size == 0) return {};
    if (result.footprint == 0) return {"no addresses, so memory.size has no effect"};
    if (!result.uses_offchip) return {"arrays on chip"};
    Phrase phrase{"arrays off chip",
                  {byte_size(memory.size) + " on chip", fmt::format("{}-byte lines", memory.line),
                   memory.ways == 0 ? "one set" : counted(memory.ways, "way"),
                   fmt::format("{} bytes a cycle", bandwidth), "latency " + with_commas(latency)}};
    phrase.add_if(lookahead != 0, "lookahead {}", lookahead);
    return phrase;
}

Phrase scheduler_phrase(const SchedulerSettings& scheduler) {
    const DispatchRate& rate = scheduler.rate;
    Phrase phrase;
    phrase.add_if(scheduler.latency != 0, "latency {}", with_commas(scheduler.latency));
    phrase.add_if(rate.period > 1, "rate 1/{}", rate.period);
    phrase.add_if(rate.period == 1 && rate.dispatches != 0, "rate {}", with_commas(rate.dispatches));
    phrase.add_if(scheduler.barrier != 0, "barrier {}", with_commas(scheduler.barrier));
    phrase.kind = phrase.details.empty() ? "free scheduler" : "scheduler that takes time";
    return phrase;
}

Phrase estimate_phrase(const Result& result) {
    if (!result.estimated) return {};
    Phrase phrase{"estimated stalls"};
    phrase.add_if(result.tp_error != 0, "TP within {}", percent(std::max(result.tp_error, 0.001)));
    return phrase;
}

std::vector<Phrase> phrases_of(const Result& result) {
    std::vector<Phrase> phrases{cores_phrase(result.machine.core), banks_phrase(result), offchip_phrase(result),
                                scheduler_phrase(result.machine.scheduler), estimate_phrase(result)};
    for (const auto& own : result.assumptions) phrases.push_back({own});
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
        if (phrase.kind.empty()) continue;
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
