#include "isa/execute/executor.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace spansim {

using detail::GraphDefinition;
using detail::GraphPlan;
using detail::TaskPlan;

namespace {

bool applies(Runs runs, const GraphPlan& plan) {
    return runs == Runs::all || (runs == Runs::first && !plan.recorded);
}

}  // namespace

bool Executor::computes(const GraphPlan& plan) const { return applies(options.values, plan); }

bool Executor::captures(const GraphPlan& plan) const {
    return computes(plan) && applies(options.capture, plan) && std::ranges::any_of(plan.tasks, &TaskPlan::gathers);
}

bool Executor::settled(const GraphPlan& plan) const {
    return plan.recorded && !captures(plan) && std::ranges::none_of(plan.tasks, [](const TaskPlan& task) {
               return task.dynamic && task.depends_on_values;
           });
}

bool Executor::can_batch(const GraphPlan& plan) const {
    return !options.reference && !captures(plan) &&
           std::ranges::all_of(plan.tasks, [](const TaskPlan& task) { return task.lanes != nullptr; });
}

void Executor::run(const GraphDefinition& graph, const Batch& batch) {
    GraphPlan& plan = *graph.plan;
    const bool capturing = captures(plan);
    RaceWatch watch(graph, recorder.recording().arrays);
    for (const TaskId id : plan.order) {
        const auto& definition = graph.tasks[id];
        TaskPlan& task = plan.tasks[id];
        if (task.depends_on_values && options.values != Runs::all)
            throw NeedsValues(fmt::format("--timing-only cannot be used: what task '{}' {} depends on values",
                                          definition.step.name, task.dynamic ? "runs" : "touches"));
        if (capturing && task.gathers) task.record.snapshot = take_snapshot(task);
        if (definition.counted)
            count_by_hand(definition, task);
        else if (computes(plan))
            compute(graph, id, batch, watch);
        else if (task.watched)
            interpret(graph, id, definition.kernel, storage.pointers(task.arrays_used), watch);
        else if (task.dynamic)
            interpret(graph, id, task.control.code, {}, watch);
    }
    if (!settled(plan)) {
        GraphRecord record;
        for (TaskId id = 0; id < plan.tasks.size(); ++id)
            record.add(plan.tasks[id].record, plan.tasks[id].runs, graph.tasks[id].predecessors);
        plan.recorded = recorder.graph(std::move(record));
    }
    recorder.ran(*plan.recorded, batch.repetitions);
}

void Executor::count_by_hand(const detail::TaskDefinition& task, TaskPlan& plan) {
    plan.runs.clear();
    for (std::uint64_t instance = 0; instance < task.kernel.instances(); ++instance) {
        Counter counter;
        if (task.kernel.duplicable()) counter.iterate();
        task.counted(counter, static_cast<std::int64_t>(instance));
        append_instances(plan.runs, recorder.profile({counter.ops(), 0, no_id, {}}));
    }
}

void Executor::compute(const GraphDefinition& graph, TaskId id, const Batch& batch, RaceWatch& watch) {
    const TaskPlan& task = graph.plan->tasks[id];
    if (task.lanes && !options.reference &&
        task.lanes->run(recorder.recording().arrays, storage.pointers(task.arrays_used), batch))
        return;
    // If the lanes met a bad subscript, this finds and names the first one.
    for (std::size_t repetition = 0; repetition < batch.repetitions; ++repetition)
        interpret(graph, id, graph.tasks[id].kernel, storage.pointers(task.arrays_used, repetition), watch);
}

void Executor::interpret(const GraphDefinition& graph, TaskId id, const KernelCode& code,
                         std::vector<std::byte*> memory, RaceWatch& watch) {
    const auto& definition = graph.tasks[id];
    TaskPlan& task = graph.plan->tasks[id];
    const Recording& recording = recorder.recording();
    ReferenceInterpreter interpreter(code, recording.arrays, std::move(memory));
    const auto contested = [&](ArrayId array) { return graph.plan->contested[array]; };
    if (task.watched && std::ranges::any_of(task.arrays_used, contested)) interpreter.observer = &watch;
    if (task.dynamic) task.runs.clear();

    std::uint64_t instance = 0;
    try {
        for (const std::uint64_t instances = code.instances(); instance < instances; ++instance) {
            watch.begin(id, instance);
            const Path& path = interpreter.run(instance);
            if (!task.dynamic) continue;
            if (!task.runs.empty() && recording.profiles[task.runs.back().profile].path == path)
                ++task.runs.back().count;
            else
                append_instances(
                    task.runs, recorder.profile({count_operations(definition.kernel, path), 0, task.kernel, path}));
        }
    } catch (const OutOfBounds& fault) {
        throw ProgramFault(fmt::format("out of bounds: {} {}",
                                       describe_instance(definition.step.name, code, instance), fault.what()));
    }
}

SnapshotId Executor::take_snapshot(const TaskPlan& task) {
    Snapshot snapshot;
    for (const ArrayId array : task.addresses.arrays_read) {
        const auto bytes = storage.bytes(array);
        snapshot.arrays.emplace_back(array, std::vector(bytes.begin(), bytes.end()));
    }
    return recorder.snapshot(std::move(snapshot));
}

}  // namespace spansim
