#pragma once

// What the scheduler works out about a graph before it knows the number of cores.

#include <functional>

#include "sim/schedule/priced_team.hpp"

namespace spansim {

/// How long each instance of a graph lasts.
class Durations {
public:
    using Price = std::function<Cycles(TaskId, ProfileId)>;

    /// The topology must outlive it.
    Durations(const Topology& topology, const Price& price);

    /// The cycles of `count` instances of a task, back to back. `range` is the one that holds instance `first`.
    Cycles of(TaskId task, std::size_t range, std::uint64_t first, std::uint64_t count) const {
        if (first + count <= topology_->range_end(range)) return count * ranges_[range].each;
        return before(topology_->range_of(task, first + count - 1), first + count) - before(range, first);
    }

    /// The cycles of the task's longest instance; 0 if it has none.
    Cycles longest(TaskId task) const { return longest_[task]; }

private:
    struct Range {
        Cycles each = 0;
        Cycles through = 0;  ///< the cycles of all the task's instances up to the end of this range
    };

    Cycles before(std::size_t range, std::uint64_t instance) const {
        return ranges_[range].through - (topology_->range_end(range) - instance) * ranges_[range].each;
    }

    const Topology* topology_;
    std::vector<Range> ranges_;
    std::vector<Cycles> longest_;
};

/// A graph with its instances' durations on one kind of core, and its tasks' order under one policy.
class PricedGraph {
public:
    /// `price` gives durations on ideal memory. The topology must outlive it.
    PricedGraph(const Topology& topology, const Durations::Price& price, Policy policy);

    const Topology& topology() const { return *topology_; }
    const Durations& durations() const { return durations_; }
    Policy policy(TaskId task) const { return topology_->graph().task(task).policy.value_or(policy_); }
    /// Whether each of the task's dispatches is for a particular core.
    bool is_static(TaskId task) const { return has_static_tasks_ && has_pinned_shares(task); }
    /// Whether the task is one instance that takes time, for any core. Large graphs are made of such tasks.
    bool is_single(TaskId task) const { return is_single_[task] != 0; }
    bool has_static_tasks() const { return has_static_tasks_; }

    /// Null unless the graph has locks, a cyclic split or a task tree.
    const PricedTeam* team() const { return team_.get(); }

    /// Among tasks that are ready together, the one with the lowest rank goes first.
    std::uint32_t rank(TaskId task) const { return ranks_.empty() ? task : ranks_[task]; }
    TaskId ranked(std::uint32_t rank) const { return ranks_.empty() ? rank : ranked_[rank]; }

    Cycles span() const { return span_; }
    /// The tasks, first to last, of a chain as long as the span.
    std::vector<TaskId> critical_path() const;

private:
    bool has_pinned_shares(TaskId task) const {
        const TaskRecord& record = topology_->graph().task(task);
        return record.core != no_id || (record.duplicable && policy(task) == Policy::static_blocks);
    }
    void rank_tasks();

    const Topology* topology_;
    Durations durations_;
    Policy policy_;
    std::vector<Cycles> remaining_;  ///< the longest path from each task's start
    Cycles span_ = 0;
    std::vector<std::uint8_t> is_single_;
    bool has_static_tasks_ = false;
    std::shared_ptr<const PricedTeam> team_;
    std::vector<std::uint32_t> ranks_, ranked_;  ///< empty where ranks follow declaration order
};

}  // namespace spansim
