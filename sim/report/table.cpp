#include "sim/report/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/report/cause_text.hpp"
#include "sim/report/layout.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/energy.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

constexpr std::size_t hotspots_shown = 5;

std::string shown(const Result& result, std::string_view figure) { return find_figure(figure)->text(result); }

std::string labelled(std::string_view label, const std::string& text) {
    return wrapped(fmt::format("{:<17}  ", printable(label)), text);
}

std::string cycles_line(const Result& result, std::string_view name) {
    // One core meets no conflict, so only off-chip memory makes T1 an estimate.
    const std::string mark = name == "tp" || result.uses_offchip ? marked(result, "") : "";
    std::string text = mark + shown(result, name) + " cycles";
    if (name == "tp" && result.tp_error != 0) text += fmt::format(" (within {})", error_bound(result.tp_error));
    if (result.unit_count > 1) text += ", " + mark + shown(result, fmt::format("{}_per_unit", name));
    if (result.unit_count > 0) text += " per " + result.unit;
    return labelled(find_figure(name)->label, text);
}

std::string speedup_lines(const Result& result) {
    std::string speedup = fmt::format("{}, efficiency {}", marked(result, shown(result, "speedup")),
                                      marked(result, shown(result, "efficiency")));
    if (t1_has_overhead(result))
        speedup += fmt::format("; {} over the work alone, with no scheduler or stalls",
                               marked(result, shown(result, "work_speedup")));
    if (result.span == 0) return labelled("Speed-up", speedup);
    const double by_work = fraction(result.t1, result.work) * static_cast<double>(result.machine.cores);
    return labelled("Speed-up", speedup) +
           labelled("Bounds",
                    fmt::format("{:.2f} by work ({} cycles), {:.2f} by span ({} cycles)", by_work,
                                shown(result, "work"), fraction(result.t1, result.span), shown(result, "span")));
}

std::string gain_line(const Result& result) {
    const auto& baseline = result.baseline;
    if (!baseline) return "";
    const bool in_seconds = baseline->clock_mhz && result.machine.clock_mhz;
    return labelled("Gain", fmt::format("{} over {}, which takes {} cycles{}", gain_over_baseline(result),
                                        baseline->machine_name, with_commas(baseline->tp),
                                        in_seconds ? fmt::format(" at {} MHz", *baseline->clock_mhz) : ""));
}

std::string account_line(const Result& result) {
    const CycleAccount& cycles = result.cycles;
    const auto share = [&](Cycles part) { return percent(fraction(part, result.machine.cores * result.tp)); };
    std::string text = share(cycles.busy()) + " busy";
    if (cycles.waiting != 0)
        text += fmt::format(" ({} issuing, {} waiting)", share(cycles.issuing), share(cycles.waiting));
    text += fmt::format(", {} memory", marked(result, share(cycles.memory)));
    if (cycles.offchip != 0 && cycles.conflict() != 0)
        text += fmt::format(" ({} conflicts, {} off chip)", share(cycles.conflict()), share(cycles.offchip));
    text += fmt::format(", {} scheduler, {} idle", share(cycles.scheduler), share(cycles.idle()));
    if (cycles.locks != 0) text += fmt::format(" ({} waiting for locks)", share(cycles.locks));
    return labelled("Core-cycles", text);
}

std::string instructions_line(const Result& result) {
    const std::string utilisation = shown(result, "fpu_utilisation");
    if (utilisation.empty()) return "";
    return labelled("Instructions", fmt::format("{}; FPU utilisation {}", shown(result, "instructions"),
                                                marked(result, utilisation)));
}

std::string footprint_line(const Result& result) {
    if (shown(result, "footprint").empty()) return "";
    const std::uint64_t size = result.machine.memory.size;
    std::string text = shown(result, "footprint");
    if (size != 0)
        text += result.footprint <= size
                    ? fmt::format("; fits in the machine's {}", byte_size(size))
                    : fmt::format("; does not fit in the machine's {}, so it is timed off chip", byte_size(size));
    return labelled("Footprint", text);
}

