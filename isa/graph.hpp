#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "isa/kernel.hpp"
#include "isa/record/recording.hpp"

namespace spansim {

/// Where an instance of a hand-counted task charges its operations.
class Counter {
public:
    void charge(Op op, std::uint64_t times = 1) { ops_[op] = checked_add(ops_[op], times); }
    /// By the name in `latency.NAME`; throws InputError for any other.
    void charge(std::string_view name, std::uint64_t times = 1);
    /// The increment, compare and branch of loop iterations.
    void iterate(std::uint64_t times = 1) {
        for (const Op op : loop_overhead) charge(op, times);
        iterations_ += times;
    }

    const OpCounts& ops() const { return ops_; }
    std::uint64_t iterations() const { return iterations_; }

private:
    OpCounts ops_;
    std::uint64_t iterations_ = 0;
};

namespace detail {

struct TaskDefinition {
    Step step;
    TaskRecord settings;
    std::vector<TaskId> predecessors;
    KernelCode kernel;  ///< of a hand-counted task, only the extents
    std::function<void(Counter&, std::int64_t)> counted;
    Shape tile;  ///< empty, or a factor for each instance axis
};

struct GraphPlan;

struct GraphDefinition {
    std::vector<TaskDefinition> tasks;
    std::vector<ArrayId> inputs;      ///< sorted; see Graph::input
    std::shared_ptr<GraphPlan> plan;  ///< what Program worked out for the tasks as they now stand
};

}  // namespace detail

/// A handle to a task of a Graph. Its setters chain, and may be called between runs.
class Task {
public:
    Task(std::shared_ptr<detail::GraphDefinition> graph, TaskId id) : graph_(std::move(graph)), id_(id) {}

    /// This task starts only when `predecessor` has ended.
    Task after(const Task& predecessor) const;
    Task after(const std::vector<Task>& predecessors) const;
    /// Higher goes first; 0 by default.
    Task priority(std::int32_t priority) const;
    /// In place of the machine's `scheduler.policy` and `scheduler.grain`.
    Task policy(Policy policy) const;
    Task grain(std::uint32_t grain) const;
    /// A new extent, which may be 0, for the first axis of a duplicable task.
    Task quota(std::int64_t quota) const;
    /// Makes an instance compute a block of the original instances in registers, with a factor for each axis. Loads
    /// and computations that they share are done once, and no value changes. Blocks cut short by an edge become
    /// further tasks of the same step. A kernel with `when`, `loop_while` or computed loop bounds stays as it is.
    Task tile(Shape factors) const;
    /// Labels for the task's step: results are also totalled by each.
    Task phase(Phase phase) const;
    Task group(std::string group) const;

private:
    detail::TaskDefinition& edit() const;

    std::shared_ptr<detail::GraphDefinition> graph_;
    TaskId id_;
};

/// Tasks and their order. Tasks of one name, in any graph, make one step of the results.
class Graph {
public:
    /// A duplicable task, with an instance for each point of `extents`: body(Kernel&, Index, Index, ...).
    template <std::size_t Axes, class Body>
    Task parallel(const std::string& name, const std::int64_t (&extents)[Axes], const Body& body) {
        return add(name, Kernel::record({extents, extents + Axes}, [&](Kernel& k, auto indices) {
                       [&]<std::size_t... Axis>(std::index_sequence<Axis...>) { body(k, indices[Axis]...); }
                       (std::make_index_sequence<Axes>{});
                   }));
    }

    /// A regular task: one instance.
    Task serial(std::string name, const std::function<void(Kernel&)>& body);

    /// Hand-counted tasks: ordinary C++, called for each instance at each run, that charges its own operations.
    /// An instance of a duplicable one pays loop overhead without asking. They have no bounds or race checks, and
    /// can be timed only on serial cores with ideal memory.
    Task counted(std::string name, std::int64_t instances, std::function<void(Counter&, std::int64_t)> body);
    Task counted(std::string name, std::function<void(Counter&)> body);

    /// A task from Kernel::record, for a number of axes that is known only at run time.
    Task add(std::string name, KernelCode kernel);

    /// Says that the host fills this array before every run of the graph, which matters to off-chip memory. A graph
    /// that names its inputs promises that its `before` hook writes no others and its `after` hook none, so
    /// --timing-only need not call them to find out.
    template <ArrayElement T>
    void input(const Array<T>& array) {
        add_input(array.id());
    }

private:
    friend class Program;

    void add_input(ArrayId array);

    std::shared_ptr<detail::GraphDefinition> definition_ = std::make_shared<detail::GraphDefinition>();
};

}  // namespace spansim
