#include "workloads/graph/dot_syntax.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/graph/graphviz.hpp>

#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/graph/builder.hpp"
#include "workloads/graph/dot_outline.hpp"

namespace spansim::graph_file {
namespace {

constexpr std::uint64_t largest_file = 64 * mebibyte;

/// Takes what Boost.Graph's parser finds: every node, then every edge.
class NodeList final : public boost::detail::graph::mutate_graph {
public:
    using Edge = boost::detail::graph::edge_t;

    bool is_directed() const override { return true; }
    void do_add_vertex(const std::string& name) override { nodes[name].name = name; }
    void do_add_edge(const Edge&, const std::string& from, const std::string& to) override {
        edges.emplace_back(from, to);
    }
    void set_node_property(const std::string& key, const std::string& name, const std::string& value) override {
        // Graphviz writes "" for an attribute that a node lacks.
        if (!value.empty()) nodes[name].attributes[lower_case(key)] = value;
    }
    void set_edge_property(const std::string&, const Edge&, const std::string&) override {}
    void set_graph_property(const std::string&, const std::string&) override {}
    void finish_building_graph() override {}

    std::map<std::string, DotNode> nodes;
    std::vector<std::pair<std::string, std::string>> edges;
};

/// Gives the parser's complaint, or "" if it has none.
std::string parse(const std::string& text, NodeList& list) {
    try {
        boost::detail::graph::read_graphviz_new(text, &list);
        return "";
    } catch (const boost::undirected_graph_error&) {
        return "found an undirected graph; expected a digraph";
    } catch (const boost::bad_graphviz_syntax& error) {
        return fmt::format("not DOT: {:.200}", error.what());
    } catch (const std::runtime_error&) {
        return "a string or a run of blank lines is too long for the DOT parser; split a string as \"...\" + "
               "\"...\"";
    }
}

/// The parser names no line, but the line at fault ends the shortest start of the text that draws its complaint.
std::size_t line_of(const std::string& complaint, const std::string& text) {
    std::vector<std::size_t> ends;
    for (std::size_t at = 0; at < text.size(); ++at)
        if (text[at] == '\n' || at + 1 == text.size()) ends.push_back(at + 1);
    if (complaint.find("<eof>") != std::string::npos) return std::max<std::size_t>(ends.size(), 1);
    const auto at_fault = std::partition_point(ends.begin(), ends.end(), [&](std::size_t end) {
        NodeList unused;
        return parse(text.substr(0, end), unused) != complaint;
    });
    return static_cast<std::size_t>(at_fault - ends.begin()) + 1;
}

}  // namespace

std::vector<DotNode> parse_dot(const std::string& path) {
    std::string saved = boost::replace_all_copy(read_text(path, largest_file), "\r\n", "\n");
    std::ranges::replace(saved, '\r', '\n');
    auto [declarations, text] = outline_dot(path, saved);
    NodeList list;
    if (const std::string complaint = parse(text, list); !complaint.empty())
        refuse(path, line_of(complaint, text), complaint);

    // A name pieced together from several strings is not in the outline, and comes last.
    std::multimap<std::size_t, DotNode*> by_order;
    for (auto& [name, node] : list.nodes) {
        const Declaration& declared = declarations.try_emplace(name, Declaration{text.size(), 1}).first->second;
        node.line = declared.line;
        by_order.emplace(declared.order, &node);
    }
    std::vector<DotNode> nodes;
    std::unordered_map<std::string, std::size_t> places;
    for (const auto& [order, node] : by_order) {
        places[node->name] = nodes.size();
        boost::replace_all(node->name, "\\\\", "\\");  // As Graphviz shows it.
        nodes.push_back(std::move(*node));
    }
    for (const auto& [from, to] : list.edges) nodes[places[to]].predecessors.push_back(places[from]);
    return nodes;
}

}  // namespace spansim::graph_file
