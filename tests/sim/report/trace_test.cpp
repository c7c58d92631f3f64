#include "sim/report/trace.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "tests/sim/report/recordings.hpp"
#include "tests/support/support.hpp"

using namespace spansim;
using namespace spansim::test;

namespace {

struct Trace {
    /// "name start-end", by the track's name.
    std::map<std::string, std::vector<std::string>> tracks;
    std::size_t core_slices = 0;
    std::string left_out;
};

Trace trace_of(const Recording& recording, std::uint64_t cores, std::uint64_t most_events = default_trace_events) {
    const Folder folder;
    OutputFile file(folder.path("trace.json"));
    Simulator simulator(recording, Engine::fast);
    const Machine machine = course_with(cores);
    Trace trace;
    trace.left_out =
        write_trace(file, recording, machine, select_trace(recording, simulator, machine, most_events));
    file.commit();

    const auto json = nlohmann::json::parse(folder.read("trace.json"));
    CHECK(json["otherData"]["left_out"].get<std::string>() == trace.left_out);
    std::map<int, std::string> names;
    for (const auto& event : json["traceEvents"]) {
        if (event["name"] == "thread_name")
            names[event["tid"].get<int>()] = event["args"]["name"].get<std::string>();
        if (event["ph"] != "X") continue;
        const std::string& track = names.at(event["tid"].get<int>());
        const auto start = event["ts"].get<Cycles>();
        trace.tracks[track].push_back(event["name"].get<std::string>() + " " + std::to_string(start) + "-" +
                                      std::to_string(start + event["dur"].get<Cycles>()));
        trace.core_slices += track.starts_with("core") ? 1 : 0;
    }
    return trace;
}

using Slices = std::vector<std::string>;

}  // namespace

TEST_CASE("a trace has a track a core, with the runs one after another") {
    Trace trace = trace_of(recording_of({{"a \"1\"", 10}, {"b", 5, 2, {0}}}, 2), 4);
    CHECK(trace.tracks["core 0"] == Slices{"a \"1\" 0-10", "b 10-15", "a \"1\" 15-25", "b 25-30"});
    CHECK(trace.tracks["core 1"] == Slices{"b 10-15", "b 25-30"});
    CHECK(trace.tracks["graph runs"] == Slices{"graph 1 0-15", "graph 1 15-30"});
    CHECK(trace.left_out.empty());
}

TEST_CASE("a bounded trace drops repeats first, and keeps later graphs at their true time") {
    Recorder recorder;
    recorder.ran(add_graph(recorder, {{"often", 10, 2}}), 1'000'000'000);
    recorder.ran(add_graph(recorder, {{"last", 7}}));
    Trace trace = trace_of(std::move(recorder).finish(), 2, 201);
    CHECK(trace.core_slices == 201);
    CHECK(trace.tracks["core 0"].back() == "last 10000000000-10000000007");
    CHECK(trace.tracks["graph runs"][100] == "999,999,900 graph runs left out 1000-10000000000");
    CHECK_CONTAINS(trace.left_out, "999,999,900 of 1,000,000,001 graph runs");
}

TEST_CASE("a bounded trace keeps the lowest cores") {
    const Trace trace = trace_of(recording_of({{"wide", 3, most_cores}}), most_cores, 640);
    CHECK(trace.core_slices == 10);
    CHECK_CONTAINS(trace.left_out, "cores 10 to 1,048,575");
}

TEST_CASE("a bounded trace keeps the start of a long graph run") {
    std::vector<StatedTask> chain{{"t", 1}};
    for (TaskId task = 1; task < 150; ++task) chain.push_back({"t", 1, 1, {task - 1}});
    Trace trace = trace_of(recording_of(chain), 1, 100);
    CHECK(trace.tracks["core 0"].back() == "t 99-100");
    CHECK_CONTAINS(trace.left_out, "the last 50 slices");
}
