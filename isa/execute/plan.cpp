#include "isa/execute/plan.hpp"

#include <algorithm>

#include "isa/analysis/overlap.hpp"
#include "isa/code/tiling.hpp"

namespace spansim::detail {
namespace {

void add_once(std::vector<ArrayId>& arrays, ArrayId array) {
    if (std::ranges::find(arrays, array) == arrays.end()) arrays.push_back(array);
}

TaskPlan plan_task(const TaskDefinition& task, Recorder& recorder) {
    TaskPlan plan;
    plan.record = task.settings;
    plan.record.step = recorder.step(task.step);
    plan.dynamic = task.counted || !is_static(task.kernel.body);
    if (task.counted) {
        plan.parts.emplace_back();
        return plan;
    }

    for_each_instruction(task.kernel.body, [&](const Instruction& instruction) {
        if (!instruction.touches_memory()) return;
        if (instruction.access.array >= recorder.recording().arrays.size())
            throw InputError("task '" + task.step.name + "' uses an array of another program");
        add_once(plan.arrays_used, instruction.access.array);
        if (instruction.is_store()) add_once(plan.arrays_written, instruction.access.array);
    });
    plan.control = control_slice(task.kernel);
    plan.addresses = address_slice(task.kernel);
    plan.gathers = has_gathers(task.kernel);
    for (const KernelCode& kernel : tiled(task.kernel, task.tile)) {
        TaskPart& part = plan.parts.emplace_back(TaskPart{recorder.kernel(kernel), {}});
        if (!plan.dynamic)
            append_instances(part.ranges, recorder.profile({count_operations(kernel, {}), 0, part.kernel, {}}),
                             kernel.instances());
    }
    return plan;
}

/// Marks the tasks and arrays for which there is no proof.
void prove_safety(std::span<const TaskDefinition> tasks, const GraphRecord& edges,
                  std::span<const ArrayInfo> arrays, GraphPlan& plan) {
    plan.contested.resize(arrays.size());
    std::vector<TaskId> kernels;
    std::ranges::copy_if(plan.order, std::back_inserter(kernels),
                         [&](TaskId task) { return !tasks[task].counted; });
    if (kernels.size() > 1) plan.ancestry.emplace(edges, plan.order);

    std::vector<std::vector<Footprint>> touched(tasks.size());
    for (const TaskId task : kernels) {
        const auto contest = [&](ArrayId array, TaskId other) {
            plan.contested[array] = plan.tasks[task].may_race = plan.tasks[other].may_race = true;
        };
        touched[task] = footprints(tasks[task].kernel);
        plan.tasks[task].may_leave_bounds = may_leave_bounds(touched[task], arrays);
        for (const ArrayId array : contested_arrays(touched[task])) contest(array, task);
        for (const TaskId earlier : kernels) {
            if (earlier == task) break;
            if (plan.ancestry->precedes(earlier, task)) continue;
            for (const Footprint& a : touched[earlier])
                for (const Footprint& b : touched[task])
                    if (may_conflict(a, b)) contest(a.array, earlier);
        }
    }
}

}  // namespace

GraphPlan plan_graph(std::span<const TaskDefinition> tasks, Recorder& recorder) {
    GraphRecord edges;
    for (const TaskDefinition& task : tasks) edges.add({}, {}, task.predecessors);
    TaskOrder order = sort_tasks(edges);
    if (!order.cycle.empty())
        throw InputError("the graph has a cycle: " +
                         describe_cycle(order.cycle, [&](TaskId task) { return tasks[task].step.name; }));

    GraphPlan plan;
    plan.order = std::move(order.sorted);
    for (const TaskDefinition& task : tasks) plan.tasks.push_back(plan_task(task, recorder));
    prove_safety(tasks, edges, recorder.recording().arrays, plan);
    for (TaskId id = 0; id < tasks.size(); ++id) {
        TaskPlan& task = plan.tasks[id];
        const bool checked = task.may_leave_bounds || task.may_race;
        task.depends_on_values =
            tasks[id].counted || !(checked ? task.addresses : task.control).arrays_read.empty();
    }
    return plan;
}

void choose_interpreter(const KernelCode& kernel, std::span<const ArrayInfo> arrays, TaskPlan& task) {
    // After a bad subscript in lanes, the reference interpreter must be able to find it again.
    const bool may_fault = task.may_leave_bounds || task.gathers;
    if (task.may_race || (may_fault && task.addresses.writes)) return;
    const auto is_short = [&](ArrayId array) {
        return arrays[array].size <= std::numeric_limits<std::int32_t>::max();
    };
    if (!task.dynamic && !task.may_leave_bounds)
        task.static_lanes = std::make_unique<StaticInterpreter>(kernel, arrays);
    else if (task.dynamic && kernel.instances() > 1 && std::ranges::all_of(task.arrays_used, is_short))
        task.masked_lanes = std::make_unique<MaskedInterpreter>(kernel, arrays);
}

}  // namespace spansim::detail
