#include "sim/report/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "isa/support/text.hpp"
#include "sim/report/summary.hpp"
#include "sim/study/tasks.hpp"
#include "sim/version.hpp"

namespace spansim {
namespace {

constexpr std::size_t longest_name = 200;

std::string json_string(std::string_view text) {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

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
        for (const Activity& slice : trace.slices) {
            if (!named_[slice.first_core])
                name_track(slice.first_core + 1, fmt::format("core {}", slice.first_core));
            named_[slice.first_core] = true;
            write_slice(slice.first_core + 1, task_name(recording, recording.graphs[graph], slice.task),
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

std::string omissions(const TraceSelection& selection, const Machine& machine, std::uint64_t runs,
                      std::uint64_t written) {
    std::vector<std::string> parts;
    if (written < runs)
        parts.push_back(fmt::format("{} of {}", with_commas(runs - written), counted(runs, "graph run")));
    if (selection.lost_slices != 0)
        parts.push_back(fmt::format("the last {} of a graph run", counted(selection.lost_slices, "slice")));
    if (selection.has_lost_cores)
        parts.push_back(
            fmt::format("cores {} to {}", with_commas(selection.tracks), with_commas(machine.cores - 1)));
    std::string list;
    for (const std::string& part : parts) list += (list.empty() ? "" : ", and ") + part;
    return list.empty() ? "" : fmt::format("The trace leaves out {}; raise --trace-events for more.", list);
}

}  // namespace

std::string write_trace(OutputFile& file, const Recording& recording, const Machine& machine,
                        const TraceSelection& selection) {
    std::map<GraphId, std::uint64_t> runs_written;
    TraceWriter writer(file, machine, selection.tracks);
    std::uint64_t runs = 0, written = 0;
    bool ended = false;
    for (const auto& [graph, times] : recording.sequence) {
        runs += times;
        const auto found = selection.graphs.find(graph);
        // The length of a graph that did not fit is unknown, so nothing after it can be placed.
        ended = ended || (found == selection.graphs.end() && times != 0);
        if (ended || times == 0) continue;
        const GraphTrace& trace = found->second;
        const std::uint64_t shown = std::min(times, selection.repeats - runs_written[graph]);
        for (std::uint64_t run = 0; run < shown; ++run) writer.write_run(recording, graph, trace);
        writer.skip_runs(times - shown, trace.length);
        runs_written[graph] += shown;
        written += shown;
    }
    std::string left_out = omissions(selection, machine, runs, written);
    writer.finish(left_out);
    return left_out;
}

}  // namespace spansim
