#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "isa/record/recording.hpp"

namespace spansim {

/// A graph's structure, which no machine changes. It numbers the InstanceRanges of all tasks in one sequence.
class Topology {
public:
    /// The graph must outlive it.
    explicit Topology(const GraphRecord& graph);

    const GraphRecord& graph() const { return *graph_; }
    TaskId size() const { return graph_->size(); }

    /// In declaration order.
    std::span<const TaskId> successors(TaskId task) const {
        return {successors_.data() + successor_starts_[task], successors_.data() + successor_starts_[task + 1]};
    }
    /// Every task, after all its predecessors.
    std::span<const TaskId> sorted() const { return sorted_; }

    /// The steps that have tasks here, and the place of a task's step among them.
    std::span<const StepId> steps() const { return steps_; }
    std::uint32_t step_place(TaskId task) const { return step_places_[task]; }

    std::size_t first_range(TaskId task) const { return graph_->ranges(task).data() - graph_->ranges(0).data(); }
    /// One past the range's last instance, numbered within its task.
    std::uint64_t range_end(std::size_t range) const { return range_ends_[range]; }
    ProfileId profile(std::size_t range) const { return graph_->ranges(0).data()[range].profile; }

    /// The range that holds one of a task's instances.
    std::size_t range_of(TaskId task, std::uint64_t instance) const {
        const std::uint64_t* first = range_ends_.data() + first_range(task);
        return std::upper_bound(first, first + graph_->ranges(task).size() - 1, instance) - range_ends_.data();
    }

    std::uint64_t instances(TaskId task) const {
        const std::size_t ranges = graph_->ranges(task).size();
        return ranges == 0 ? 0 : range_ends_[first_range(task) + ranges - 1];
    }

private:
    void link_successors();

    const GraphRecord* graph_;
    std::vector<TaskId> successors_;
    std::vector<std::size_t> successor_starts_;
    std::vector<TaskId> sorted_;
    std::vector<StepId> steps_;
    std::vector<std::uint32_t> step_places_;
    std::vector<std::uint64_t> range_ends_;
};

}  // namespace spansim
