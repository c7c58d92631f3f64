#include "sim/study/trace_selection.hpp"

#include <algorithm>
#include <tuple>

#include "sim/study/activity_joiner.hpp"
#include "sim/study/tasks.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t events_a_track = 64;

bool starts_earlier(const Activity& a, const Activity& b) {
    return std::tie(a.start, a.first_core, a.task) < std::tie(b.start, b.first_core, b.task);
}

std::uint64_t events_in(const GraphTrace& trace) { return std::max<std::uint64_t>(1, trace.slices.size()); }

/// The `room` earliest slices of one run of a graph. The selection is told what is lost.
GraphTrace trace_graph(Simulator& simulator, const Machine& machine, GraphId graph, std::uint64_t room,
                       TraceSelection& selection) {
    GraphTrace trace;
    std::vector<Activity>& heap = trace.slices;
    ActivityJoiner joiner([&](const Activity& activity) {
        for (std::uint64_t burst = 0; burst < burst_count(activity); ++burst) {
            const Activity slice = burst_of(activity, burst);
            if (heap.size() == room) {
                if (starts_earlier(heap.front(), slice)) {
                    selection.lost_slices += burst_count(activity) - burst;
                    return;
                }
                std::pop_heap(heap.begin(), heap.end(), starts_earlier);
                heap.pop_back();
                ++selection.lost_slices;
            }
            heap.push_back(slice);
            std::push_heap(heap.begin(), heap.end(), starts_earlier);
        }
    });
    trace.length = simulator.observe(machine, graph, [&](const Activity& activity) {
        const std::uint64_t end_core = activity.first_core + activity.cores;
        selection.has_lost_cores = selection.has_lost_cores || end_core > selection.tracks;
        for (std::uint64_t core = activity.first_core; core < std::min(end_core, selection.tracks); ++core)
            joiner.add({activity.task, core, 1, activity.instances, activity.start, activity.end, activity.bursts,
                        activity.gap});
    });
    joiner.flush();
    std::sort_heap(heap.begin(), heap.end(), starts_earlier);
    return trace;
}

}  // namespace

TraceSelection select_trace(const Recording& recording, Simulator& simulator, const Machine& machine,
                            std::uint64_t most_events) {
    TraceSelection selection;
    selection.tracks = std::min(machine.cores, std::max<std::uint64_t>(1, most_events / events_a_track));
    const auto distinct = runs_by_graph(recording);
    std::uint64_t room = most_events;
    for (const GraphRuns& runs : distinct)
        if (room != 0)
            room -= events_in(selection.graphs[runs.graph] =
                                  trace_graph(simulator, machine, runs.graph, room, selection));

    // The number of repeats is found by bisection.
    for (std::uint64_t too_many = most_events + 1; selection.repeats + 1 < too_many;) {
        const std::uint64_t middle = (selection.repeats + too_many) / 2;
        std::uint64_t events = 0;
        for (const auto& [graph, times] : std::span(distinct).first(selection.graphs.size()))
            events += std::min(middle, times) * events_in(selection.graphs.at(graph));
        (events <= most_events ? selection.repeats : too_many) = middle;
    }
    return selection;
}

}  // namespace spansim
