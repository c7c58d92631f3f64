#include "sim/report/html/run_report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "sim/report/cause_text.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/html/provenance.hpp"
#include "sim/report/html/run_sections.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/energy.hpp"
#include "sim/study/figures.hpp"
#include "sim/study/layers.hpp"

namespace spansim {
namespace {

constexpr std::size_t costliest_shown = 3, most_list_points = 1000;

void add_key_figures(Page& page, const Result& result) {
    const std::string error = result.tp_error != 0 ? ", within " + error_bound(result.tp_error) : "";
    std::vector<KeyFigure> shown{{"TP, cycles" + error, marked(result, with_commas(result.tp))}};
    const auto show = [&](std::string_view name) {
        const ScalarFigure& figure = *find_figure(name);
        if (const std::string text = figure.text(result); !text.empty())
            shown.push_back({std::string(figure.label), marked(result, text)});
    };
    show("speedup");
    show("efficiency");
    if (t1_has_overhead(result)) show("work_speedup");
    if (result.baseline)
        shown.push_back({"Gain over " + result.baseline->machine_name, gain_over_baseline(result)});
    for (const std::string_view name : {"seconds", "energy", "power"}) show(name);
    page.key_figures(shown);
}

/// A row for one step, or for several under the name of the first.
std::vector<std::string> costliest_row(const Result& result, std::span<const std::size_t> steps,
                                       Cycles core_cycles) {
    const Step& step = result.steps[steps.front()].step;
    const bool group_adds_nothing = step.name.ends_with(step.group);
    return {group_adds_nothing ? step.name : fmt::format("{} ({})", step.name, step.group),
            percent(fraction(core_cycles, result.cycles.total())), main_cause(result, steps)};
}

void add_costliest(Page& page, const Result& result) {
    if (result.steps.size() < 2) return;
    TableRows layer_rows, step_rows;
    for (const NetLayer& layer : layers_of(result))
        if (layer_rows.size() < costliest_shown)
            layer_rows.push_back(costliest_row(result, layer.steps, layer.core_cycles));
    for (const std::size_t step : costliest(result.steps, costliest_shown))
        step_rows.push_back(costliest_row(result, {&step, 1}, result.steps[step].cycles.total()));
    page.table({{"Costliest layers, forward and backward", false}, {"Of TP"}, {"Main cause", false}}, layer_rows);
    page.table({{"Costliest steps", false}, {"Of TP"}, {"Main cause", false}}, step_rows);
}

/// Whether the list of figures leaves this one out: the cycle account has it, or the run has nothing of its kind.
bool is_beside_the_point(const ScalarFigure& figure, const Result& result) {
    if (figure.name == "fits") return result.machine.memory.size == 0;
    if (figure.name == "misses" || figure.name == "offchip_bytes") return !result.uses_offchip;
    if (figure.name == "estimated" || figure.name == "tp_error") return !result.estimated;
    return figure.in_account || std::ranges::count(account_parts, figure.name, &AccountPart::figure) != 0;
}

std::string meaning_of(const ScalarFigure& figure, const Result& result) {
    std::vector<std::string> missing;
    if (figure.name == "energy") missing = missing_energy_settings(result);
    if (figure.name == "area") missing = missing_area_settings(result.machine);
    if (missing.empty()) return std::string(figure.explanation);
    return fmt::format("{}. Not set, and so left out: {}", figure.explanation, fmt::join(missing, ", "));
}

void add_all_figures(Page& page, const Result& result) {
    page.heading("All figures");
    page.paragraph(fmt::format("Assumes {}.", assumptions(result)));
    for (const std::string& note : result.notes) page.paragraph(note);
    TableRows rows;
    for (const ScalarFigure& figure : figures())
        if (const std::string text = figure.text(result); !text.empty() && !is_beside_the_point(figure, result))
            rows.push_back({std::string(figure.label), text, meaning_of(figure, result)});
    if (result.unit_count != 0)
        rows.push_back({"Units", with_commas(result.unit_count), "here a unit is one " + result.unit});
    for (const Figure& figure : result.results)
        if (const std::string text = short_result_text(figure); !text.empty() && !is_digest(figure.name))
            rows.push_back({figure.name, text,
                            std::holds_alternative<std::vector<double>>(figure.value)
                                ? "the last entry of this result of the workload"
                                : "a result of the workload"});
    page.table({{"Figure", false}, {"Value"}, {"Meaning", false}}, rows);
}

/// Results that are lists, such as the loss by epoch.
void add_lists(Page& page, const Result& result) {
    page.heading("The workload's results");
    int charts = 0;
    for (const Figure& figure : result.results) {
        const auto* list = std::get_if<std::vector<double>>(&figure.value);
        if (list == nullptr || list->size() < 2) continue;
        Series series{"", Series::Kind::curve, {colour::blue, 2}};
        for (std::size_t i = 0; i < list->size(); i += divide_up(list->size(), most_list_points))
            if (std::isfinite((*list)[i])) series.points.push_back({static_cast<double>(i + 1), (*list)[i]});
        page.chart(fmt::format("result-{}", ++charts), figure.name, Plot{{"entry"}, {figure.name}, {series}},
                   "This result's entries in order. A loss has one for each epoch.");
    }
}

}  // namespace

std::string run_report(const Result& result, const RunDetails& details, const std::string& job,
                       const std::string& command) {
    Page page(headline(job, result.machine));
    add_key_figures(page, result);
    if (result.causes) page.finding(limit_sentence(result));
    add_costliest(page, result);

    add_cause_section(page, result);
    add_step_sections(page, result);
    add_memory_section(page, result);
    add_schedule_sections(page, result, details);
    add_machine_sections(page, result, details);
    add_lists(page, result);
    add_all_figures(page, result);
    add_provenance(page, command, result.machine, "The resolved machine, as a file for --machine:");
    return page.finish();
}

}  // namespace spansim
