#pragma once

// DOT's syntax, through Graphviz's cgraph. Nothing here knows what an attribute means.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace spansim::graph_file {

struct DotNode {
    std::string name;
    std::size_t line = 0;
    std::vector<std::uint32_t> predecessors;  ///< places in the list of nodes
};

/// The names of attributes are in lower case.
struct DotGraph {
    std::string name;
    /// In the order of declaration: a node is declared by the first statement that gives it attributes, or without
    /// one, where it is first named.
    std::vector<DotNode> nodes;
    /// The attributes that some node has, each with a value for every node: "" for those that lack it.
    std::map<std::string, std::vector<std::string>, std::less<>> node_attributes;
    std::set<std::string> edge_attributes;

    bool has(std::string_view key) const { return node_attributes.contains(key); }
    std::string_view value(std::size_t node, std::string_view key) const {
        const auto values = node_attributes.find(key);
        return values != node_attributes.end() ? values->second[node] : std::string_view();
    }
};

/// Throws InputError unless the file holds one digraph.
DotGraph parse_dot(const std::string& path);

}  // namespace spansim::graph_file
