#include "sim/schedule/topology.hpp"

#include <numeric>
#include <unordered_map>

#include "isa/analysis/ordering.hpp"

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
    TaskOrder order = sort_tasks(graph);
    if (!order.cycle.empty()) throw InputError("a task graph has a cycle");
    sorted_ = std::move(order.sorted);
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

}  // namespace spansim
