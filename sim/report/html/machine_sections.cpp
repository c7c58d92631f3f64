#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/html/run_sections.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

Series speedup_series(const Result& result, Series series, std::span<const ScalingPoint> points) {
    for (const auto& [cores, tp] : points) {
        series.points.push_back({static_cast<double>(cores), fraction(result.work, tp)});
        series.texts.push_back({fmt::format("{}, {}: speed-up {:.2f}, TP {}", series.name, counted(cores, "core"),
                                            fraction(result.work, tp), with_commas(tp))});
    }
    return series;
}

/// Speed-ups are over the work, since T1 differs between ideal and real memory, and may pay for the scheduler.
void add_scaling(Page& page, const Result& result, const Scaling& scaling) {
    if (scaling.ideal_memory.empty() || result.span == 0) return;
    const auto most = static_cast<double>(scaling.ideal_memory.back().cores);
    const double ceiling = fraction(result.work, result.span);
    const double work_bound_end = std::min(most, std::max(2.0, 2 * ceiling));
    Plot plot{{"cores, P", Spacing::powers_of_two},
              {t1_has_overhead(result) ? "speed-up, work / TP" : "speed-up, T1 / TP", Spacing::powers_of_two}};
    plot.series = {
        {"work bound: P",
         Series::Kind::guide,
         {colour::grey, 1.5, "7 4"},
         {{1, 1}, {work_bound_end, work_bound_end}}},
        {"span bound: " + amount(ceiling),
         Series::Kind::guide,
         {colour::ink, 1.5, "2 3"},
         {{1, ceiling}, {most, ceiling}}},
        speedup_series(
            result,
            {scaling.real_memory.empty() ? "simulated" : "ideal memory", Series::Kind::curve, {colour::blue, 2}},
            scaling.ideal_memory)};
    std::string caption = "No schedule beats work / P or the span, so the speed-up stays under both bounds.";
    if (scaling.is_thinned) caption += " Core counts that are slow to time are left out.";
    if (scaling.real_memory.size() > 1)
        plot.series.push_back(
            speedup_series(result, {"this memory", Series::Kind::curve, {colour::orange, 2}}, scaling.real_memory));
    if (!scaling.real_memory.empty())
        caption += " spansim sweep times this machine's memory at any number of cores.";
    Series run = speedup_series(result, {"this run", Series::Kind::dots, {colour::red, 5.5}},
                                std::array{ScalingPoint{result.machine.cores, result.tp}});
    run.name += fmt::format(": {:.2f} on {}", run.points[0].y, counted(result.machine.cores, "core"));
    plot.series.push_back(std::move(run));
    page.chart("speedup", fmt::format("Speed-up of {} against the number of cores", result.workload), plot,
               caption);
}

void add_instruction_mix(Page& page, const Result& result) {
    const std::uint64_t all = total(result.ops);
    if (all == 0) return;
    const auto cycles = [&](Op op) {
        return static_cast<double>(result.ops[op]) * static_cast<double>(result.machine.core.latency[op]);
    };
    double all_cycles = 0;
    for (const OpInfo& entry : op_table) all_cycles += cycles(entry.op);
    BarChart chart{{}, {{"instructions"}, {"× latency"}}};
    for (const OpInfo& entry : op_table) {
        const std::uint64_t count = result.ops[entry.op];
        if (count == 0) continue;
        const double share = fraction(count, all), cycle_share = cycles(entry.op) / all_cycles;
        chart.rows.emplace_back(entry.name);
        chart.panels[0].bars.push_back({{{share, with_commas(count), with_commas(count)}}, percent(share)});
        chart.panels[1].bars.push_back(
            {{{cycle_share, amount(cycles(entry.op)) + " cycles"}}, percent(cycle_share)});
    }
    page.chart(
        "instructions", "The instruction mix", chart,
        "How often each kind of instruction ran, loop overhead included, and its share of the work on a core "
        "that overlaps nothing.");
}

void add_sensitivity(Page& page, const RunDetails& details) {
    if (details.graph.id == no_id) return;
    auto slowest_first = details.sensitivity.tp_by_key;
    if (slowest_first.empty())
        return page.paragraph(
            "The effect of each latency is left out, because a program this large is slow to time.");
    std::ranges::stable_sort(slowest_first, std::greater{}, &std::pair<std::string, Cycles>::second);
    BarChart chart{{}, {{""}}};
    const Cycles base = details.sensitivity.base_tp;
    if (slowest_first.back().second < base)
        chart.parts = {{"TP rises", LegendEntry::Mark::block, {colour::blue}},
                       {"TP falls", LegendEntry::Mark::block, {colour::orange}}};
    for (const auto& [key, tp] : slowest_first) {
        const Cycles change = std::max(tp, base) - std::min(tp, base);
        Bar bar = plain_bar(static_cast<double>(change),
                            fmt::format("{}{} ({})", tp < base ? "−" : "+", counted(change, "cycle"),
                                        percent(fraction(change, base))));
        if (tp < base) bar.segments.emplace(bar.segments.begin());
        chart.rows.push_back(key);
        chart.panels[0].bars.push_back(std::move(bar));
    }
    page.chart(
        "sensitivity", "What one cycle more on each latency does to TP", chart,
        fmt::format("Each bar is the run timed again{} with that one setting raised by 1, against a TP of {}.",
                    details.scaling.real_memory.empty() ? "" : " on ideal memory", with_commas(base)));
}

}  // namespace

void add_machine_sections(Page& page, const Result& result, const RunDetails& details) {
    page.heading("More cores");
    add_scaling(page, result, details.scaling);
    page.heading("Instructions and latencies");
    add_instruction_mix(page, result);
    add_sensitivity(page, details);
}

}  // namespace spansim