std::string offchip_line(const Result& result) {
    if (result.offchip.bytes == 0) return "";
    return labelled("Off chip", fmt::format("{} in {} misses, {} of the bandwidth; {} operations a byte",
                                            marked(result, shown(result, "offchip_bytes")), shown(result, "misses"),
                                            percent(bandwidth_used(result)), shown(result, "intensity")));
}

std::string time_line(const Result& result) {
    if (!result.machine.clock_mhz) return "";
    std::string text =
        fmt::format("{} at {} MHz", marked(result, shown(result, "seconds")), *result.machine.clock_mhz);
    if (result.unit_count != 0)
        text += fmt::format(", {} {}s a second", marked(result, shown(result, "units_per_second")), result.unit);
    if (!shown(result, "gflops").empty())
        text += fmt::format(", {} GFLOP/s", marked(result, shown(result, "gflops")));
    return labelled("Time", text);
}

/// A sum over the coefficients that the machine gives says which of those that it needs are missing.
std::string partial_sum_line(std::string_view label, const std::string& sum,
                             const std::vector<std::string>& missing) {
    if (missing.empty()) return labelled(label, sum);
    return labelled(label, fmt::format("{}, leaving out {}: not set", sum, fmt::join(missing, ", ")));
}

std::string energy_line(const Result& result) {
    std::string sum = shown(result, "energy");
    if (sum.empty()) return "";
    if (const std::string power = shown(result, "power"); !power.empty()) sum += " at " + marked(result, power);
    return partial_sum_line("Energy", marked(result, sum), missing_energy_settings(result));
}

std::string area_line(const Result& result) {
    const std::string sum = shown(result, "area");
    return sum.empty() ? "" : partial_sum_line("Area", sum + " mm2", missing_area_settings(result.machine));
}

std::string figure_lines(const Result& result) {
    std::string text = cycles_line(result, "t1") + cycles_line(result, "tp") + speedup_lines(result) +
                       gain_line(result) + account_line(result) + instructions_line(result) +
                       footprint_line(result) + offchip_line(result) + time_line(result) + energy_line(result) +
                       area_line(result);
    for (const auto& figure : result.results)
        if (!is_digest(figure.name)) text += labelled(figure.name, result_text(figure));
    return text;
}

Cells step_row(const Result& result, const StepResult& step) {
    const std::uint64_t cores = result.machine.cores;
    Cells cells{step.step.name,
                with_commas(step.instances),
                with_commas(step.t1),
                percent(fraction(step.t1, result.t1)),
                marked(result, amount(tp_share(step, cores))),
                percent(fraction(step.cycles.total(), result.cycles.total())),
                marked(result, ratio_text(speedup(step, cores)))};
    if (can_stall(result)) cells.push_back(marked(result, percent(stalled(step.cycles))));
    if (result.uses_offchip) cells.push_back(marked(result, byte_size(step.offchip.bytes)));
    return cells;
}

Cells heading(const Result& result, const std::string& first) {
    Cells cells{first, "instances", "T1", "of T1", "TP share", "of TP", "speed-up"};
    if (can_stall(result)) cells.emplace_back("stalled");
    if (result.uses_offchip) cells.emplace_back("off chip");
    return cells;
}

/// The steps in their own order. If there are too many, those that weigh least in both T1 and TP are summed.
void add_steps(std::vector<Cells>& rows, const Result& result, const std::vector<StepResult>& steps,
               const std::string& kind, std::size_t most_rows) {
    if (steps.empty()) return;
    std::vector<const StepResult*> order;
    order.reserve(steps.size());
    for (const auto& step : steps) order.push_back(&step);
    const std::size_t own_rows = order.size() > most_rows ? most_rows - 1 : order.size();
    std::ranges::stable_sort(order, std::greater{}, [&](const StepResult* step) {
        return std::max(fraction(step->t1, result.t1), fraction(step->cycles.total(), result.cycles.total()));
    });
    const auto own = std::span(order).first(own_rows);
    const auto others = std::span(order).subspan(own_rows);
    std::ranges::sort(own);

    rows.emplace_back();
    rows.push_back(heading(result, kind));
    for (const StepResult* step : own) rows.push_back(step_row(result, *step));
    if (others.empty()) return;
    const std::string name = fmt::format("({}; --all-steps)", counted(others.size(), "other " + kind));
    rows.push_back(step_row(result, total_of(name, others, result.machine.cores)));
}

