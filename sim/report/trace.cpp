#include "sim/report/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <utility>

#include "isa/support/text.hpp"
#include "sim/report/summary.hpp"
#include "sim/report/tasks.hpp"
#include "sim/version.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t events_a_track = 64;
constexpr std::size_t longest_name = 200;

std::string json_string(std::string_view text) {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// One core's part of an activity.
struct Slice {
    Cycles start = 0;
    std::uint64_t core = 0;
    Cycles end = 0;
    TaskId task = 0;
    std::uint64_t instances = 0;

    bool operator<(const Slice& other) const {
        return std::tie(start, core, task) < std::tie(other.start, other.core, other.task);
    }
};

struct GraphTrace {
    std::vector<Slice> slices;
    Cycles length = 0;
    std::uint64_t times = 0, written = 0;
};

/// What fits. Every distinct graph gets its first run before any gets a second.
class Selection {
public:
    Selection(const Recording& recording, Simulator& simulator, const Machine& machine, std::uint64_t most_events)
        : tracks(std::min(machine.cores, std::max<std::uint64_t>(1, most_events / events_a_track))) {
        std::uint64_t room = most_events;
        for (const auto& [graph, times] : runs_by_graph(recording)) {
            if (room == 0) break;
            GraphTrace& trace = graphs[graph] = observe(simulator, machine, graph, room);
            trace.times = times;
            room -= cost(trace);
        }
        // The most runs of each graph that fit, by bisection.
        for (std::uint64_t too_many = most_events + 1; repeats + 1 < too_many;) {
            const std::uint64_t middle = (repeats + too_many) / 2;
            std::uint64_t events = 0;
            for (const auto& [graph, trace] : graphs) events += std::min(middle, trace.times) * cost(trace);
            (events <= most_events ? repeats : too_many) = middle;
        }
    }

    std::uint64_t tracks;
    std::map<GraphId, GraphTrace> graphs;
    std::uint64_t repeats = 1;
    std::uint64_t lost_slices = 0;
    bool lost_cores = false;

private:
    static std::uint64_t cost(const GraphTrace& trace) { return std::max<std::uint64_t>(1, trace.slices.size()); }

    /// `heap` holds the `room` earliest slices so far. Gives whether this slice is among them.
    bool keep_if_early(std::vector<Slice>& heap, const Slice& slice, std::uint64_t room) {
        if (heap.size() == room) {
            ++lost_slices;
            if (heap.front() < slice) return false;
            std::pop_heap(heap.begin(), heap.end());
            heap.pop_back();
        }
        heap.push_back(slice);
        std::push_heap(heap.begin(), heap.end());
        return true;
    }

    /// Joins what a core ran of one task without a break, since some engines report each instance.
    GraphTrace observe(Simulator& simulator, const Machine& machine, GraphId graph, std::uint64_t room) {
        GraphTrace trace;
        std::unordered_map<std::uint64_t, Slice> latest;  // by core
        trace.length = simulator.observe(machine, graph, [&](const Activity& activity) {
            const std::uint64_t last = activity.first_core + activity.cores;
            lost_cores = lost_cores || last > tracks;
            for (std::uint64_t core = activity.first_core; core < std::min(last, tracks); ++core) {
                Slice slice{activity.start, core, activity.start + activity.period() - activity.gap, activity.task,
                            activity.instances / activity.bursts};
                for (std::uint64_t left = activity.bursts - 1; left != 0; --left) {
                    const bool is_kept = keep_if_early(trace.slices, slice, room);
                    const std::uint64_t passed = is_kept ? 1 : left;  // Later bursts would be lost too.
                    lost_slices += passed - 1;
                    left -= passed - 1;
                    slice.start += passed * activity.period();
                    slice.end += passed * activity.period();
                }
                const auto [entry, is_first] = latest.try_emplace(core, slice);
                if (is_first) continue;
                if (Slice& before = entry->second; before.task == slice.task && before.end == slice.start) {
                    before.end = slice.end;
                    before.instances += slice.instances;
                } else {
                    keep_if_early(trace.slices, std::exchange(before, slice), room);
                }
            }
        });
        for (const auto& entry : latest) keep_if_early(trace.slices, entry.second, room);
        std::sort_heap(trace.slices.begin(), trace.slices.end());
        return trace;
    }
};

/// Track 0 shows the graph runs, and track c + 1 core c.
class TraceWriter {
public:
    TraceWriter(OutputFile& file, const Machine& machine, std::uint64_t tracks) : file_(file), named_(tracks) {
        file_.write(fmt::format(
            R"({{"traceEvents":[{}{{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})", '\n',
            json_string(fmt::format("{}, {}; 1 us is 1 cycle", machine.name, counted(machine.cores, "core")))));
        name_track(0, "graph runs");
    }

    void write_run(const Recording& recording, GraphId graph, const GraphTrace& trace) {
        write_gap();
        write_slice(0, fmt::format("graph {}", graph + 1), now_, trace.length, "run", ++runs_);
        for (const Slice& slice : trace.slices) {
            if (!named_[slice.core]) name_track(slice.core + 1, fmt::format("core {}", slice.core));
            named_[slice.core] = true;
            write_slice(slice.core + 1, task_name(recording, recording.graphs[graph], slice.task),
                        now_ + slice.start, slice.end - slice.start, "instances", slice.instances);
        }
        now_ = checked_add(now_, trace.length);
    }

    void skip_runs(std::uint64_t times, Cycles length) {
        gap_runs_ += times;
        gap_cycles_ = checked_add(gap_cycles_, checked_multiply(times, length));
    }

    void finish(const std::string& left_out) {
        write_gap();
        file_.write(
            fmt::format(R"({0}],"otherData":{{"spansim":"{1}","time_unit":"1 us is 1 cycle","left_out":{2}}}}}{0})",
                        '\n', version(), json_string(left_out)));
    }

private:
    void name_track(std::uint64_t track, const std::string& name) {
        file_.write(fmt::format(
            R"(,{0}{{"ph":"M","pid":1,"tid":{1},"name":"thread_name","args":{{"name":"{2}"}}}})"
            R"(,{0}{{"ph":"M","pid":1,"tid":{1},"name":"thread_sort_index","args":{{"sort_index":{1}}}}})",
            '\n', first_tid + track, name));
    }

    void write_slice(std::uint64_t track, std::string_view name, Cycles start, Cycles length, std::string_view key,
                     std::uint64_t value) {
        file_.write(fmt::format(R"(,{}{{"ph":"X","pid":1,"tid":{},"name":{},"ts":{},"dur":{},"args":{{"{}":{}}}}})",
                                '\n', first_tid + track, json_string(name.substr(0, longest_name)), start, length,
                                key, value));
    }

    void write_gap() {
        if (gap_runs_ == 0) return;
        write_slice(0, counted(gap_runs_, "graph run") + " left out", now_, gap_cycles_, "runs", gap_runs_);
        now_ = checked_add(now_, std::exchange(gap_cycles_, 0));
        runs_ += std::exchange(gap_runs_, 0);
    }

    /// Viewers take thread 0 for the kernel's idle thread.
    static constexpr std::uint64_t first_tid = 1;

    OutputFile& file_;
    std::vector<bool> named_;
    Cycles now_ = 0, gap_cycles_ = 0;
    std::uint64_t runs_ = 0, gap_runs_ = 0;
};

std::string omissions(const Selection& selection, const Machine& machine, std::uint64_t runs,
                      std::uint64_t written) {
    std::vector<std::string> parts;
    if (written < runs)
        parts.push_back(fmt::format("{} of {}", with_commas(runs - written), counted(runs, "graph run")));
    if (selection.lost_slices != 0)
        parts.push_back(fmt::format("the last {} of a graph run", counted(selection.lost_slices, "slice")));
    if (selection.lost_cores)
        parts.push_back(
            fmt::format("cores {} to {}", with_commas(selection.tracks), with_commas(machine.cores - 1)));
    std::string list;
    for (const std::string& part : parts) list += (list.empty() ? "" : ", and ") + part;
    return list.empty() ? "" : fmt::format("The trace leaves out {}; raise --trace-events for more.", list);
}

}  // namespace

std::string write_trace(OutputFile& file, const Recording& recording, Simulator& simulator, const Machine& machine,
                        std::uint64_t most_events) {
    Selection selection(recording, simulator, machine, most_events);
    TraceWriter writer(file, machine, selection.tracks);
    std::uint64_t runs = 0, written = 0;
    bool ended = false;
    for (const auto& [graph, times] : recording.sequence) {
        runs += times;
        const auto found = selection.graphs.find(graph);
        // The length of a graph that did not fit is unknown, so nothing after it can be placed.
        ended = ended || (found == selection.graphs.end() && times != 0);
        if (ended || times == 0) continue;
        GraphTrace& trace = found->second;
        const std::uint64_t shown = std::min(times, selection.repeats - trace.written);
        for (std::uint64_t run = 0; run < shown; ++run) writer.write_run(recording, graph, trace);
        writer.skip_runs(times - shown, trace.length);
        trace.written += shown;
        written += shown;
    }
    std::string left_out = omissions(selection, machine, runs, written);
    writer.finish(left_out);
    return left_out;
}

}  // namespace spansim
