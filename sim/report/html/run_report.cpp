#include "sim/report/html/run_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "sim/report/html/account.hpp"
#include "sim/report/html/bars.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/html/provenance.hpp"
#include "sim/report/html/step_sections.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_hotspots = 12, most_list_points = 1000;

std::string with_note(const std::string& caption, std::string_view note) {
    return note.empty() ? caption : fmt::format("{} {}", caption, trim(note));
}

void add_summary(Page& page, const Result& result) {
    page.paragraph(limit_sentence(result));
    page.paragraph(fmt::format("Assumes: {}.", assumptions(result)));
    for (const std::string& note : result.notes) page.paragraph(note);
    TableRows rows;
    for (const ScalarFigure& figure : figures()) {
        const bool has_own_section =
            figure.in_account || std::ranges::count(account_parts, figure.name, &AccountPart::figure) != 0;
        if (const std::string text = figure.text(result); !text.empty() && !has_own_section)
            rows.push_back({std::string(figure.label), text, std::string(figure.explanation)});
    }
    if (result.unit_count != 0)
        rows.push_back({"Units", with_commas(result.unit_count), "here a unit is one " + result.unit});
    for (const Figure& figure : result.results)
        if (const auto number = as_number(figure))
            rows.push_back({figure.name, amount(*number),
                            std::holds_alternative<std::vector<double>>(figure.value)
                                ? "the last entry of this result of the workload"
                                : "a result of the workload"});
    page.table({{"Figure", false}, {"Value"}, {"Meaning", false}}, rows);
}

void add_busy_cores(Page& page, const Result& result, const BusyCores& busy) {
    const Timeline& timeline = busy.timeline;
    if (timeline.length() == 0) return;
    const auto length = static_cast<double>(timeline.length()), slot = static_cast<double>(timeline.slot_length());
    Plot plot{{"cycles"}, {"busy cores"}};
    for (std::size_t layer = 0; layer < busy.layers.size(); ++layer) {
        Series series{busy.layers[layer],
                      Series::Kind::layer,
                      {layer < colour::series.size() ? colour::series.at(layer) : colour::grey}};
        double start = 0;
        for (const double cores : timeline.busy_cores(layer)) {
            series.points.push_back({start, cores});
            start = std::min(start + slot, length);
            series.points.push_back({start, cores});
        }
        plot.series.push_back(std::move(series));
    }
    std::string caption = fmt::format("Cores that hold an instance, stalled or not, as means over slots of {}.",
                                      counted(timeline.slot_length(), "cycle"));
    // A line far above the data would flatten it.
    if (const auto cores = static_cast<double>(result.machine.cores); cores <= 4 * timeline.peak())
        plot.series.push_back({"P = " + with_commas(result.machine.cores),
                               Series::Kind::guide,
                               {colour::ink, 1, "4 3"},
                               {{0, cores}, {length, cores}}});
    else
        caption +=
            fmt::format(" The scale ends far below the machine's {}.", counted(result.machine.cores, "core"));
    page.chart("busy-cores", "Busy cores over time", draw(plot), with_note(caption, busy.note));
}

void add_scaling(Page& page, const Result& result, const Scaling& scaling) {
    if (scaling.ideal.empty() || result.span == 0) return;
    const double most = scaling.ideal.back().x, slope = fraction(result.t1, result.work);
    const double ceiling = fraction(result.t1, result.span);
    const double work_bound_end = std::min(most, std::max(2.0, 2 * ceiling / slope));
    Plot plot{{"cores, P", Spacing::powers_of_two}, {"speed-up, T1 / TP", Spacing::powers_of_two}};
    plot.series = {{"work bound",
                    Series::Kind::guide,
                    {colour::grey, 1.5, "7 4"},
                    {{1, slope}, {work_bound_end, work_bound_end * slope}}},
                   {"span bound: " + amount(ceiling),
                    Series::Kind::guide,
                    {colour::ink, 1.5, "2 3"},
                    {{1, ceiling}, {most, ceiling}}},
                   {scaling.banked.empty() ? "simulated" : "ideal memory",
                    Series::Kind::curve,
                    {colour::blue, 2},
                    scaling.ideal}};
    if (!scaling.banked.empty())
        plot.series.push_back({"with banks", Series::Kind::curve, {colour::orange, 2}, scaling.banked});
    plot.series.push_back(
        {fmt::format("this run: {:.2f} on {}", result.speedup(), counted(result.machine.cores, "core")),
         Series::Kind::dots,
         {colour::red, 5.5},
         {{static_cast<double>(result.machine.cores), result.speedup()}}});
    page.heading("More cores");
    page.chart("speedup", fmt::format("Speed-up of {} against the number of cores", result.workload), draw(plot),
               with_note("No schedule beats work / P or the span, so the speed-up stays under both bounds.",
                         scaling.note));
}

void add_instruction_mix(Page& page, const Result& result) {
    const std::uint64_t all = total(result.ops);
    if (all == 0) return;
    double all_cycles = 0;
    const auto cycles = [&](Op op) {
        return static_cast<double>(result.ops[op]) * static_cast<double>(result.machine.core.latency[op]);
    };
    for (const OpInfo& entry : op_table) all_cycles += cycles(entry.op);
    BarChart chart{{}, {{"instructions"}, {"share of instructions × latency"}}};
    for (const OpInfo& entry : op_table) {
        const std::uint64_t count = result.ops[entry.op];
        if (count == 0) continue;
        chart.rows.emplace_back(entry.name);
        chart.panels[0].bars.push_back(
            {{fraction(count, all)}, fmt::format("{} ({})", with_commas(count), percent(fraction(count, all)))});
        chart.panels[1].bars.push_back({{cycles(entry.op)}, percent(cycles(entry.op) / all_cycles)});
    }
    page.chart(
        "instructions", "The instruction mix", draw(chart),
        "How often each kind of instruction ran, loop overhead included, and its share of the work on a core "
        "that overlaps nothing.");
}

