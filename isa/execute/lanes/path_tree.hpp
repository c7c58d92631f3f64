#pragma once

#include <unordered_map>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

/// The Paths that lanes have taken so far, as a tree, so that a lane needs one word for its whole Path. An edge is
/// a loop's trip count, or the outcomes of up to 31 tests: the earliest in the highest bit, below a leading 1.
class PathTree {
public:
    using Node = std::uint32_t;
    static constexpr Node root = 0;
    static constexpr Word no_outcomes = 1;
    static constexpr int most_outcomes = 31;

    /// These throw InputError for a Path that is too long.
    Node after_trips(Node node, Word trips) { return child(std::uint64_t{node} << 33 | trips_flag | trips); }
    Node after_outcomes(Node node, Word outcomes) { return child(std::uint64_t{node} << 33 | outcomes); }

    std::size_t size() const { return nodes_.size(); }
    Path path_to(Node node) const;

private:
    /// The parent, `trips_flag` or not, and the word.
    using Edge = std::uint64_t;
    static constexpr Edge trips_flag = Edge{1} << 32;

    Node child(Edge edge) {
        auto& [cached, node] = recent_[edge * 0x9e3779b97f4a7c15 >> 52];
        if (cached != edge) {
            node = find_or_add(edge);
            cached = edge;
        }
        return node;
    }
    Node find_or_add(Edge edge);

    struct Entry {
        Edge from_parent = 0;
        std::size_t length = 0;
    };
    std::vector<Entry> nodes_{1};
    std::unordered_map<Edge, Node> children_;
    /// A cache of `children_`. No edge is 0, so an unused entry matches none.
    std::vector<std::pair<Edge, Node>> recent_{4096};
};

}  // namespace spansim
