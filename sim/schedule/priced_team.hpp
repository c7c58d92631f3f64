#pragma once

#include <functional>

#include "isa/record/team.hpp"
#include "sim/schedule/topology.hpp"

namespace spansim {

/// A graph's locks and task tree, with their durations on one kind of core.
class PricedTeam {
public:
    struct Step {
        Cycles at;  ///< from the instance's start, if it never waits
        std::uint32_t lock, name;
        LockStep::Kind kind;
    };

    /// What the instances of one InstanceRange do.
    struct Range {
        TaskId task;
        Cycles cycles;
        std::span<const Step> steps;
    };

    /// The topology must outlive it.
    PricedTeam(const Topology& topology, const std::function<Cycles(TaskId, ProfileId)>& price);
    PricedTeam(const PricedTeam&) = delete;

    const Range& range(std::size_t range) const { return ranges_[range]; }
    std::uint32_t locks() const { return record_ == nullptr ? 0 : record_->locks; }

    /// Null if the graph has none.
    const TaskTree* tree() const { return strands_.empty() ? nullptr : &record_->tree; }
    /// Those of a node and all that it spawns, without its lead.
    std::uint32_t strands(std::uint32_t node) const { return strands_[node]; }
    Cycles tree_span() const { return tree_span_; }

private:
    void measure_tree();

    const TeamRecord* record_;
    std::unordered_map<ProfileId, std::vector<Step>> steps_;
    std::vector<Range> ranges_;
    std::vector<std::uint32_t> strands_;
    Cycles tree_span_ = 0;
};

}  // namespace spansim
