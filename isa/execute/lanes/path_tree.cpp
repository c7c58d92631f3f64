#include "isa/execute/lanes/path_tree.hpp"

#include <bit>

#include "isa/execute/reference.hpp"

namespace spansim {

PathTree::Node PathTree::find_or_add(Edge edge) {
    const auto [entry, added] = children_.try_emplace(edge, static_cast<Node>(nodes_.size()));
    if (added) {
        const std::size_t choices = (edge & trips_flag) != 0 ? 1 : std::bit_width(static_cast<Word>(edge)) - 1;
        nodes_.push_back({edge, nodes_[edge >> 33].length + choices});
        check_path_length(nodes_.back().length);
    }
    return entry->second;
}

Path PathTree::path_to(Node node) const {
    Path path(nodes_[node].length);
    for (auto last = path.rbegin(); node != root; node = static_cast<Node>(nodes_[node].from_parent >> 33)) {
        auto word = static_cast<Word>(nodes_[node].from_parent);
        if ((nodes_[node].from_parent & trips_flag) != 0)
            *last++ = word;
        else
            for (; word != no_outcomes; word >>= 1) *last++ = word & 1;
    }
    return path;
}

}  // namespace spansim
