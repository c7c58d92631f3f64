// What a DOT file's attributes mean. sim/report/dot.cpp writes them.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "workloads/graph/costs.hpp"
#include "workloads/graph/dot_dialects.hpp"
#include "workloads/graph/formats.hpp"

namespace spansim::graph_file {
namespace {

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t largest_int = std::numeric_limits<std::int32_t>::max();

/// One node's attributes, checked.
class Attributes {
public:
    /// `cost_name` is what the file calls the attribute `size`.
    Attributes(const std::string& path, const DotGraph& graph, std::size_t node,
               std::string_view cost_name = "size")
        : path_(path), graph_(graph), node_(node), cost_name_(cost_name) {}

    std::int64_t stage() const { return whole("stage", 1, largest_int, 1); }
    std::int64_t runs() const { return whole("runs", 1, largest, 1); }

    TaskRecord settings() const {
        TaskRecord task;
        task.priority = static_cast<std::int32_t>(whole("priority", -largest_int - 1, largest_int, 0));
        task.grain = static_cast<std::uint32_t>(whole("grain", 1, std::numeric_limits<std::uint32_t>::max(), 0));
        task.duplicable = has("instances") || has("sizes");
        if (has("policy")) {
            const auto* name = std::ranges::find(policy_names, lower_case(trim(text("policy"))));
            if (name == policy_names.end()) refuse_value("policy", "list, critical-path or static");
            task.policy = static_cast<Policy>(name - policy_names.begin());
        }
        return task;
    }

    /// Appends the costs of the node's instances, in their order.
    void append_costs(std::vector<StatedCost>& costs) const {
        if (has("sizes")) return append_unequal_costs(costs);
        costs.push_back(size());
        costs.back().instances = whole("instances", 0, largest, 1);
    }

    [[noreturn]] void refuse_node(const std::string& problem) const {
        const DotNode& node = graph_.nodes[node_];
        refuse(path_, node.line, fmt::format("node {} {}", quoted_excerpt(node.name), problem));
    }

private:
    std::string_view text(std::string_view key) const { return graph_.value(node_, key); }
    bool has(std::string_view key) const { return !text(key).empty(); }

    std::int64_t whole(std::string_view key, std::int64_t least, std::int64_t most, std::int64_t absent) const {
        if (!has(key)) return absent;
        const auto number = parse_whole(text(key));
        if (number && *number >= least && *number <= most) return *number;
        refuse_value(key, fmt::format("a whole number from {} to {}", least, most));
    }

    [[noreturn]] void refuse_value(std::string_view key, const std::string& expected) const {
        refuse_node(fmt::format("has {} {}; expected {}", key, quoted_excerpt(text(key)), expected));
    }

    StatedCost size() const {
        if (!has("size")) {
            // SimGrid's files name their entry and exit without declaring them.
            if (const std::string& name = graph_.nodes[node_].name; name == "root" || name == "end") return {};
            refuse_node(fmt::format("is an unknown task, with no {0}; expected a declaration such as [{0}=100]",
                                    cost_name_));
        }
        const auto cost = parse_cost(text("size"));
        if (!cost) refuse_value(cost_name_, "a cost from 0 to 2^63 - 1 cycles");
        return *cost;
    }

    /// "5 3*8" is one instance of 5 cycles, then three of 8.
    void append_unequal_costs(std::vector<StatedCost>& costs) const {
        std::int64_t listed = 0;
        for (const std::string_view word : words(text("sizes"))) {
            const auto parts = split(word, "*");
            const std::int64_t count = parts.size() == 1 ? 1 : parse_whole(parts.front()).value_or(-1);
            const auto cost = parse_cost(parts.back());
            if (parts.size() > 2 || count < 0 || count > largest - listed || !cost)
                refuse_node(fmt::format("has {} in its sizes; expected CYCLES or COUNT*CYCLES, numbers from 0",
                                        quoted_excerpt(word)));
            costs.push_back(*cost);
            costs.back().instances = count;
            listed += count;
        }
        if (whole("instances", 0, largest, listed) != listed)
            refuse_value("instances", fmt::format("{}, as its sizes list", listed));
    }

