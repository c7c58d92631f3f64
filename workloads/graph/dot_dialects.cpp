#include "workloads/graph/dot_dialects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "isa/support/text.hpp"
#include "workloads/graph/builder.hpp"

namespace spansim::graph_file {
namespace {

/// Taskflow draws a condition as a diamond, and a module, which stands for another of the file's clusters, as
/// box3d.
void refuse_taskflow_control(const DotGraph& graph, const std::string& path) {
    for (std::size_t node = 0; node < graph.nodes.size(); ++node)
        if (const auto shape = graph.value(node, "shape"); shape == "diamond" || shape == "box3d")
            refuse(
                path, graph.nodes[node].line,
                fmt::format("node {} is a {} task of Taskflow; expected only tasks that each run once",
                            quoted_excerpt(graph.nodes[node].name), shape == "diamond" ? "condition" : "module"));
}

/// Dask names nodes by their hashes, and draws each task as a circle that leads to a box, its result.
bool is_dask(const DotGraph& graph) {
    bool has_task = false;
    for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
        const std::string_view shape = graph.value(node, "shape");
        if ((shape != "box" && shape != "circle") || !parse_integer(graph.nodes[node].name)) return false;
        for (const std::uint32_t from : graph.nodes[node].predecessors)
            if (shape == "circle" && graph.value(from, "shape") == "circle") return false;
        has_task = has_task || shape == "circle";
    }
    return has_task &&
           std::ranges::any_of(graph.nodes, [](const DotNode& node) { return !node.predecessors.empty(); });
}

/// The tools that write no costs name their nodes by numbers or addresses, and put the task's name in the label.
void give_unit_costs(DotGraph& graph, std::vector<std::string>& notes) {
    const bool boxes_are_data = is_dask(graph);
    std::vector<std::string>& sizes = graph.node_attributes["size"];
    for (std::size_t node = 0; node < graph.nodes.size(); ++node) {
        sizes.emplace_back(boxes_are_data && graph.value(node, "shape") == "box" ? "0" : "1");
        if (const auto label = graph.value(node, "label"); !label.empty() && label != "\\N")
            graph.nodes[node].name = printable(boost::replace_all_copy(std::string(label), "\\n", " "));
    }
    notes.push_back(fmt::format("The file gives no costs, so each task costs 1 cycle{}; give each node a size.",
                                boxes_are_data ? ", and Dask's boxes, which are data, nothing" : ""));
}

/// SimGrid puts `root` before every task that has no predecessor, and `end` after every task that has no successor.
/// That changes no time unless they have a cost. A `root` that waits, or an `end` that is waited for, is not
/// SimGrid's.
void add_simgrid_edges(DotGraph& graph, std::vector<std::string>& notes) {
    auto& nodes = graph.nodes;
    const auto with_cost = [&](std::string_view name) {
        const std::size_t node = std::ranges::find(nodes, name, &DotNode::name) - nodes.begin();
        return node < nodes.size() && parse_number(graph.value(node, "size")).value_or(0) > 0 ? node : nodes.size();
    };
    const std::size_t root = with_cost("root"), end = with_cost("end");
    std::vector<bool> has_successor(nodes.size());
    for (const DotNode& node : nodes)
        for (const std::uint32_t from : node.predecessors) has_successor[from] = true;
    const bool has_root = root < nodes.size() && nodes[root].predecessors.empty();
    const bool has_end = end < nodes.size() && !has_successor[end];

    bool added = false;
    const auto add_edge = [&](std::size_t from, std::size_t to) {
        if (from == to || graph.value(from, "stage") != graph.value(to, "stage")) return;
        nodes[to].predecessors.push_back(static_cast<std::uint32_t>(from));
        added = has_successor[from] = true;
    };
    for (std::size_t node = 0; has_root && node < nodes.size(); ++node)
        if (nodes[node].predecessors.empty()) add_edge(root, node);
    for (std::size_t node = 0; has_end && node < nodes.size(); ++node)
        if (!has_successor[node]) add_edge(node, end);
    if (added) notes.emplace_back("As in SimGrid, every task follows 'root' and precedes 'end'.");
}

}  // namespace

std::string translate_dialect(DotGraph& graph, const std::string& path, std::vector<std::string>& notes) {
    if (graph.name == "Taskflow") refuse_taskflow_control(graph, path);
    if (graph.has("size") || graph.has("sizes")) {
        // `show graph` writes every edge, and a workload may well have tasks called root and end.
        if (graph.name != "spansim") add_simgrid_edges(graph, notes);
        return "size";
    }
    for (const char* name : {"weight", "cost"}) {
        if (!graph.has(name)) continue;
        graph.node_attributes["size"] = graph.node_attributes[name];
        notes.push_back(
            fmt::format("Each node's {} is taken as its cycles{}.", name,
                        graph.edge_attributes.contains(name) ? fmt::format("; edge {}s are free", name) : ""));
        return name;
    }
    give_unit_costs(graph, notes);
    return "size";
}

}  // namespace spansim::graph_file
