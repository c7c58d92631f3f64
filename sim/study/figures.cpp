#include "sim/study/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <type_traits>

#include "isa/support/text.hpp"
#include "sim/settings.hpp"
#include "sim/study/energy.hpp"

namespace spansim {
namespace {

double real(std::uint64_t count) { return static_cast<double>(count); }

/// A fused multiply-add takes one turn of the FPU, and so does a vector instruction.
FigureValue fpu_utilisation(const Result& result) {
    std::uint64_t issued = 0;
    for (const auto& entry : op_table) issued += entry.flops != 0 ? result.ops[entry.op] : 0;
    return fraction(issued, checked_multiply(result.machine.cores, result.tp));
}

FigureValue if_any(const std::optional<double>& number) { return number ? FigureValue{*number} : FigureValue{}; }

/// A graph file states cycles and no instructions, and only kernels have arrays.
FigureValue if_counted(const Result& result, FigureValue value) {
    return total(result.ops) != 0 ? value : FigureValue{};
}
FigureValue if_arrays(const Result& result, FigureValue value) {
    return result.footprint != 0 ? value : FigureValue{};
}

FigureValue speedup_bound(const Result& result) {
    const double least_tp = std::max(fraction(result.work, result.machine.cores), real(result.span));
    return least_tp == 0 ? 1 : real(result.t1) / least_tp;
}

FigureValue for_each_unit(const Result& result, Cycles cycles) {
    if (result.unit_count == 0) return {};
    return fraction(cycles, result.unit_count);
}

FigureValue seconds(const Result& result) {
    if (!result.machine.clock_mhz) return {};
    return real(result.tp) / (*result.machine.clock_mhz * 1e6);
}

FigureValue each_second(const Result& result, double amount) {
    const auto time = as_number(seconds(result));
    if (!time) return {};
    return *time == 0 ? 0.0 : amount / *time;
}

FigureValue power(const Result& result) {
    const auto picojoules = energy_of(result);
    return picojoules ? each_second(result, *picojoules * 1e-12) : FigureValue{};
}

FigureValue intensity(const Result& result) {
    if (result.offchip.bytes == 0) return {};
    return (real(result.arithmetic.floats) + real(result.arithmetic.integers)) / real(result.offchip.bytes);
}

FigureValue gain(const Result& result) {
    const auto& baseline = result.baseline;
    if (!baseline) return {};
    const double in_cycles = result.tp == 0 ? 1 : fraction(baseline->tp, result.tp);
    const auto& clock_mhz = result.machine.clock_mhz;
    return clock_mhz && baseline->clock_mhz ? in_cycles * *clock_mhz / *baseline->clock_mhz : in_cycles;
}

using R = const Result&;
using V = FigureValue;
using enum Better;
constexpr bool in_account = true;

constexpr ScalarFigure table[] = {
    {"t1", "T1", Style::count, "cycles of the whole run on one core of the same machine", lower,
     [](R r) -> V { return r.t1; }},
    {"tp", "TP", Style::count, "cycles of the whole run on all the cores", lower, [](R r) -> V { return r.tp; }},
    {"speedup", "Speed-up", Style::ratio, "t1 / tp", higher, [](R r) -> V { return r.speedup(); }},
    {"efficiency", "Efficiency", Style::share, "speedup / cores", higher, [](R r) -> V { return r.efficiency(); }},
    {"work", "Work", Style::count, "cycles of all instances together, on ideal memory", lower,
     [](R r) -> V { return r.work; }},
    {"span", "Span", Style::count,
     "cycles of the longest chain of tasks, each as long as its longest instance, on ideal memory", lower,
     [](R r) -> V { return r.span; }},
    {"speedup_bound", "Speed-up bound", Style::ratio, "t1 / max(work / cores, span), which no schedule can beat",
     higher, speedup_bound},
    {"estimated", "Estimated", Style::yes_no, "whether memory stalls, and so tp, are the fast engine's estimate",
     lower, [](R r) -> V { return r.estimated; }},
    {"instructions", "Instructions", Style::count, "instructions executed, of all kinds", lower,
     [](R r) -> V { return total(r.ops); }},
    {"busy", "Busy", Style::count, "core-cycles spent on instructions", lower,
     [](R r) -> V { return r.cycles.busy(); }, in_account},
    {"memory", "Memory stalls", Style::count, "core-cycles stalled by memory: memory_conflict + memory_offchip",
     lower, [](R r) -> V { return r.cycles.memory; }, in_account},
    {"scheduler", "Scheduler", Style::count, "core-cycles held for the scheduler's latency or rate", lower,
     [](R r) -> V { return r.cycles.scheduler; }, in_account},
    {"idle", "Idle", Style::count, "core-cycles with nothing to run", lower,
     [](R r) -> V { return r.cycles.idle(); }, in_account},
    {"busy_issuing", "Issuing", Style::count,
     "busy core-cycles that issue an instruction; on a serial core, all of them", lower,
     [](R r) -> V { return r.cycles.issuing; }},
    {"busy_waiting", "Waiting for operands or units", Style::count,
     "busy core-cycles in which a pipelined core waits for an operand or a unit", lower,
     [](R r) -> V { return r.cycles.waiting; }},
    {"idle_too_few", "Too few instances", Style::count,
     "idle core-cycles for which there were fewer instances than cores", lower,
     [](R r) -> V { return r.cycles.too_few; }},
    {"idle_imbalance", "Imbalance", Style::count,
     "idle core-cycles spent waiting for the last of enough instances to end", lower,
     [](R r) -> V { return r.cycles.imbalance; }},
    {"fpu_utilisation", "FPU utilisation", Style::share,
     "float arithmetic instructions / (cores x tp); a fused multiply-add is one, so 1 is the most", higher,
     [](R r) -> V { return if_counted(r, fpu_utilisation(r)); }},
    {"footprint", "Footprint", Style::bytes, "bytes of all the program's arrays, with padding", lower,
     [](R r) -> V { return if_arrays(r, r.footprint); }},
    {"fits", "Fits in memory", Style::yes_no,
     "whether the footprint is at most memory.size; true if the machine states no size", higher,
     [](R r) -> V { return if_arrays(r, r.machine.memory.size == 0 || r.footprint <= r.machine.memory.size); }},
    {"t1_per_unit", "T1 for each unit", Style::amount,
     "t1 for each image, training step or other unit of the workload", lower,
     [](R r) { return for_each_unit(r, r.t1); }},
    {"tp_per_unit", "TP for each unit", Style::amount, "tp for each unit of the workload", lower,
     [](R r) { return for_each_unit(r, r.tp); }},
    {"seconds", "Time", Style::seconds, "tp at the machine's clock_mhz", lower, seconds},
    {"units_per_second", "Units a second", Style::amount,
     "images, training steps or other units a second, at clock_mhz", higher,
     [](R r) { return r.unit_count == 0 ? V{} : each_second(r, real(r.unit_count)); }},
    {"gflops", "GFLOP/s", Style::amount,
     "10^9 float multiplies, adds, divides and square roots a second, at clock_mhz; a fused multiply-add is two",
     higher, [](R r) { return if_counted(r, each_second(r, real(r.arithmetic.floats) / 1e9)); }},
    {"energy", "Energy", Style::picojoules,
     "picojoules: instructions, accesses, off-chip bytes, idle and stalled core-cycles, and area x tp, each times "
     "its energy.* setting",
     lower, [](R r) { return if_any(energy_of(r)); }},
    {"area", "Area", Style::amount,
     "square millimetres: cores x area.core + banks x area.bank + memory.size in MiB x area.memory", lower,
     [](R r) { return if_any(area_of(r.machine)); }},
    {"power", "Power", Style::watts, "watts: energy / seconds", lower, power},
    {"tp_error", "Error of TP", Style::share, "the fraction by which an estimated tp may be off; 0 if it is exact",
     lower, [](R r) -> V { return r.tp_error; }},
    {"work_speedup", "Work / TP", Style::ratio,
     "work / tp: the gain over the plain serial program, which pays no scheduler and no stalls", higher,
     [](R r) -> V { return r.tp == 0 ? 1 : fraction(r.work, r.tp); }},
    {"memory_conflict", "Bank conflicts", Style::count,
     "core-cycles stalled by a conflict at a bank or in the network", lower,
     [](R r) -> V { return r.cycles.conflict(); }},
    {"memory_offchip", "Off-chip memory", Style::count, "core-cycles stalled until a line comes from off chip",
     lower, [](R r) -> V { return r.cycles.offchip; }},
    {"misses", "Misses", Style::count, "lines fetched from off chip", lower,
     [](R r) -> V { return r.offchip.misses; }},
    {"offchip_bytes", "Off-chip traffic", Style::bytes, "bytes fetched from off chip, and written back", lower,
     [](R r) -> V { return r.offchip.bytes; }},
    {"intensity", "Intensity", Style::amount, "arithmetic operations for each byte of offchip_bytes", higher,
     intensity},
    {"gain", "Gain", Style::ratio,
     "the time on the --baseline machine over the time on this one; in cycles, unless both have clocks", higher,
     gain},
    {"idle_locks", "Waiting for locks", Style::count,
     "idle core-cycles spent waiting for a lock, a critical section, an atomic or an ordered region", lower,
     [](R r) -> V { return r.cycles.locks; }},
};

template <class Variant>
std::optional<double> number_in(const Variant& variant) {
    return std::visit(
        [](const auto& value) -> std::optional<double> {
            if constexpr (std::is_arithmetic_v<std::decay_t<decltype(value)>>) return static_cast<double>(value);
            return std::nullopt;
        },
        variant);
}

/// `value` in the largest of `units`, each `factor` times the one before, that leaves it at least 1.
std::string scaled(double value, double factor, std::initializer_list<std::string_view> units) {
    const auto* unit = units.begin();
    for (; value >= factor && unit + 1 != units.end(); ++unit) value /= factor;
    return fmt::format("{} {}", amount(value), *unit);
}

}  // namespace

std::string ScalarFigure::text(const Result& result) const {
    const FigureValue found = value(result);
    const auto number = as_number(found);
    if (!number) return "";
    switch (style) {
        case Style::count: return with_commas(std::get<std::uint64_t>(found));
        case Style::amount: return amount(*number);
        case Style::ratio: return ratio_text(*number);
        case Style::share: return percent(*number);
        case Style::yes_no: return *number != 0 ? "yes" : "no";
        case Style::bytes: return byte_size(std::get<std::uint64_t>(found));
        case Style::seconds: return scaled(*number * 1e9, 1000, {"ns", "us", "ms", "s"});
        case Style::picojoules: return scaled(*number, 1000, {"pJ", "nJ", "uJ", "mJ", "J"});
        case Style::watts: return scaled(*number * 1e9, 1000, {"nW", "uW", "mW", "W"});
    }
    return "";
}

std::string amount(double number) {
    if (number >= 1000 && number < 1e19) return with_commas(static_cast<std::uint64_t>(std::round(number)));
    return fmt::format("{:.4g}", number);
}

std::string ratio_text(double ratio) {
    return ratio > 0 && ratio < 0.1 ? fmt::format("{:.2g}", ratio) : fmt::format("{:.2f}", ratio);
}

std::string percent(double share) {
    if (share > 0 && share < 0.0005) return "<0.1%";
    if (share < 1 && share >= 0.9995) return ">99.9%";
    return fmt::format("{:.1f}%", 100 * share);
}

std::string byte_size(std::uint64_t bytes) { return scaled(real(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"}); }

std::span<const ScalarFigure> figures() { return table; }

const ScalarFigure* find_figure(std::string_view name) {
    const auto* found = std::ranges::find(table, name, &ScalarFigure::name);
    return found != std::end(table) ? found : nullptr;
}

std::optional<double> as_number(const FigureValue& value) { return number_in(value); }

std::optional<double> as_number(const Figure& figure) {
    const auto* list = std::get_if<std::vector<double>>(&figure.value);
    return list != nullptr && !list->empty() ? list->back() : number_in(figure.value);
}

std::optional<double> number_named(const Result& result, std::string_view name) {
    if (const auto* figure = find_figure(name)) return as_number(figure->value(result));
    if (const auto* found = find_setting(name)) return number_in(found->get(result.machine));
    const auto own = std::ranges::find(result.results, name, &Figure::name);
    return own != result.results.end() ? as_number(*own) : std::nullopt;
}

double fraction(std::uint64_t part, std::uint64_t whole) { return whole == 0 ? 0 : real(part) / real(whole); }

double stalled(const CycleAccount& cycles) { return fraction(cycles.memory, cycles.memory + cycles.busy()); }

double bandwidth_used(const Result& result) {
    return fraction(result.offchip.bytes, result.tp) / result.machine.offchip.bandwidth;
}

double channel_cycles(const StepResult& step, const Machine& machine) {
    return real(step.offchip.bytes) / machine.offchip.bandwidth;
}

double tp_share(const StepResult& step, std::uint64_t cores) { return fraction(step.cycles.total(), cores); }

double speedup(const StepResult& step, std::uint64_t cores) {
    return step.cycles.total() == 0 ? 1 : real(step.t1) / tp_share(step, cores);
}

StepResult total_of(std::string name, std::span<const StepResult* const> steps, std::uint64_t cores) {
    StepResult sum;
    sum.step.name = std::move(name);
    for (const StepResult* step : steps) {
        sum.instances = checked_add(sum.instances, step->instances);
        sum.t1 += step->t1;
        add_counts(sum.ops, step->ops);
        sum.arithmetic.floats += step->arithmetic.floats;
        sum.arithmetic.integers += step->arithmetic.integers;
        sum.cycles.add(step->cycles);
        sum.offchip.misses += step->offchip.misses;
        sum.offchip.bytes += step->offchip.bytes;
    }
    sum.tp = divide_up(sum.cycles.total(), cores);
    return sum;
}

std::vector<StepResult> totals_by(const Result& result, StepLabel label) {
    std::vector<std::string_view> order;
    std::map<std::string_view, std::vector<const StepResult*>> members;
    for (const auto& step : result.steps) {
        const std::string_view name = label(step.step);
        if (name.empty()) continue;
        if (!members.contains(name)) order.push_back(name);
        members[name].push_back(&step);
    }
    std::vector<StepResult> totals;
    totals.reserve(order.size());
    for (const auto name : order)
        totals.push_back(total_of(std::string(name), members[name], result.machine.cores));
    return totals;
}

std::vector<std::size_t> costliest(std::span<const StepResult> steps, std::size_t most) {
    std::vector<std::size_t> order(steps.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t step) { return steps[step].cycles.total(); });
    order.resize(std::min(most, order.size()));
    return order;
}

}  // namespace spansim
