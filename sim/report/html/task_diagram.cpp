#include "sim/report/html/task_diagram.hpp"

#include <algorithm>
#include <optional>

#include "sim/report/html/markup.hpp"
#include "sim/report/summary.hpp"

namespace spansim {
namespace {

constexpr double box_height = 19, widest_box = 230, narrowest_box = 44, tallest = 1100;
constexpr double diagram_margin = 8, bend_share = 0.12;
constexpr Pen plain_edge{"#aab2bc", 1}, critical_edge{colour::red, 2.5};

/// A task, or a bend that leads an edge through a layer between its ends.
struct LayoutNode {
    std::optional<std::size_t> task;
    /// The nodes of the layer above that lead here, and whether each edge is critical.
    std::vector<std::pair<std::size_t, bool>> above;
    double x = 0;
    double room = 0;  ///< the width that it may take
};

struct GraphLayout {
    std::vector<LayoutNode> nodes;  ///< the tasks first
    std::vector<std::vector<std::size_t>> layers;
};

std::vector<std::size_t> depths_of(const std::vector<GraphNode>& tasks) {
    std::vector<std::size_t> depths(tasks.size());
    for (bool moved = true; moved;) {
        moved = false;
        for (std::size_t task = 0; task < tasks.size(); ++task)
            for (const std::size_t before : tasks[task].predecessors)
                if (depths[task] <= depths[before]) {
                    depths[task] = depths[before] + 1;
                    moved = true;
                }
    }
    return depths;
}

GraphLayout layered(const MainGraph& graph) {
    const auto depths = depths_of(graph.nodes);
    GraphLayout layout;
    layout.layers.resize(depths.empty() ? 0 : *std::ranges::max_element(depths) + 1);
    for (std::size_t task = 0; task < depths.size(); ++task) {
        layout.nodes.push_back({task, {}});
        layout.layers[depths[task]].push_back(task);
    }
    for (std::size_t task = 0; task < depths.size(); ++task)
        for (const std::size_t before : graph.nodes[task].predecessors) {
            const bool critical =
                std::ranges::adjacent_find(graph.path, [&](const PathTask& from, const PathTask& to) {
                    return from.task == before && to.task == task;
                }) != graph.path.end();
            std::size_t above = before;
            for (std::size_t depth = depths[before] + 1; depth < depths[task]; ++depth) {
                layout.nodes.push_back({std::nullopt, {{above, critical}}});
                above = layout.nodes.size() - 1;
                layout.layers[depth].push_back(above);
            }
            layout.nodes[task].above.emplace_back(above, critical);
        }
    return layout;
}

/// Orders each layer by where its nodes' edges come from, which avoids most crossings, and centres it.
void spread(GraphLayout& layout, double width) {
    auto& nodes = layout.nodes;
    for (auto& layer : layout.layers) {
        double shares = 0;
        for (const std::size_t id : layer) {
            LayoutNode& node = nodes[id];
            for (const auto& edge : node.above)
                node.x += nodes[edge.first].x / static_cast<double>(node.above.size());
            shares += node.task ? 1 : bend_share;
        }
        std::ranges::stable_sort(layer, {}, [&](std::size_t id) { return nodes[id].x; });
        const double share = std::min(widest_box, (width - 2 * diagram_margin) / shares);
        double x = (width - share * shares) / 2;
        for (const std::size_t id : layer) {
            nodes[id].room = nodes[id].task ? share : share * bend_share;
            nodes[id].x = x + nodes[id].room / 2;
            x += nodes[id].room;
        }
    }
}

std::string tip_of(const GraphNode& task) { return task.label + ": " + counted(task.cycles, "cycle"); }

void draw_task(Svg& svg, const GraphNode& task, Point at, double room, bool critical) {
    const std::string label = shortened(task.label, room - 12, small_chart_font);
    const double width = text_width(label, small_chart_font) + 8;
    svg.rectangle({at.x - width / 2, at.y - box_height / 2}, {width, box_height},
                  critical ? "#fbe6e3" : colour::white, tip_of(task),
                  critical ? Pen{colour::red, 2} : Pen{colour::grey});
    svg.text(at, label, {Anchor::middle, small_chart_font});
}

}  // namespace

Svg draw(const MainGraph& graph, double width) {
    GraphLayout layout = layered(graph);
    spread(layout, width);
    const double pitch =
        std::min(46.0, tallest / static_cast<double>(std::max<std::size_t>(1, layout.layers.size())));
    const bool has_boxes = pitch >= box_height + 6 && std::ranges::all_of(layout.nodes, [](const LayoutNode& node) {
                               return !node.task || node.room >= narrowest_box;
                           });
    const double half = has_boxes ? box_height / 2 : 0;

    Svg svg(width);
    const std::array legend{LegendEntry{"critical path", LegendEntry::Mark::line, critical_edge},
                            LegendEntry{"other dependences", LegendEntry::Mark::line, plain_edge}};
    const double top = svg.legend(legend) + box_height;
    const auto for_each_node = [&](const auto& action) {
        for (std::size_t depth = 0; depth < layout.layers.size(); ++depth)
            for (const std::size_t id : layout.layers[depth])
                action(layout.nodes[id], top + pitch * static_cast<double>(depth));
    };
    for (const bool critical : {false, true})
        for_each_node([&](const LayoutNode& node, double y) {
            for (const auto& edge : node.above)
                if (edge.second == critical)
                    svg.line(
                        {{layout.nodes[edge.first].x, y - pitch + half}, {node.x, y - half}, {node.x, y + half}},
                        critical ? critical_edge : plain_edge);
        });
    double bottom = top;
    for_each_node([&](const LayoutNode& node, double y) {
        if (!node.task) return;
        const GraphNode& task = graph.nodes[*node.task];
        const bool critical = std::ranges::count(graph.path, *node.task, &PathTask::task) != 0;
        if (has_boxes)
            draw_task(svg, task, {node.x, y}, node.room, critical);
        else
            svg.dot({node.x, y}, critical ? 4.5 : 3, critical ? colour::red : colour::blue, tip_of(task));
        if (!has_boxes && critical && pitch >= small_chart_font) {
            const bool to_the_left = node.x > width / 2;
            svg.text(
                {node.x + (to_the_left ? -7 : 7), y}, shortened(task.label, width / 3, small_chart_font),
                {.anchor = to_the_left ? Anchor::end : Anchor::start, .size = small_chart_font, .has_halo = true});
        }
        bottom = y;
    });
    svg.set_height(bottom + box_height);
    return svg;
}

}  // namespace spansim
