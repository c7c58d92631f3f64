#pragma once

// Small recordings whose schedules can be worked by hand.

#include <string>
#include <vector>

#include "sim/settings.hpp"
#include "sim/simulator.hpp"
#include "sim/study/causes.hpp"

namespace spansim::test {

struct StatedTask {
    std::string name;
    Cycles cycles = 0;
    std::uint64_t instances = 1;
    std::vector<TaskId> predecessors = {};
    OpCounts ops = {};
};

inline GraphId add_graph(Recorder& recorder, const std::vector<StatedTask>& tasks) {
    GraphRecord graph;
    for (const StatedTask& task : tasks) {
        TaskRecord record;
        record.step = recorder.step({task.name, Phase::none, ""});
        record.duplicable = task.instances != 1;
        const InstanceRange run{recorder.profile({task.ops, task.cycles, no_id, {}}), task.instances};
        graph.add(record, {&run, 1}, task.predecessors);
    }
    return recorder.graph(std::move(graph));
}

inline Recording recording_of(const std::vector<StatedTask>& tasks, std::uint64_t times = 1) {
    Recorder recorder;
    recorder.ran(add_graph(recorder, tasks), times);
    return std::move(recorder).finish();
}

inline Machine course_with(std::uint64_t cores) {
    Machine machine = load_machine("course");
    machine.cores = cores;
    return resolved(machine);
}

/// A result with its causes, as `run` has it.
inline Result explained(const Recording& recording, const Machine& machine, Engine engine = Engine::fast) {
    Simulator simulator(recording, engine);
    Result result = simulator.time(machine);
    result.causes = find_causes(
        result, [&](const Machine& other) { return simulator.time(other); }, TimingCost(recording, result),
        CauseEffort::quick);
    return result;
}

}  // namespace spansim::test
