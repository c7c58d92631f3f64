#include "sim/schedule/priced_team.hpp"

namespace spansim {

PricedTeam::PricedTeam(const Topology& topology, const std::function<Cycles(TaskId, ProfileId)>& price)
    : record_(topology.graph().team.get()) {
    for (TaskId task = 0; task < topology.size(); ++task)
        for (const InstanceRange& range : topology.graph().ranges(task)) {
            Range& priced = ranges_.emplace_back(Range{task, price(task, range.profile), {}});
            if (record_ == nullptr || !record_->lock_steps.contains(range.profile)) continue;
            std::vector<Step>& steps = steps_[range.profile];
            if (Cycles at = 0; steps.empty())
                for (const LockStep& step : record_->lock_steps.at(range.profile)) {
                    if (step.before != no_id) at = std::min(at + price(task, step.before), priced.cycles);
                    steps.push_back({at, step.lock, step.name, step.kind});
                }
            priced.steps = steps;
        }
    if (record_ != nullptr && !record_->tree.nodes.empty()) measure_tree();
}

void PricedTeam::measure_tree() {
    /// With unlimited cores and from a node's start: when it ends, and when it and all that it spawns have.
    struct Ends {
        Cycles own = 0, all = 0;
    };
    const TaskTree& tree = record_->tree;
    std::vector<Ends> ends(tree.nodes.size());
    strands_.resize(tree.nodes.size());
    std::vector<Cycles> groups;  // when the nodes spawned in each open group have all ended
    for (std::size_t node = 0; node < tree.nodes.size(); ++node) {
        Cycles now = 0, children = 0, all = 0;
        groups.assign(1, 0);
        const auto run = [&](std::uint32_t strand) {
            now += ranges_[strand].cycles;
            ++strands_[node];
        };
        for (const auto [kind, operand] : tree.entries_of(node)) {
            if (kind == TaskTree::Entry::strand) run(operand);
            if (kind == TaskTree::Entry::wait) now = std::max(now, children);
            if (kind == TaskTree::Entry::group) groups.push_back(0);
            if (kind == TaskTree::Entry::end_group) {
                now = std::max(now, groups.back());
                groups.pop_back();
            }
            if (kind != TaskTree::Entry::spawn) continue;
            if (tree.nodes[operand].lead != no_id) run(tree.nodes[operand].lead);
            strands_[node] += strands_[operand];
            children = std::max(children, now + ends[operand].own);
            groups.back() = std::max(groups.back(), now + ends[operand].all);
            all = std::max(all, groups.back());
        }
        ends[node] = {now, std::max(now, all)};
    }
    tree_span_ = ends.back().all;
}

}  // namespace spansim
