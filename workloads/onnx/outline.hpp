#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "workloads/onnx/operators.hpp"

namespace spansim::onnx_model {

/// What follows from a graph's names alone, whatever the shapes.
struct Outline {
    /// Takes the nodes that `results` depend on. Throws InputError, listing them all, if some are not supported.
    Outline(const Model& model, std::vector<std::string> results);

    struct Entry {
        const proto::NodeProto* message;
        const Operator* definition = nullptr;
        nn::Label label = {};  ///< no two have the same name
        /// The branch of an If that the node is in, or null. The If comes first, and gives no outputs itself.
        const proto::GraphProto* branch = nullptr;
    };
    /// A node that reads a value, and at which of its inputs.
    struct Use {
        std::size_t node;
        int input;
    };

    const std::vector<Use>& uses_of(const std::string& name) const;
    /// Whether a node of this operator gives the value.
    bool comes_from(const std::string& name, const std::string& type) const;

    std::vector<std::string> results;
    std::vector<Entry> nodes;  ///< in the model's order
    std::unordered_map<std::string, std::vector<Use>> uses;
    std::unordered_map<std::string, std::size_t> producers;  ///< the node that gives each value
    /// Values that are left for their readers to compute: they have one reader, or readers that share one kernel.
    std::unordered_set<std::string> deferred;

private:
    /// Appends a graph's nodes to `nodes`, with those of both branches after each If.
    void list_nodes(const proto::GraphProto& graph, const proto::GraphProto* branch);

    /// Identity nodes, which give a branch's outputs the names of its If's.
    std::deque<proto::NodeProto> branch_outputs_;
};

}  // namespace spansim::onnx_model
