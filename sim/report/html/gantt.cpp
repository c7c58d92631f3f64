#include "sim/report/html/gantt.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/report/html/markup.hpp"
#include "sim/report/html/scale.hpp"
#include "sim/report/summary.hpp"

namespace spansim {
namespace {

constexpr double tallest_core_row = 22, tallest_gantt = 400;

std::string gantt_tip(const NamedActivity& entry) {
    const Activity& activity = entry.activity;
    const std::string cores = activity.cores == 1 ? fmt::format("core {}", activity.first_core)
                                                  : fmt::format("cores {} to {}", activity.first_core,
                                                                activity.first_core + activity.cores - 1);
    return fmt::format("{}: {}, cycles {} to {}{}", entry.task_name, cores, with_commas(activity.start),
                       with_commas(activity.end),
                       activity.instances == 1 ? "" : ", " + counted(activity.instances, "instance") + " a core");
}

}  // namespace

Svg draw(const Gantt& gantt, double width) {
    const ScheduleView& view = gantt.view;
    const std::uint64_t cores = gantt.cores;
    // Where steps cannot tell the tasks apart, the colours show the critical path instead.
    const bool by_path = (view.series.size() == 1 || view.series.size() > ScheduleView::most_named_series) &&
                         !std::ranges::all_of(view.activities, &NamedActivity::is_critical);
    std::vector<LegendEntry> legend;
    if (by_path)
        legend = {{"other tasks", LegendEntry::Mark::block, {colour::sky}},
                  {"on the critical path", LegendEntry::Mark::block, {colour::red}}};
    else
        for (const std::string& name : view.series)
            legend.push_back({name, LegendEntry::Mark::block, {colour::of_series(legend.size())}});

    Svg svg(width);
    const double right = width - 24;
    const double top = svg.legend(legend) + 4, left = text_width(fmt::format("core {}", cores), chart_font) + 14;
    const double row = std::min(tallest_core_row, tallest_gantt / static_cast<double>(cores));
    const double bottom = top + row * static_cast<double>(cores);
    const Scale time(0, static_cast<double>(view.timeline.length()), Spacing::whole_numbers,
                     width < wide_chart ? 6 : 12);
    const auto x_of = [&](double cycle) { return left + time.position(cycle) * (right - left); };
    const auto y_of = [&](std::uint64_t core) { return top + row * static_cast<double>(core); };
    for (const Tick& tick : time.ticks()) {
        svg.line({{x_of(tick.value), top}, {x_of(tick.value), bottom + 4}}, {colour::faint});
        svg.text({x_of(tick.value), bottom + 16}, tick.label, {Anchor::middle});
    }
    std::uint64_t stride = 1;
    while (row * static_cast<double>(stride) < chart_font + 4) stride *= 2;
    for (std::uint64_t core = 0; core < cores; core += stride)
        svg.text({left - 6, y_of(core) + row / 2}, fmt::format("core {}", core), {Anchor::end});

    for (const NamedActivity& entry : view.activities) {
        const Activity& activity = entry.activity;
        const double x = x_of(static_cast<double>(activity.start));
        const Point size{std::max(0.3, x_of(static_cast<double>(activity.end)) - x),
                         std::max(0.5, row * static_cast<double>(activity.cores))};
        const std::size_t key = by_path ? static_cast<std::size_t>(entry.is_critical) : entry.series;
        svg.labelled_rectangle({x, y_of(activity.first_core)}, size, legend[key].pen.colour, entry.task_name,
                               gantt_tip(entry), {colour::white, std::min(size.x, size.y) > 2 ? 0.5 : 0});
    }
    svg.text({(left + right) / 2, bottom + 36}, "cycles", {Anchor::middle});
    svg.set_height(bottom + 48);
    return svg;
}

}  // namespace spansim
