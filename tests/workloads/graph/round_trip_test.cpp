#include "isa/support/random.hpp"
#include "sim/report/dot.hpp"
#include "sim/settings.hpp"
#include "sim/simulator.hpp"
#include "tests/workloads/graph/graph_files.hpp"

using namespace spansim;

namespace {

/// Several graphs, repeated, with shared names, unequal instances, empty tasks and settings of their own.
Recording random_recording(Random& random) {
    Recorder recorder;
    for (auto graphs = random.between(1, 3); graphs > 0; --graphs) {
        GraphRecord graph;
        for (auto tasks = random.between(1, 12); tasks > 0; --tasks) {
            TaskRecord task;
            task.step = recorder.step({std::to_string(random.below(12)), Phase::none, ""});
            task.priority = static_cast<std::int32_t>(random.between(-1, 1));
            task.grain = static_cast<std::uint32_t>(random.below(3));
            task.duplicable = random.below(2) == 0;
            if (random.below(3) == 0) task.policy = static_cast<Policy>(random.below(3));
            std::vector<InstanceRange> runs;
            for (auto left = task.duplicable ? random.below(7) * random.below(7) : 1; left > 0; --left) {
                Profile profile;
                profile.ops[Op::fpmult] = random.below(9);
                append_instances(runs, recorder.profile(profile), task.duplicable ? 1 + random.below(4) : 1);
            }
            std::vector<TaskId> predecessors;
            for (TaskId other = 0; other < graph.size(); ++other)
                if (random.below(4) == 0) predecessors.push_back(other);
            graph.add(task, runs, predecessors);
        }
        recorder.ran(recorder.graph(std::move(graph)), 1 + random.below(3));
    }
    return std::move(recorder).finish();
}

}  // namespace

TEST_CASE("a recording written as DOT reads back to the same times") {
    Random random(7);
    for (int trial = 0; trial < 60; ++trial) {
        Machine machine = load_machine("course");
        machine.cores = 1 + random.below(9);
        machine.scheduler.policy = static_cast<Policy>(random.below(3));
        machine.scheduler.latency = random.below(3);
        machine = resolved(machine);
        const Recording original = random_recording(random);
        const std::string dot = to_dot(original, Simulator(original, Engine::fast).durations(machine));
        INFO(dot);
        const Recording copy = test::recording_of(graph_file::read_dot, dot);
        const Result expected = Simulator(original, Engine::fast).time(machine);
        const Result found = Simulator(copy, Engine::fast).time(machine);
        CHECK(found.work == expected.work);
        CHECK(found.span == expected.span);
        CHECK(found.t1 == expected.t1);
        CHECK(found.tp == expected.tp);
    }
}

TEST_CASE("names stay text in DOT") {
    Recorder recorder;
    GraphRecord graph;
    const InstanceRange instance{recorder.profile({{}, 4, no_id, {}}), 1};
    for (const char* name : {"a\" [size=9]; \"b", "node", "é (2)", "é", "é", "two\nlines", "&lt;\\N\\"}) {
        TaskRecord task;
        task.step = recorder.step({name, Phase::none, ""});
        graph.add(task, {&instance, 1}, {});
    }
    recorder.ran(recorder.graph(graph));
    const std::string dot =
        to_dot(recorder.recording(),
               Simulator(recorder.recording(), Engine::fast).durations(resolved(load_machine("course"))));
    CHECK_CONTAINS(dot, R"(label="&amp;lt;\\N\\\n4")");
    CHECK(test::sketch(test::recording_of(graph_file::read_dot, dot)) ==
          "a\" [size=9]; \"b:4 node:4 é (2):4 é:4 é (3):4 two lines:4 &lt;\\N\\:4");
}