    const std::string& path_;
    const DotGraph& graph_;
    std::size_t node_;
    std::string_view cost_name_;
};

/// The attribute that `typed` is probably a slip for, or "". Short names are near many innocent words, as `stage`
/// is near `shape`, so only their singulars and plurals count.
std::string intended_attribute(const std::string& typed, bool has_costs) {
    for (std::string name : {"instances", "priority", "policy", "size", "grain", "stage", "runs"}) {
        if (typed == name || typed == "sizes") return "";
        if (name.size() > 5 ? !suggestion(typed, {name}).empty() : typed + "s" == name || typed == name + "s")
            return name;
    }
    const std::string size = "size";
    return !has_costs && (typed == "siz" || std::ranges::is_permutation(typed, size)) ? size : "";
}

/// Unknown attributes are for drawing, and are ignored. To ignore a misspelt one would give a wrong figure.
void refuse_misspellings(const DotGraph& graph, const std::string& path) {
    for (const auto& [typed, values] : graph.node_attributes) {
        const std::string intended = intended_attribute(typed, graph.has("size") || graph.has("sizes"));
        for (std::size_t node = 0; !intended.empty() && node < values.size(); ++node)
            if (!values[node].empty() && graph.value(node, intended).empty())
                Attributes(path, graph, node)
                    .refuse_node(fmt::format("has the unknown attribute {}; did you mean '{}'?",
                                             quoted_excerpt(typed), intended));
    }
}

}  // namespace

Outcome read_dot(const std::string& path, Recorder& recorder) {
    DotGraph graph = parse_dot(path);
    const std::vector<DotNode>& nodes = graph.nodes;
    if (nodes.empty()) refuse(path, 1, "found no nodes; expected a task such as a [size=100]");
    std::int64_t edges = 0;
    for (const DotNode& node : nodes) edges += std::ssize(node.predecessors);
    Outcome outcome;
    outcome.results = {{"tasks", std::ssize(nodes)}, {"edges", edges}};
    outcome.assumptions.emplace_back("edge sizes not modelled");
    refuse_misspellings(graph, path);
    const std::string cost_name = translate_dialect(graph, path, outcome.notes);

    // Each stage is a graph of its own, in which a node has its task's number.
    std::map<std::int64_t, std::vector<std::size_t>> stages;
    std::vector<std::pair<std::int64_t, TaskId>> places;
    std::vector<StatedCost> costs;
    std::vector<std::size_t> cost_starts{0};
    for (std::size_t node = 0; node < nodes.size(); ++node) {
        const Attributes attributes(path, graph, node, cost_name);
        auto& [stage, members] = *stages.try_emplace(attributes.stage()).first;
        places.emplace_back(stage, members.size());
        members.push_back(node);
        attributes.append_costs(costs);
        cost_starts.push_back(costs.size());
    }
    const int decimals = significant_decimals(costs);
    if (decimals > 0) {
        outcome.results.push_back({"cycles_per_unit", std::pow(10.0, decimals)});
        outcome.notes.push_back(
            fmt::format("Costs have fractions, so a cost of 1 is taken as {:g} cycles.", std::pow(10.0, decimals)));
    } else if (std::ranges::any_of(costs, [](const StatedCost& cost) { return cost.fraction > 0; })) {
        outcome.notes.emplace_back("Sizes with fractions are rounded to the nearest cycle.");
    }

    GraphBuilder builder(recorder, path, nodes.size(), stages.size() == 1 ? edges : 0);
    std::vector<TaskId> predecessors;
    std::vector<InstanceRange> instances;
    for (const auto& [stage, members] : stages) {
        const std::int64_t runs = Attributes(path, graph, members.front()).runs();
        for (const std::size_t member : members) {
            const Attributes attributes(path, graph, member);
            if (attributes.runs() != runs)
                attributes.refuse_node(fmt::format("has runs {}; expected {}, as the first node of stage {} has",
                                                   attributes.runs(), runs, stage));
            predecessors.clear();
            for (const std::size_t from : nodes[member].predecessors) {
                if (places[from].first != stage)
                    attributes.refuse_node(
                        fmt::format("has an edge from {} in another stage; expected edges only within a stage",
                                    quoted_excerpt(nodes[from].name)));
                predecessors.push_back(places[from].second);
            }
            instances.clear();
            for (std::size_t i = cost_starts[member]; i < cost_starts[member + 1]; ++i)
                append_instances(instances, builder.costing(costs[i].cycles(decimals)), costs[i].instances);
            builder.add(nodes[member].name, nodes[member].line, attributes.settings(), instances, predecessors);
        }
        builder.run(runs);
    }
    return outcome;
}

}  // namespace spansim::graph_file
