#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "isa/analysis/ordering.hpp"
#include "isa/analysis/slice.hpp"
#include "isa/execute/lanes/lane_interpreter.hpp"

namespace spansim::detail {

struct TaskPlan {
    TaskRecord record;
    KernelId kernel = no_id;  ///< none for a hand-counted task
    std::vector<ArrayId> arrays_used, arrays_written;
    Slice control, addresses;
    bool gathers = false;
    /// Not proved to stay in bounds or free of races.
    bool watched = false;
    /// Its instances must be run to be counted.
    bool dynamic = false;
    /// What it ran, or whether it passes its checks, depends on what arrays or the host hold.
    bool depends_on_values = false;
    /// Null where only the reference interpreter will do.
    std::unique_ptr<LaneInterpreter> lanes;
    std::vector<InstanceRange> runs;  ///< of the latest run
};

/// All that can be settled about a graph before it runs.
struct GraphPlan {
    std::weak_ptr<void> program;
    std::vector<TaskPlan> tasks;
    std::vector<TaskId> order;
    std::optional<Ancestry> ancestry;  ///< if there are several kernels
    std::vector<bool> contested;       ///< by ArrayId: not proved free of races
    std::optional<GraphId> recorded;   ///< the latest run
};

/// Also records the graph's steps and kernels, and the counts of those that need no execution.
GraphPlan plan_graph(std::span<const TaskDefinition> tasks, Recorder& recorder);

}  // namespace spansim::detail
