#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/html/run_sections.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_step_rows = 48, most_cumulative_points = 500, most_listed_steps = 1000;

/// The positions of the steps that get a row to themselves, in order.
std::vector<std::size_t> steps_with_own_rows(std::span<const StepResult> steps, std::size_t most_rows) {
    auto own = costliest(steps, steps.size() <= most_rows ? most_rows : most_rows / 2 - 1);
    std::ranges::sort(own);
    return own;
}

/// For running totals, lesser steps share a row only with their neighbours, so that every total is a true one.
std::vector<StepResult> consecutive_rows(const Result& result) {
    const auto own = steps_with_own_rows(result.steps, most_step_rows);
    const auto is_own = [&](std::size_t step) { return std::ranges::binary_search(own, step); };
    std::vector<StepResult> rows;
    std::vector<const StepResult*> pending;
    for (std::size_t step = 0; step < result.steps.size(); ++step) {
        pending.push_back(&result.steps[step]);
        if (!is_own(step) && !is_own(step + 1) && step + 1 < result.steps.size()) continue;
        const std::string& last = result.steps[step].step.name;
        rows.push_back(total_of(pending.size() == 1 ? last : counted(pending.size(), "step") + " to " + last,
                                pending, result.machine.cores));
        pending.clear();
    }
    return rows;
}

void add_cumulative(Page& page, const Result& result) {
    Series t1{"T1: 1 core", Series::Kind::curve, {colour::orange, 2, "7 4"}};
    Series tp{"TP: " + counted(result.machine.cores, "core"), Series::Kind::curve, {colour::blue, 2}};
    Plot plot{{"up to and including this step"}, {"cycles"}};
    const std::size_t count = result.steps.size(), stride = divide_up(count, most_cumulative_points);
    Cycles t1_so_far = 0, core_cycles = 0;
    for (std::size_t i = 0; i < count; ++i) {
        t1_so_far += result.steps[i].t1;
        core_cycles += result.steps[i].cycles.total();
        if ((count - 1 - i) % stride != 0) continue;
        const auto x = static_cast<double>(plot.categories.size());
        t1.points.push_back({x, static_cast<double>(t1_so_far)});
        tp.points.push_back({x, fraction(core_cycles, result.machine.cores)});
        plot.categories.push_back(result.steps[i].step.name);
    }
    plot.y.spacing = spacing_for(tp.points.back().y, t1.points.back().y);
    plot.series = {std::move(tp), std::move(t1)};
    page.chart("cumulative", "Cumulative T1 and TP by step", plot,
               "The cycles of the steps so far, on one core and on all: their ratio is the speed-up so far. Steps "
               "that overlap share the time by the cores that each held or kept waiting.");
}

void add_running_totals(Page& page, const Result& result) {
    BarChart chart{{},
                   {{"T1 so far"}, {"TP so far"}},
                   {{"earlier steps", LegendEntry::Mark::block, {colour::faint}},
                    {"this row", LegendEntry::Mark::block, {colour::blue}}}};
    const auto bar = [](Cycles before, Cycles own, std::uint64_t cores) {
        const auto segment = [&](Cycles cycles) {
            return Segment{fraction(cycles, cores), amount(fraction(cycles, cores)) + " cycles"};
        };
        const Cycles sum = before + own;
        return Bar{{segment(before), segment(own)},
                   sum % cores == 0 ? with_commas(sum / cores) : amount(fraction(sum, cores))};
    };
    Cycles t1 = 0, core_cycles = 0;
    for (const StepResult& row : consecutive_rows(result)) {
        chart.rows.push_back(row.step.name);
        chart.panels[0].bars.push_back(bar(t1, row.t1, 1));
        chart.panels[1].bars.push_back(bar(core_cycles, row.cycles.total(), result.machine.cores));
        t1 += row.t1;
        core_cycles += row.cycles.total();
    }
    page.chart("running-totals", "What each step adds to T1 and TP", chart,
               "The same sums in cycles, each on a linear scale of its own.");
}

std::string speedup_text(const StepResult& step, std::uint64_t cores) { return ratio_text(speedup(step, cores)); }

