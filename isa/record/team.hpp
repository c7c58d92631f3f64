#pragma once

// What a graph needs beside its tasks and edges when a team of OpenMP's threads ran it.

#include <unordered_map>

#include "isa/record/recording.hpp"

namespace spansim {

/// A point inside an instance at which it may have to wait for another core.
struct LockStep {
    enum class Kind : std::uint8_t {
        acquire,
        release,
        take_turn,  ///< waits until every earlier instance of its task has passed its turn, if it takes one
        pass_turn
    };

    ProfileId before = no_id;  ///< the work since the step before, or since the start; no_id for none
    std::uint32_t lock = 0;    ///< numbered within the graph
    std::uint32_t name = 0;    ///< in Recording::lock_names
    Kind kind = Kind::acquire;
};

/// Regular tasks that create tasks and wait for them, with equal subtrees kept once. It stands for the graph that
/// has a task for each strand, in depth-first order.
struct TaskTree {
    struct Entry {
        enum Kind : std::uint32_t {
            strand,     ///< `operand` numbers an InstanceRange, through all the tasks of the tree's GraphRecord
            spawn,      ///< `operand` is a node, which the strands that follow do not wait for
            wait,       ///< for the nodes that this one has spawned
            group,      ///< begins one
            end_group,  ///< waits for the nodes spawned in the group, and for all that those spawn
        };

        Kind kind : 3;
        std::uint32_t operand : 29;
    };

    struct Node {
        std::uint32_t end;           ///< of its entries, which start where the last node's end
        std::uint32_t lead = no_id;  ///< a strand that its parent runs just before spawning it
    };

    std::vector<Entry> entries;
    std::vector<Node> nodes;  ///< each after those that it spawns; the last is the root

    std::span<const Entry> entries_of(std::size_t node) const {
        return {entries.data() + (node == 0 ? 0 : nodes[node - 1].end), entries.data() + nodes[node].end};
    }
};

struct TeamRecord {
    /// Of the profiles that have any. An instance releases all that it acquires.
    std::unordered_map<ProfileId, std::vector<LockStep>> lock_steps;
    std::uint32_t locks = 0;
    /// If it has nodes, the GraphRecord is only a summary: a task for each step, with all of that step's strands.
    TaskTree tree;
};

}  // namespace spansim
