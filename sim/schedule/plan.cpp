#include "sim/schedule/plan.hpp"

#include <numeric>
#include <tuple>
#include <unordered_map>

namespace spansim {

Topology::Topology(const GraphRecord& graph) : graph_(&graph), step_places_(graph.size()) {
    std::unordered_map<StepId, std::uint32_t> places;
    run_ends_.reserve(size());
    for (TaskId task = 0; task < size(); ++task) {
        const StepId step = graph.task(task).step;
        const auto [place, added] = places.try_emplace(step, static_cast<std::uint32_t>(steps_.size()));
        if (added) steps_.push_back(step);
        step_places_[task] = place->second;

        std::uint64_t instances = 0;
        for (const InstanceRange& run : graph.ranges(task)) {
            instances = checked_add(instances, run.count);
            run_ends_.push_back(instances);
        }
    }
    link_successors();
    if (has_backward_edge()) {
        sort();
    } else {
        sorted_.resize(size());
        std::iota(sorted_.begin(), sorted_.end(), 0);
    }
}

void Topology::link_successors() {
    successor_starts_.assign(std::size_t{size()} + 1, 0);
    for (TaskId task = 0; task < size(); ++task)
        for (const TaskId predecessor : graph_->predecessors(task)) ++successor_starts_[predecessor];
    std::partial_sum(successor_starts_.begin(), successor_starts_.end(), successor_starts_.begin());
    successors_.resize(successor_starts_.back());
    for (TaskId task = size(); task-- > 0;)
        for (const TaskId predecessor : graph_->predecessors(task))
            successors_[--successor_starts_[predecessor]] = task;
}

bool Topology::has_backward_edge() const {
    for (TaskId task = 0; task < size(); ++task)
        if (!successors(task).empty() && successors(task).front() <= task) return true;
    return false;
}

void Topology::sort() {
    sorted_.reserve(size());
    std::vector<std::uint32_t> unsorted_predecessors(size());
    for (TaskId task = 0; task < size(); ++task)
        unsorted_predecessors[task] = static_cast<std::uint32_t>(graph_->predecessors(task).size());
    for (TaskId task = 0; task < size(); ++task)
        if (unsorted_predecessors[task] == 0) sorted_.push_back(task);
    for (std::size_t released = 0; released < sorted_.size(); ++released)
        for (const TaskId successor : successors(sorted_[released]))
            if (--unsorted_predecessors[successor] == 0) sorted_.push_back(successor);
    if (sorted_.size() != size()) throw InputError("a task graph has a cycle");
}

Durations::Durations(const Topology& topology, const Price& price)
    : topology_(&topology), longest_(topology.size()) {
    runs_.reserve(topology.size());
    for (TaskId task = 0; task < topology.size(); ++task) {
        Cycles through = 0;
        for (const InstanceRange& run : topology.graph().ranges(task)) {
            const Cycles each = price(task, run.profile);
            through = checked_add(through, checked_multiply(each, run.count));
            runs_.push_back({each, through});
            longest_[task] = std::max(longest_[task], each);
        }
    }
}

Plan::Plan(const Topology& topology, const Durations::Price& price, Policy policy)
    : topology_(&topology), durations_(topology, price), policy_(policy), remaining_(topology.size()) {
    for (auto task = topology.sorted().rbegin(); task != topology.sorted().rend(); ++task) {
        Cycles after = 0;
        for (const TaskId successor : topology.successors(*task)) after = std::max(after, remaining_[successor]);
        remaining_[*task] = checked_add(after, durations_.longest(*task));
        span_ = std::max(span_, remaining_[*task]);
    }
    rank_tasks();
}

void Plan::rank_tasks() {
    const auto key = [&](TaskId task) {
        const Cycles path = policy(task) == Policy::critical_path ? remaining_[task] : 0;
        return std::tuple(~path, ~topology_->graph().task(task).priority, task);
    };
    const TaskId size = topology_->size();
    TaskId in_order = 1;
    while (in_order < size && key(in_order - 1) < key(in_order)) ++in_order;
    if (in_order >= size) return;

    std::vector<decltype(key(0))> keys(size);
    for (TaskId task = 0; task < size; ++task) keys[task] = key(task);
    std::ranges::sort(keys);
    ranks_.resize(size);
    ranked_.resize(size);
    for (std::uint32_t rank = 0; rank < size; ++rank) {
        ranked_[rank] = std::get<2>(keys[rank]);
        ranks_[ranked_[rank]] = rank;
    }
}

std::vector<TaskId> Plan::critical_path() const {
    std::vector<TaskId> path;
    for (auto choices = topology_->sorted(); !choices.empty(); choices = topology_->successors(path.back()))
        path.push_back(*std::ranges::max_element(choices, {}, [&](TaskId task) { return remaining_[task]; }));
    return path;
}

}  // namespace spansim
