#include "isa/execute/executor.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/analysis/path_ranges.hpp"

namespace spansim {

using detail::GraphDefinition;
using detail::GraphPlan;
using detail::TaskPart;
using detail::TaskPlan;

bool Executor::needs_contents(ArrayId array) const {
    const auto& sources = options.address_sources;
    return options.values == Runs::all ||
           (options.capture == Runs::all && (!sources || std::ranges::binary_search(*sources, array)));
}

bool Executor::computes(const TaskPlan& task) const {
    return options.values == Runs::all ||
           std::ranges::any_of(task.arrays_written, [&](ArrayId array) { return needs_contents(array); });
}

bool Executor::can_batch(const GraphPlan& plan) const {
    const auto is_scratch = [&](ArrayId array) { return recorder.recording().arrays[array].scratch; };
    return std::ranges::all_of(plan.tasks, [&](const TaskPlan& task) {
        const bool own_snapshots = options.capture == Runs::all && task.gathers &&
                                   std::ranges::any_of(task.addresses.arrays_read, is_scratch);
        return (task.static_lanes != nullptr || (!computes(task) && !task.dynamic)) && !own_snapshots;
    });
}

void Executor::execute(const GraphDefinition& graph, const Batch& batch) {
    GraphPlan& plan = *graph.plan;
    RaceWatch watch(graph, recorder.recording().arrays);
    // If a task throws, the plan is left with no record.
    std::optional<GraphId> recorded = std::exchange(plan.recorded, std::nullopt);
    for (const TaskId id : plan.order) {
        const auto& definition = graph.tasks[id];
        TaskPlan& task = plan.tasks[id];
        if (task.depends_on_values && options.values != Runs::all)
            throw NeedsValues(fmt::format("--timing-only cannot be used: what task '{}' {} depends on values",
                                          definition.step.name, task.dynamic ? "runs" : "touches"));
        if (options.capture == Runs::all && task.gathers) {
            const SnapshotId snapshot = snapshots.take(task.addresses.arrays_read);
            if (std::exchange(task.record.snapshot, snapshot) != snapshot) recorded.reset();
        }
        if (!computes(task) && plan.has_run) continue;
        std::vector<InstanceRange>& ranges = task.parts.front().ranges;
        if (task.dynamic) {
            ranges.swap(task.earlier_ranges);
            ranges.clear();
        }
        if (definition.counted)
            count_by_hand(definition, task);
        else if (computes(task))
            compute(graph, id, batch, watch);
        else if (task.dynamic || task.may_leave_bounds || task.may_race)
            count_without_values(graph, id, watch);
        if (task.dynamic && ranges != task.earlier_ranges) recorded.reset();
    }
    plan.has_run = true;
    plan.recorded = recorded;
}

void Executor::record(const GraphDefinition& graph, const std::vector<ArrayId>& host_written, std::uint64_t times) {
    GraphPlan& plan = *graph.plan;
    if (!plan.recorded || recorder.recording().graphs[*plan.recorded].host_written != host_written) {
        std::vector<TaskId> first_part{0}, predecessors;
        for (const TaskPlan& task : plan.tasks) first_part.push_back(first_part.back() + task.parts.size());
        GraphRecord record;
        record.host_written = host_written;
        for (TaskId id = 0; id < plan.tasks.size(); ++id) {
            predecessors.clear();
            for (const TaskId earlier : graph.tasks[id].predecessors)
                for (TaskId part = first_part[earlier]; part < first_part[earlier + 1]; ++part)
                    predecessors.push_back(part);
            for (const auto& part : plan.tasks[id].parts)
                record.add(plan.tasks[id].record, part.ranges, predecessors);
        }
        plan.recorded = recorder.graph(std::move(record));
    }
    recorder.ran(*plan.recorded, times);
}

void Executor::count_by_hand(const detail::TaskDefinition& task, TaskPlan& plan) {
    for (std::uint64_t instance = 0; instance < task.kernel.instances(); ++instance) {
        Counter counter;
        if (task.kernel.duplicable()) counter.iterate();
        task.counted(counter, static_cast<std::int64_t>(instance));
        append_instances(plan.parts.front().ranges,
                         recorder.profile({counter.ops(), 0, no_id, {}, counter.iterations()}));
    }
}

void Executor::count_without_values(const GraphDefinition& graph, TaskId id, RaceWatch& watch) {
    TaskPlan& task = graph.plan->tasks[id];
    const auto& arrays = recorder.recording().arrays;
    const bool checked = task.may_leave_bounds || task.may_race;
    const KernelCode& code = checked ? graph.tasks[id].kernel : task.control.code;
    // The interpreter needs memory for the arrays, so it is made only once there is something left to it.
    std::optional<ReferenceInterpreter> interpreter;
    const auto visit = [&](std::uint64_t first, std::uint64_t count, const Path* path) {
        if (path == nullptr) {
            if (!interpreter)
                interpreter.emplace(code, arrays,
                                    checked ? storage.pointers(task.arrays_used) : std::vector<std::byte*>());
            interpret(graph, id, *interpreter, first, first + count, watch);
        } else if (task.dynamic) {
            append_path(task.parts.front(), *path, count);
        }
    };
    task.may_race ? visit(0, code.instances(), nullptr) : for_each_path_range(code, arrays, visit);
}

void Executor::compute(const GraphDefinition& graph, TaskId id, const Batch& batch, RaceWatch& watch) {
    TaskPlan& task = graph.plan->tasks[id];
    const KernelCode& kernel = graph.tasks[id].kernel;
    const auto& arrays = recorder.recording().arrays;
    for (const ArrayId array : task.arrays_written) snapshots.note_task_write(array);
    const std::vector<std::byte*> memory = storage.pointers(task.arrays_used);
    TaskPart& part = task.parts.front();
    const auto profile = [&](const Path& path) { return profile_of(part.kernel, path); };
    if (task.static_lanes && task.static_lanes->execute(arrays, memory, batch)) return;
    if (task.masked_lanes && task.masked_lanes->execute(memory, profile, part.ranges)) return;
    // If the lanes met a bad subscript, this finds and names the first one.
    for (std::size_t repetition = 0; repetition < batch.repetitions; ++repetition) {
        ReferenceInterpreter interpreter(kernel, arrays, storage.pointers(task.arrays_used, repetition));
        interpret(graph, id, interpreter, 0, kernel.instances(), watch);
    }
}

void Executor::interpret(const GraphDefinition& graph, TaskId id, ReferenceInterpreter& interpreter,
                         std::uint64_t first, std::uint64_t end, RaceWatch& watch) {
    TaskPlan& task = graph.plan->tasks[id];
    if (task.may_race) interpreter.observer = &watch;
    std::uint64_t instance = first;
    try {
        for (; instance < end; ++instance) {
            watch.begin(id, instance);
            const Path& path = interpreter.execute(instance);
            if (task.dynamic) append_path(task.parts.front(), path, 1);
        }
    } catch (const OutOfBounds& fault) {
        const auto& definition = graph.tasks[id];
        throw ProgramFault(fmt::format("out of bounds: {} {}",
                                       describe_instance(definition.step.name, definition.kernel, instance),
                                       fault.what()));
    }
}

ProfileId Executor::profile_of(KernelId kernel, const Path& path) {
    return recorder.profile({count_operations(recorder.recording().kernels[kernel], path), 0, kernel, path});
}

void Executor::append_path(TaskPart& part, const Path& path, std::uint64_t count) {
    if (!part.ranges.empty() && recorder.recording().profiles[part.ranges.back().profile].path == path)
        part.ranges.back().count += count;
    else
        append_instances(part.ranges, profile_of(part.kernel, path), count);
}

}  // namespace spansim
