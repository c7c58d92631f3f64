#include "sim/report/html/step_sections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/report/html/account.hpp"
#include "sim/report/html/bars.hpp"
#include "sim/report/html/details.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_rows = 48, most_cumulative_points = 500;

/// The steps, with the lesser ones as one row if there are too many.
std::vector<StepResult> rows_of(const Result& result) {
    if (result.steps.size() <= most_rows) return result.steps;
    const auto kept = main_steps(result, most_rows - 1);
    std::vector<StepResult> rows;
    std::vector<const StepResult*> others;
    for (std::size_t step = 0; step < result.steps.size(); ++step)
        if (std::ranges::binary_search(kept, step))
            rows.push_back(result.steps[step]);
        else
            others.push_back(&result.steps[step]);
    rows.push_back(total_of(counted(others.size(), "other step"), others, result.machine.cores));
    return rows;
}

void add_cumulative(Page& page, const Result& result) {
    Series t1{"T1: 1 core", Series::Kind::curve, {colour::orange, 2, "7 4"}};
    Series tp{"TP: " + counted(result.machine.cores, "core"), Series::Kind::curve, {colour::blue, 2}};
    Plot plot{{"up to and including this step"}, {"cycles"}};
    const std::size_t count = result.steps.size(), stride = divide_up(count, most_cumulative_points);
    double t1_so_far = 0, tp_so_far = 0;
    for (std::size_t i = 0; i < count; ++i) {
        t1_so_far += static_cast<double>(result.steps[i].t1);
        tp_so_far += fraction(total(result.steps[i].cycles), result.machine.cores);
        if ((count - 1 - i) % stride != 0) continue;
        t1.points.push_back({static_cast<double>(plot.categories.size()), t1_so_far});
        tp.points.push_back({static_cast<double>(plot.categories.size()), tp_so_far});
        plot.categories.push_back(result.steps[i].step.name);
    }
    plot.series = {std::move(tp), std::move(t1)};
    plot.y.spacing = spacing_for(tp_so_far, t1_so_far);

    page.chart("cumulative", "Cumulative T1 and TP by step", draw(plot),
               "The cycles of the steps so far, on one core and on all: their ratio is the speed-up so far. Steps "
               "that overlap share the time by the cores that each held or kept waiting.");
}

void add_running_totals(Page& page, const Result& result, const std::vector<StepResult>& steps) {
    BarChart chart{{},
                   {{"T1 so far"}, {"TP so far"}},
                   {{"earlier steps", LegendEntry::Mark::block, {colour::faint}},
                    {"this step", LegendEntry::Mark::block, {colour::blue}}}};
    const auto bar = [](Cycles before, Cycles after, std::uint64_t cores) {
        return Bar{{fraction(before, cores), fraction(after - before, cores)}, amount(fraction(after, cores))};
    };
    Cycles t1 = 0, core_cycles = 0;
    for (const StepResult& step : steps) {
        chart.rows.push_back(step.step.name);
        chart.panels[0].bars.push_back(bar(t1, t1 + step.t1, 1));
        chart.panels[1].bars.push_back(bar(core_cycles, core_cycles + total(step.cycles), result.machine.cores));
        t1 += step.t1;
        core_cycles += total(step.cycles);
    }
    page.chart("running-totals", "What each step adds to T1 and TP", draw(chart),
               "The same sums in cycles, each on a linear scale of its own.");
}

Bar share_bar(Cycles part, Cycles whole) { return {{fraction(part, whole)}, percent(fraction(part, whole))}; }

std::string speedup_text(const StepResult& step, std::uint64_t cores) {
    return fmt::format("{:.2f}", speedup(step, cores));
}

void add_shares(Page& page, const Result& result, const std::vector<StepResult>& steps) {
    BarChart chart{{}, {{"share of T1"}, {"share of TP"}, {"speed-up"}}};
    for (const StepResult& step : steps) {
        chart.rows.push_back(step.step.name);
        chart.panels[0].bars.push_back(share_bar(step.t1, result.t1));
        chart.panels[1].bars.push_back(share_bar(total(step.cycles), total(result.cycles)));
        chart.panels[2].bars.push_back(
            {{speedup(step, result.machine.cores)}, speedup_text(step, result.machine.cores)});
    }
    page.chart("steps", "Each step's share and speed-up", draw(chart),
               "A step with a greater share of TP than of T1 holds the run back.");
}

void add_table(Page& page, std::uint64_t cores, const std::string& kind, const std::vector<StepResult>& steps) {
    if (steps.empty() || steps.size() > most_rows) return;
    TableRows rows;
    for (const StepResult& step : steps)
        rows.push_back({step.step.name, with_commas(step.instances), with_commas(step.t1),
                        amount(tp_share(step, cores)), speedup_text(step, cores)});
    page.table({{kind, false}, {"Instances"}, {"T1"}, {"TP share"}, {"Speed-up"}}, rows);
}

}  // namespace

void add_steps(Page& page, const Result& result) {
    if (result.steps.empty()) return;
    const auto rows = rows_of(result);
    page.heading("Performance over the steps");
    add_cumulative(page, result);
    if (rows.size() > 1) add_running_totals(page, result, rows);
    add_shares(page, result, rows);
    add_table(page, result.machine.cores, "Step", rows);
    const auto phases = phase_totals(result), groups = group_totals(result);
    if (!phases.empty() || !groups.empty())
        page.paragraph("The TP of a phase or group is the part of the run's TP that its steps account for.");
    add_table(page, result.machine.cores, "Phase", phases);
    add_table(page, result.machine.cores, "Group", groups);
}

void add_cycle_account(Page& page, const Result& result) {
    const Cycles all = total(result.cycles);
    if (all == 0) return;
    const auto steps = rows_of(result);
    BarChart chart{{"whole run"}, {{"", {{{}, percent(1)}}}}};
    auto& bars = chart.panels.front().bars;
    for (const StepResult& step : steps) {
        chart.rows.push_back(step.step.name);
        bars.push_back({{}, percent(fraction(total(step.cycles), all))});
    }
    TableRows rows;
    for (const AccountPart& part : account_parts) {
        const Cycles cycles = result.cycles.*part.cycles;
        if (cycles == 0) continue;
        const ScalarFigure& figure = *find_figure(part.figure);
        rows.push_back({std::string(figure.label), with_commas(cycles), percent(fraction(cycles, all)),
                        std::string(figure.explanation)});
        chart.parts.push_back({std::string(figure.label), LegendEntry::Mark::block, {part.colour}});
        bars.front().parts.push_back(static_cast<double>(cycles));
        for (std::size_t i = 0; i < steps.size(); ++i)
            bars[i + 1].parts.push_back(static_cast<double>(steps[i].cycles.*part.cycles));
    }
    page.heading("Where the cycles went");
    page.chart("cycles", fmt::format("The P × TP = {} core-cycles", with_commas(all)), draw(chart),
               std::string("Every cycle of every core is counted once. Idle cycles go to the step that the cores "
                           "waited for.") +
                   (result.estimated ? " Memory stalls are estimates." : ""));
    page.table({{"Spent on", false}, {"Core-cycles"}, {"Share"}, {"Meaning", false}}, rows);
}

}  // namespace spansim
