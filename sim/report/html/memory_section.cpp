#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/report/html/markup.hpp"
#include "sim/report/html/plot.hpp"
#include "sim/report/html/run_sections.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/figures.hpp"
#include "sim/study/roofline.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_memory_rows = 12, most_roofline_points = 200, most_roofline_labels = 6;

template <class Item>
std::span<const Item> first_rows(const std::vector<Item>& items) {
    return std::span(items).first(std::min(items.size(), most_memory_rows));
}

/// The steps that have most of something, the most first. Those that have none are left out.
template <class Amount>
std::vector<StepResult> steps_with_most(const Result& result, const Amount& amount_of) {
    std::vector<StepResult> steps(std::min(result.steps.size(), most_memory_rows));
    std::ranges::partial_sort_copy(result.steps, steps, std::greater{}, amount_of, amount_of);
    std::erase_if(steps, [&](const StepResult& step) { return amount_of(step) == 0; });
    return steps;
}

void add_stalls(Page& page, const Result& result) {
    const auto steps = steps_with_most(result, [](const StepResult& step) { return step.cycles.memory; });
    if (steps.empty()) return;
    page.chart("stalls", "Memory stalls by step",
               account_chart(result, steps, std::array{conflict_part, offchip_part}),
               "The steps that stall most, as shares of all core-cycles.");
}

void add_traffic(Page& page, const Result& result, const std::string& kind, std::span<const ArrayTraffic> sources) {
    if (sources.empty()) return;
    BarChart chart{{}, {{""}}};
    for (const auto& [name, traffic] : sources) {
        const double share = fraction(traffic.bytes, result.offchip.bytes);
        chart.rows.push_back(name);
        chart.panels[0].bars.push_back({{{share, fmt::format("{}, {} fetched", counted(traffic.bytes, "byte"),
                                                             counted(traffic.misses, "line"))}},
                                        fmt::format("{} ({})", byte_size(traffic.bytes), percent(share))});
    }
    page.chart(fmt::format("offchip-{}s", kind), "Off-chip bytes by " + kind, chart,
               fmt::format("Bytes fetched and written back, for the {}s with the most.", kind));
}

void add_roofline(Page& page, const Result& result) {
    Roofline roofline = roofline_of(result);
    if (roofline.points.empty()) return;
    const bool is_cut = roofline.points.size() > most_roofline_points;
    if (is_cut) roofline.points.resize(most_roofline_points);
    const double ridge = roofline.peak / roofline.bandwidth;
    double least = ridge / 4, greatest = 4 * ridge;
    Series steps{"steps", Series::Kind::dots, {colour::blue, 4}};
    for (const auto& [index, intensity, rate] : roofline.points) {
        const StepResult& step = result.steps[index];
        least = std::min(least, intensity / 2);
        greatest = std::max(greatest, 2 * intensity);
        steps.points.push_back({intensity, rate});
        steps.texts.push_back(
            {fmt::format("{}: {} operations a byte, {} a cycle, {} of TP", step.step.name, amount(intensity),
                         amount(rate), percent(fraction(step.cycles.total(), result.cycles.total()))),
             steps.texts.size() < most_roofline_labels ? shortened(step.step.name, 170, small_chart_font) : ""});
    }
    const std::string kind = roofline.counts_integers ? "integer" : "float";
    const Plot plot{{kind + " operations an off-chip byte", Spacing::powers_of_ten},
                    {kind + " operations a cycle", Spacing::powers_of_ten},
                    {{fmt::format("bandwidth: {} bytes a cycle", amount(roofline.bandwidth)),
                      Series::Kind::guide,
                      {colour::purple, 2},
                      {{least, least * roofline.bandwidth}, {ridge, roofline.peak}}},
                     {fmt::format("peak: {} operations a cycle", amount(roofline.peak)),
                      Series::Kind::guide,
                      {colour::ink, 2},
                      {{ridge, roofline.peak}, {greatest, roofline.peak}}},
                     std::move(steps)}};
    page.chart("roofline", "The roofline of the steps", plot,
               fmt::format("A step on the slope is bound by off-chip bandwidth, and one under the flat part by the "
                           "cores. The peak leaves no time for loads or loops. Steps that overlap can lie a little "
                           "above the slope. It shows {} with both arithmetic and "
                           "off-chip traffic, and names the costliest.",
                           is_cut ? fmt::format("the costliest {} steps", most_roofline_points) : "the steps"));
}

void add_hotspots(Page& page, const std::string& kind, const std::vector<Hotspot>& hotspots) {
    if (hotspots.empty()) return;
    BarChart chart{{}, {{"refused"}, {"granted"}}};
    for (const auto& [name, granted, refused] : first_rows(hotspots)) {
        chart.rows.push_back(name);
        chart.panels[0].bars.push_back(plain_bar(static_cast<double>(refused), with_commas(refused)));
        chart.panels[1].bars.push_back(plain_bar(static_cast<double>(granted), with_commas(granted)));
    }
    page.chart(
        "hot-" + kind, "The hottest " + kind, chart,
        fmt::format("Requests to the {} with the most refusals. Each refusal stalls a core for a cycle.", kind));
}

}  // namespace

void add_memory_section(Page& page, const Result& result) {
    page.heading("Memory");
    if (result.uses_offchip)
        page.paragraph(
            fmt::format("The arrays take {}, and the chip holds {}. The run moves {} to and from off-chip memory, "
                        "which uses {} of its bandwidth.",
                        byte_size(result.footprint), byte_size(result.machine.memory.size),
                        marked(result, byte_size(result.offchip.bytes)), percent(bandwidth_used(result))));
    add_stalls(page, result);
    add_roofline(page, result);
    std::vector<ArrayTraffic> by_step;
    for (const StepResult& step :
         steps_with_most(result, [](const StepResult& each) { return each.offchip.bytes; }))
        by_step.push_back({step.step.name, step.offchip});
    add_traffic(page, result, "step", by_step);
    add_traffic(page, result, "array", first_rows(result.offchip_arrays));
    add_hotspots(page, "banks", result.hot_banks);
    add_hotspots(page, "arrays", result.hot_arrays);
    if (result.hot_banks.empty() && result.cycles.conflict() != 0 && result.footprint != 0)
        page.paragraph("With --engine exact, this section names the hottest banks and arrays.");
}

}  // namespace spansim
