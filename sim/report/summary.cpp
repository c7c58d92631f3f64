#include "sim/report/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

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
    const bool may_stall = result.machine.memory.banks != 0 || result.uses_offchip;
    Phrase phrase{may_stall ? "estimated stalls" : "an estimated schedule"};
    phrase.add_if(result.tp_error != 0, "TP within {}", error_bound(result.tp_error));
    return phrase;
}

std::vector<Phrase> phrases_of(const Result& result) {
    std::vector<Phrase> phrases{cores_phrase(result.machine.core), banks_phrase(result), offchip_phrase(result),
                                scheduler_phrase(result.machine.scheduler), estimate_phrase(result)};
    for (const auto& own : result.assumptions) phrases.push_back({own});
    return phrases;
}

std::string whole_text(std::int64_t number) {
    const auto bits = static_cast<std::uint64_t>(number);
    return number < 0 ? '-' + with_commas(0 - bits) : with_commas(bits);
}

}  // namespace

std::string headline(std::string_view job, const Machine& machine) {
    return fmt::format("{} on {}, {}", job, machine.name, counted(machine.cores, "core"));
}

std::string job_name(std::string workload, const Arguments& arguments) {
    const auto without_folder = [](const std::string& path) {
        const std::string name = std::filesystem::path(path).filename().string();
        return name.empty() ? path : name;
    };
    for (const std::string& operand : arguments.operands) workload += ' ' + without_folder(operand);
    for (const Option& option : arguments.options()) {
        if (!arguments.given(option.name) || option.kind == Option::Kind::output_path) continue;
        workload += " --" + option.name;
        if (option.kind != Option::Kind::flag) workload += ' ' + without_folder(arguments.text(option.name));
    }
    return workload;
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

std::string result_text(const Figure& figure) {
    if (const auto* list = std::get_if<std::vector<double>>(&figure.value)) {
        constexpr std::size_t ends_shown = 10;
        const auto joined = [](std::span<const double> numbers) {
            std::string text;
            for (const double number : numbers) text += (text.empty() ? "" : " ") + number_text(number);
            return text;
        };
        if (list->size() <= 2 * ends_shown) return joined(*list);
        return fmt::format("{} ... {} (--json has all {})", joined(std::span(*list).first(ends_shown)),
                           joined(std::span(*list).last(ends_shown)), with_commas(list->size()));
    }
    return short_result_text(figure);
}

std::string short_result_text(const Figure& figure) {
    if (const auto* whole = std::get_if<std::int64_t>(&figure.value)) return whole_text(*whole);
    const auto number = as_number(figure);
    return number ? number_text(*number) : "";
}

std::string number_text(double number) {
    const bool is_whole = std::abs(number) < 0x1p63 && number == std::round(number);
    return is_whole ? whole_text(static_cast<std::int64_t>(number)) : fmt::format("{:.6g}", number);
}

std::string marked(const Result& result, const std::string& text) { return result.estimated ? '~' + text : text; }

std::string gain_over_baseline(const Result& result) {
    if (!result.baseline) return "";
    return (result.estimated || result.baseline->estimated ? "~" : "") + find_figure("gain")->text(result);
}

std::string error_bound(double tp_error) { return percent(std::ceil(tp_error * 1000 - 1e-9) / 1000); }

std::string counted(std::uint64_t count, std::string_view singular) {
    return fmt::format("{} {}{}", with_commas(count), singular, count == 1 ? "" : "s");
}

}  // namespace spansim
