#include "sim/schedule/priced_graph.hpp"

#include <tuple>

namespace spansim {

Durations::Durations(const Topology& topology, const Price& price)
    : topology_(&topology), longest_(topology.size()) {
    ranges_.reserve(topology.size());
    for (TaskId task = 0; task < topology.size(); ++task) {
        Cycles through = 0;
        for (const InstanceRange& range : topology.graph().ranges(task)) {
            const Cycles each = price(task, range.profile);
            through = checked_add(through, checked_multiply(each, range.count));
            ranges_.push_back({each, through});
            longest_[task] = std::max(longest_[task], each);
        }
    }
}

PricedGraph::PricedGraph(const Topology& topology, const Durations::Price& price, Policy policy)
    : topology_(&topology),
      durations_(topology, price),
      policy_(policy),
      remaining_(topology.size()),
      is_single_(topology.size()) {
    bool has_team = topology.graph().team != nullptr;
    for (auto task = topology.sorted().rbegin(); task != topology.sorted().rend(); ++task) {
        // Until now this held the longest path from the start of any successor.
        const Cycles path = remaining_[*task] = checked_add(remaining_[*task], durations_.longest(*task));
        for (const TaskId predecessor : topology.graph().predecessors(*task))
            remaining_[predecessor] = std::max(remaining_[predecessor], path);
        span_ = std::max(span_, path);
        has_team |= topology.graph().task(*task).split == Split::cyclic;
        const bool is_static = has_pinned_shares(*task);
        has_static_tasks_ |= is_static;
        is_single_[*task] = !is_static && topology.instances(*task) == 1 && durations_.longest(*task) != 0;
    }
    if (has_team) team_ = std::make_shared<PricedTeam>(topology, price);
    if (has_team && team_->tree() != nullptr) span_ = team_->tree_span();
    rank_tasks();
}

void PricedGraph::rank_tasks() {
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

std::vector<TaskId> PricedGraph::critical_path() const {
    std::vector<TaskId> path;
    for (auto choices = topology_->sorted(); !choices.empty(); choices = topology_->successors(path.back()))
        path.push_back(*std::ranges::max_element(choices, {}, [&](TaskId task) { return remaining_[task]; }));
    return path;
}

}  // namespace spansim