void add_sensitivity(Page& page, const Sensitivity& sensitivity) {
    if (sensitivity.tp_by_key.empty()) return page.paragraph(sensitivity.note);
    auto slowest_first = sensitivity.tp_by_key;
    std::ranges::stable_sort(slowest_first, std::greater{}, &std::pair<std::string, Cycles>::second);
    BarChart chart{{}, {{""}}};
    const Cycles base = sensitivity.base_tp;
    if (slowest_first.back().second < base)
        chart.parts = {{"TP rises", LegendEntry::Mark::block, {colour::blue}},
                       {"TP falls", LegendEntry::Mark::block, {colour::orange}}};
    for (const auto& [key, tp] : slowest_first) {
        const Cycles change = std::max(tp, base) - std::min(tp, base);
        Bar bar{std::vector<double>(tp < base ? 2 : 1),
                fmt::format("{}{} ({})", tp < base ? "−" : "+", counted(change, "cycle"),
                            percent(fraction(change, base)))};
        bar.parts.back() = static_cast<double>(change);
        chart.rows.push_back(key);
        chart.panels.front().bars.push_back(std::move(bar));
    }
    page.chart(
        "sensitivity", "What one cycle more on each latency does to TP", draw(chart),
        with_note(
            fmt::format("Each bar is the run timed again with that one setting raised by 1, against a TP of {}.",
                        with_commas(base)),
            sensitivity.note));
}

void add_hotspots(Page& page, const std::string& kind, const std::vector<Hotspot>& hotspots) {
    if (hotspots.empty()) return;
    BarChart chart{{}, {{"refused"}, {"granted"}}};
    for (const Hotspot& hotspot : std::span(hotspots).first(std::min(hotspots.size(), most_hotspots))) {
        chart.rows.push_back(hotspot.name);
        chart.panels[0].bars.push_back({{static_cast<double>(hotspot.refused)}, with_commas(hotspot.refused)});
        chart.panels[1].bars.push_back({{static_cast<double>(hotspot.granted)}, with_commas(hotspot.granted)});
    }
    page.chart(
        "hot-" + kind, "The hottest " + kind, draw(chart),
        fmt::format("Requests to the {} with the most refusals. Each refusal stalls a core for a cycle.", kind));
}

void add_memory(Page& page, const Result& result) {
    const bool has_hotspots = !result.hot_banks.empty() || !result.hot_arrays.empty();
    if (!has_hotspots && result.cycles.memory == 0) return;
    page.heading("Memory");
    page.paragraph(
        fmt::format("Conflicts at the banks and in the network stall the cores for {}{} of their cycles.",
                    result.estimated ? "an estimated " : "",
                    percent(fraction(result.cycles.conflict(), total(result.cycles)))));
    add_hotspots(page, "banks", result.hot_banks);
    add_hotspots(page, "arrays", result.hot_arrays);
    if (!has_hotspots) page.paragraph("With --engine exact, this section names the hottest banks and arrays.");
}

/// Results that are lists, such as the loss by epoch.
void add_lists(Page& page, const Result& result) {
    int charts = 0;
    for (const Figure& figure : result.results) {
        const auto* list = std::get_if<std::vector<double>>(&figure.value);
        if (list == nullptr || list->size() < 2) continue;
        Series series{"", Series::Kind::curve, {colour::blue, 2}};
        for (std::size_t i = 0; i < list->size(); i += divide_up(list->size(), most_list_points))
            if (std::isfinite((*list)[i])) series.points.push_back({static_cast<double>(i + 1), (*list)[i]});
        if (charts++ == 0) page.heading("The workload's results");
        page.chart(fmt::format("result-{}", charts), figure.name, draw(Plot{{"entry"}, {figure.name}, {series}}),
                   "This result's entries in order. A loss has one for each epoch.");
    }
}

}  // namespace

std::string run_report(const Result& result, const RunDetails& details, const std::string& command) {
    Page page(headline(result));
    add_summary(page, result);
    add_steps(page, result);
    add_busy_cores(page, result, details.busy_cores);
    add_scaling(page, result, details.scaling);
    add_cycle_account(page, result);
    add_memory(page, result);
    if (total(result.ops) != 0 || details.sensitivity.base_tp != 0) page.heading("Instructions and latencies");
    add_instruction_mix(page, result);
    add_sensitivity(page, details.sensitivity);
    if (!details.graph.diagram.tasks.empty()) {
        page.heading("The task graph");
        page.chart(
            "graph", "Tasks and the critical path", draw(details.graph.diagram),
            with_note("A task waits for those that lead down to it, and × gives its instances. The critical path "
                      "is the longest chain: it sets the span.",
                      details.graph.note));
    }
    add_lists(page, result);
    add_provenance(page, command, result.machine, "The resolved machine, as a file for --machine:");
    return page.finish();
}

}  // namespace spansim