std::string step_lines(const Result& result, std::size_t most_rows) {
    std::vector<Cells> rows;
    add_steps(rows, result, result.steps, "step", most_rows);
    add_steps(rows, result, totals_by(result, step_phase), "phase", most_rows);
    add_steps(rows, result, totals_by(result, step_group), "group", most_rows);
    return aligned(rows, 1);
}

std::string hotspot_lines(const Result& result) {
    std::vector<Cells> rows;
    const auto add = [&](const std::string& title, const std::vector<Hotspot>& hotspots) {
        if (hotspots.empty() || hotspots.front().refused == 0) return;
        rows.emplace_back();
        rows.push_back({title, "granted", "refused"});
        for (const auto& hotspot : std::span(hotspots).first(std::min(hotspots.size(), hotspots_shown)))
            if (hotspot.refused != 0)
                rows.push_back({hotspot.name, with_commas(hotspot.granted), with_commas(hotspot.refused)});
    };
    add("hottest banks", result.hot_banks);
    add("hottest arrays", result.hot_arrays);
    return aligned(rows, 1);
}

std::string offchip_array_lines(const Result& result) {
    const std::span arrays(result.offchip_arrays);
    if (arrays.empty()) return "";
    std::vector<Cells> rows{{}, {"array", "misses", "off chip", "of all"}};
    for (const auto& [name, traffic] : arrays.first(std::min(arrays.size(), hotspots_shown)))
        rows.push_back({name, marked(result, with_commas(traffic.misses)), marked(result, byte_size(traffic.bytes)),
                        percent(fraction(traffic.bytes, result.offchip.bytes))});
    return aligned(rows, 1);
}

std::string lock_lines(const Result& result) {
    const std::span waits(result.lock_waits);
    if (waits.empty()) return "";
    std::vector<Cells> rows{{}, {"waiting for", "core-cycles", "of all"}};
    for (const auto& [name, cycles] : waits.first(std::min(waits.size(), hotspots_shown)))
        rows.push_back({name, with_commas(cycles), percent(fraction(cycles, result.cycles.total()))});
    return aligned(rows, 1);
}

/// The last sentence gives the greatest cause, so a table is worth its lines only for two or more.
std::string cause_lines(const Result& result) {
    const auto causes = notable_causes(result);
    if (causes.size() < 2) return "";
    std::vector<Cells> rows{{}, {"cause", "TP without it", "gain"}};
    for (const CauseCost& cost : causes) {
        const std::string mark = is_exact(result, cost) ? "" : "about ";
        rows.push_back({cause_name(result, cost), mark + with_commas(result.tp - cost.saving),
                        gain_text(result, result.tp - cost.saving)});
    }
    return aligned(rows, 1);
}

}  // namespace

std::string to_table(const Result& result, std::size_t step_rows) {
    std::string text = printable(headline(result.workload, result.machine)) + "\n\n" + figure_lines(result) +
                       step_lines(result, step_rows) + hotspot_lines(result) + offchip_array_lines(result) +
                       lock_lines(result) + cause_lines(result) + '\n';
    for (const auto& note : result.notes) text += printable(note) + '\n';
    if (result.estimated) text += "~ marks an estimate; --engine exact simulates every access.\n";
    text += fmt::format("Assumes {}.\n", printable(assumptions(result)));
    if (result.causes) text += printable(limit_sentence(result)) + '\n';
    return text;
}

}  // namespace spansim
