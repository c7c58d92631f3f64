#pragma once

// A plan is all that can be settled about a graph before it runs, with what its latest run left behind.

#include <memory>
#include <optional>
#include <vector>

#include "isa/analysis/ordering.hpp"
#include "isa/analysis/slice.hpp"
#include "isa/execute/lanes/masked_interpreter.hpp"
#include "isa/execute/lanes/static_interpreter.hpp"
#include "isa/graph.hpp"

namespace spansim::detail {

/// One task of the recording. A tiled task has a part for its whole blocks and one for each kind of edge; any other
/// task has one part.
struct TaskPart {
    KernelId kernel = no_id;  ///< none for a hand-counted task
    std::vector<InstanceRange> ranges;
};

struct TaskPlan {
    TaskRecord record;
    std::vector<TaskPart> parts;
    std::vector<InstanceRange> earlier_ranges;  ///< of a dynamic task, in the run before the latest
    std::vector<ArrayId> arrays_used, arrays_written;
    Slice control, addresses;
    bool gathers = false;
    /// No proof was found that it stays in bounds, or that it is free of races.
    bool may_leave_bounds = false, may_race = false;
    /// Its instances may run different instructions.
    bool dynamic = false;
    /// What it runs, or whether it passes its checks, depends on what arrays or the host hold.
    bool depends_on_values = false;
    /// At most one of these is set, and neither where only the reference interpreter will do.
    std::unique_ptr<StaticInterpreter> static_lanes;
    std::unique_ptr<MaskedInterpreter> masked_lanes;
};

struct GraphPlan {
    std::weak_ptr<void> program;
    std::vector<TaskPlan> tasks;
    std::vector<TaskId> order;
    std::optional<Ancestry> ancestry;  ///< if there are several kernels
    std::vector<bool> contested;       ///< by ArrayId: not proved free of races
    bool has_run = false;
    /// The record of the latest run, as long as the tasks' ranges and snapshots are still those that it holds.
    std::optional<GraphId> recorded;
};

/// Also records the graph's steps and kernels, and the counts of those that need no execution. Throws InputError
/// for a cycle.
GraphPlan plan_graph(std::span<const TaskDefinition> tasks, Recorder& recorder);

/// Gives a task of a plan the quickest interpreter that is safe for it. Runs without values have no need of one.
void choose_interpreter(const KernelCode& kernel, std::span<const ArrayInfo> arrays, TaskPlan& task);

}  // namespace spansim::detail
