#include "sim/schedule/topology.hpp"

#include <numeric>
#include <unordered_map>

namespace spansim {

Topology::Topology(const GraphRecord& graph) : graph_(&graph), step_places_(graph.size()) {
    std::unordered_map<StepId, std::uint32_t> places;
    std::uint32_t place = 0;
    range_ends_.reserve(size());
    for (TaskId task = 0; task < size(); ++task) {
        const StepId step = graph.task(task).step;
        if (task == 0 || step != graph.task(task - 1).step) {
            place = places.try_emplace(step, static_cast<std::uint32_t>(steps_.size())).first->second;
            if (place == steps_.size()) steps_.push_back(step);
        }
        step_places_[task] = place;

        std::uint64_t instances = 0;
        for (const InstanceRange& range : graph.ranges(task)) {
            instances = checked_add(instances, range.count);
            range_ends_.push_back(instances);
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

}  // namespace spansim
