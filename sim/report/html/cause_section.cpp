#include <fmt/format.h>

#include "isa/support/text.hpp"
#include "sim/report/cause_text.hpp"
#include "sim/report/html/run_sections.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_account_rows = 24;

void add_savings(Page& page, const Result& result) {
    if (!result.causes || result.causes->empty()) return;
    BarChart chart{{}, {{"TP would fall by"}}};
    TableRows rows;
    for (const CauseCost& cost : *result.causes) {
        const double share = fraction(cost.saving, result.tp);
        const Cycles tp = result.tp - cost.saving;
        chart.rows.push_back(cause_name(result, cost));
        chart.panels[0].bars.push_back({{{share, counted(cost.saving, "cycle")}}, percent(share)});
        const StepResult* step = worst_step(result, cost);
        rows.push_back({removal_text(cost), (is_exact(result, cost) ? "" : "about ") + with_commas(tp),
                        gain_text(result, tp), cost.timed ? "timed again" : "worked out",
                        step != nullptr ? step->step.name : ""});
    }
    page.chart("causes", "What removing each cause would save", chart,
               "Each cause is removed alone, so the savings need not add up. One may hide another.");
    page.table({{"The run", false}, {"TP"}, {"Gain"}, {"How found", false}, {"Most in step", false}}, rows);
}

void add_cycle_account(Page& page, const Result& result) {
    const Cycles all = result.cycles.total();
    if (all == 0) return;
    auto steps = result.steps.size() > 1 ? chart_rows(result.steps, "step", result.machine.cores, most_account_rows)
                                         : std::vector<StepResult>();
    StepResult& whole = *steps.emplace(steps.begin());
    whole.step.name = "whole run";
    whole.cycles = result.cycles;
    page.chart("cycles", fmt::format("Where the P × TP = {} core-cycles went", with_commas(all)),
               account_chart(result, steps, account_parts),
               std::string("Every cycle of every core is counted once. Idle cycles go to the step that the cores "
                           "waited for.") +
                   (result.estimated ? " Memory stalls are estimates." : ""));
    TableRows rows;
    for (const AccountPart& part : account_parts)
        if (const Cycles cycles = part.of(result.cycles); cycles != 0) {
            const ScalarFigure& figure = *find_figure(part.figure);
            rows.push_back({std::string(figure.label), with_commas(cycles), percent(fraction(cycles, all)),
                            std::string(figure.explanation)});
        }
    page.table({{"Spent on", false}, {"Core-cycles"}, {"Share"}, {"Meaning", false}}, rows);
}

void add_lock_waits(Page& page, const Result& result) {
    TableRows rows;
    for (const auto& [name, cycles] : result.lock_waits)
        rows.push_back({name, with_commas(cycles), percent(fraction(cycles, result.cycles.total()))});
    page.titled_table("Waiting for locks", {{"Where", false}, {"Core-cycles"}, {"Share"}}, rows);
}

}  // namespace

BarChart account_chart(const Result& result, std::span<const StepResult> rows, std::span<const AccountPart> parts) {
    BarChart chart{{}, {{""}}};
    for (const AccountPart& part : parts)
        if (part.of(result.cycles) != 0)
            chart.parts.push_back(
                {std::string(find_figure(part.figure)->label), LegendEntry::Mark::block, {part.colour}});
    const auto share = [&](Cycles cycles) { return percent(fraction(cycles, result.cycles.total())); };
    for (const StepResult& row : rows) {
        chart.rows.push_back(row.step.name);
        Bar& bar = chart.panels[0].bars.emplace_back();
        Cycles sum = 0;
        for (const AccountPart& part : parts) {
            if (part.of(result.cycles) == 0) continue;
            const Cycles cycles = part.of(row.cycles);
            bar.segments.push_back({static_cast<double>(cycles),
                                    fmt::format("{}, {} of all", counted(cycles, "core-cycle"), share(cycles)),
                                    chart.parts.size() > 1 ? share(cycles) : ""});
            sum += cycles;
        }
        bar.text = share(sum);
    }
    return chart;
}

void add_cause_section(Page& page, const Result& result) {
    page.heading("Causes");
    add_savings(page, result);
    add_cycle_account(page, result);
    add_lock_waits(page, result);
}

}  // namespace spansim
