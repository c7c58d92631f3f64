#pragma once

// What the scheduler works out about a graph before it knows the number of cores.

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "isa/record/recording.hpp"

namespace spansim {

/// A graph's structure, which no machine changes. Its InstanceRanges are numbered through all its tasks.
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

    std::size_t first_run(TaskId task) const { return graph_->ranges(task).data() - graph_->ranges(0).data(); }
    /// One past the run's last instance, numbered within its task.
    std::uint64_t run_end(std::size_t run) const { return run_ends_[run]; }
    ProfileId profile(std::size_t run) const { return graph_->ranges(0).data()[run].profile; }

    /// The run that holds one of a task's instances.
    std::size_t run_of(TaskId task, std::uint64_t instance) const {
        const std::uint64_t* first = run_ends_.data() + first_run(task);
        return std::upper_bound(first, first + graph_->ranges(task).size() - 1, instance) - run_ends_.data();
    }

    std::uint64_t instances(TaskId task) const {
        const std::size_t runs = graph_->ranges(task).size();
        return runs == 0 ? 0 : run_ends_[first_run(task) + runs - 1];
    }

private:
    void link_successors();
    bool has_backward_edge() const;
    void sort();

    const GraphRecord* graph_;
    std::vector<TaskId> successors_;
    std::vector<std::size_t> successor_starts_;
    std::vector<TaskId> sorted_;
    std::vector<StepId> steps_;
    std::vector<std::uint32_t> step_places_;
    std::vector<std::uint64_t> run_ends_;
};

/// How long each instance of a graph lasts.
class Durations {
public:
    using Price = std::function<Cycles(TaskId, ProfileId)>;

    /// The topology must outlive it.
    Durations(const Topology& topology, const Price& price);

    /// Of `count` instances of a task, back to back. `run` holds the first.
    Cycles of(TaskId task, std::size_t run, std::uint64_t first, std::uint64_t count) const {
        if (first + count <= topology_->run_end(run)) return count * runs_[run].each;
        return before(topology_->run_of(task, first + count - 1), first + count) - before(run, first);
    }

    /// Of the task's longest instance; 0 if it has none.
    Cycles longest(TaskId task) const { return longest_[task]; }

private:
    struct Run {
        Cycles each = 0;
        Cycles through = 0;  ///< of all the task's instances to the end of this run
    };

    Cycles before(std::size_t run, std::uint64_t instance) const {
        return runs_[run].through - (topology_->run_end(run) - instance) * runs_[run].each;
    }

    const Topology* topology_;
    std::vector<Run> runs_;
    std::vector<Cycles> longest_;
};

/// A graph on one kind of core under one policy.
class Plan {
public:
    /// `price` gives durations on ideal memory. The topology must outlive it.
    Plan(const Topology& topology, const Durations::Price& price, Policy policy);

    const Topology& topology() const { return *topology_; }
    const Durations& durations() const { return durations_; }
    Policy policy(TaskId task) const { return topology_->graph().task(task).policy.value_or(policy_); }

    /// Of tasks that are ready together, that of the lowest rank goes first.
    std::uint32_t rank(TaskId task) const { return ranks_.empty() ? task : ranks_[task]; }
    TaskId ranked(std::uint32_t rank) const { return ranks_.empty() ? rank : ranked_[rank]; }

    Cycles span() const { return span_; }
    /// The tasks, first to last, of a chain as long as the span.
    std::vector<TaskId> critical_path() const;

private:
    void rank_tasks();

    const Topology* topology_;
    Durations durations_;
    Policy policy_;
    std::vector<Cycles> remaining_;  ///< the longest path from each task's start
    Cycles span_ = 0;
    std::vector<std::uint32_t> ranks_, ranked_;  ///< empty where ranks follow declaration order
};

}  // namespace spansim