BarChart share_chart(const Result& result, std::span<const StepResult> rows) {
    const std::uint64_t cores = result.machine.cores;
    const auto share_bar = [](double cycles, double share) {
        return Bar{{{share, fmt::format("{} cycles, {}", amount(cycles), percent(share))}}, percent(share)};
    };
    BarChart chart{{}, {{"share of T1"}, {"share of TP"}, {"speed-up"}}};
    for (const StepResult& row : rows) {
        chart.rows.push_back(row.step.name);
        chart.panels[0].bars.push_back(share_bar(static_cast<double>(row.t1), fraction(row.t1, result.t1)));
        chart.panels[1].bars.push_back(
            share_bar(tp_share(row, cores), fraction(row.cycles.total(), result.cycles.total())));
        chart.panels[2].bars.push_back(plain_bar(speedup(row, cores), speedup_text(row, cores)));
    }
    return chart;
}

void add_step_table(Page& page, const Result& result, const std::string& kind, std::span<const StepResult> steps) {
    const std::uint64_t cores = result.machine.cores;
    auto listed = costliest(steps, most_listed_steps);
    std::ranges::sort(listed);
    std::vector<Column> columns{{kind, false}, {"Instances"}, {"T1"}, {"TP share"}, {"Speed-up"}};
    if (result.uses_offchip) columns.push_back({"Off chip"});
    TableRows rows;
    for (const std::size_t index : listed) {
        const StepResult& step = steps[index];
        rows.push_back({step.step.name, with_commas(step.instances), with_commas(step.t1),
                        marked(result, amount(tp_share(step, cores))), marked(result, speedup_text(step, cores)),
                        marked(result, byte_size(step.offchip.bytes))});
    }
    page.titled_table(fmt::format("The numbers of {}{}", listed.size() < steps.size() ? "the costliest " : "",
                                  counted(listed.size(), lower_case(kind))),
                      columns, rows);
}

void add_totals(Page& page, const Result& result) {
    page.heading("Phases and kinds of operation");
    if (const auto phases = totals_by(result, step_phase); !phases.empty()) {
        page.chart("phases", "Forward, backward and update", share_chart(result, phases),
                   "The sum over the steps of each phase.");
        add_step_table(page, result, "Phase", phases);
    }
    if (totals_by(result, step_group).empty()) return;
    auto groups =
        totals_by(result, [](const Step& step) { return step.group.empty() ? "all else" : step_group(step); });
    std::ranges::stable_sort(groups, std::greater{}, [](const StepResult& group) { return group.cycles.total(); });
    page.chart("groups", "Shares by kind of operation",
               share_chart(result, chart_rows(groups, "group", result.machine.cores, most_step_rows)),
               "The sum over the steps of each group, the costliest first.");
    add_step_table(page, result, "Group", groups);
}

}  // namespace

std::vector<StepResult> chart_rows(std::span<const StepResult> steps, std::string_view kind, std::uint64_t cores,
                                   std::size_t most_rows) {
    const auto own = steps_with_own_rows(steps, most_rows);
    std::vector<StepResult> rows;
    std::vector<const StepResult*> others;
    for (std::size_t step = 0; step < steps.size(); ++step)
        if (std::ranges::binary_search(own, step))
            rows.push_back(steps[step]);
        else
            others.push_back(&steps[step]);
    if (!others.empty())
        rows.push_back(total_of(counted(others.size(), fmt::format("other {}", kind)), others, cores));
    return rows;
}

void add_step_sections(Page& page, const Result& result) {
    if (result.steps.empty()) return;
    page.heading("Steps");
    page.chart(
        "steps", "Each step's share and speed-up",
        share_chart(result, chart_rows(result.steps, "step", result.machine.cores, most_step_rows)),
        "A step's share of TP is its core-cycles over the cores, so steps that overlap count once. A step with "
        "a greater share of TP than of T1 holds the run back.");
    add_step_table(page, result, "Step", result.steps);
    add_cumulative(page, result);
    if (result.steps.size() > 1) add_running_totals(page, result);
    add_totals(page, result);
}

}  // namespace spansim
