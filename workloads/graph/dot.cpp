// What a DOT file's attributes mean. sim/report/dot.cpp writes them.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "workloads/graph/dot_syntax.hpp"
#include "workloads/graph/formats.hpp"

namespace spansim::graph_file {
namespace {

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t largest_int = std::numeric_limits<std::int32_t>::max();

/// One node's attributes, checked.
class Attributes {
public:
    Attributes(const std::string& path, const DotNode& node) : path_(path), node_(node) {}

    bool has(const std::string& key) const { return node_.attributes.contains(key); }

    std::int64_t whole(const std::string& key, std::int64_t least, std::int64_t most, std::int64_t absent) const {
        if (!has(key)) return absent;
        const auto number = parse_integer(text(key));
        if (number && *number >= least && *number <= most) return *number;
        refuse_value(key, fmt::format("a whole number from {} to {}", least, most));
    }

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

    /// Sets `rounded` if the size has a fraction.
    std::vector<InstanceRange> instances(GraphBuilder& builder, bool& rounded) const {
        if (has("sizes")) return unequal_instances(builder);
        std::vector<InstanceRange> runs;
        append_instances(runs, builder.costing(size(rounded)), whole("instances", 0, largest, 1));
        return runs;
    }

    [[noreturn]] void refuse_node(const std::string& problem) const {
        refuse(path_, node_.line, fmt::format("node {} {}", quoted_excerpt(node_.name), problem));
    }

private:
    const std::string& text(const std::string& key) const { return node_.attributes.at(key); }

    [[noreturn]] void refuse_value(const std::string& key, const std::string& expected) const {
        refuse_node(fmt::format("has {} {}; expected {}", key, quoted_excerpt(text(key)), expected));
    }

    Cycles size(bool& rounded) const {
        if (!has("size")) {
            // SimGrid's files name their entry and exit without declaring them.
            if (node_.name == "root" || node_.name == "end") return 0;
            refuse_node("is an unknown task, with no size; expected a declaration such as [size=100]");
        }
        if (const auto exact = parse_integer(text("size")); exact && *exact >= 0) return *exact;
        const auto number = parse_number(text("size"));
        if (!number || !(*number >= 0 && *number < 0x1p63))
            refuse_value("size", "a cost from 0 to 2^63 - 1 cycles");
        rounded = rounded || std::round(*number) != *number;
        return static_cast<Cycles>(std::round(*number));
    }

    /// "5 3*8" is one instance of 5 cycles, then three of 8.
    std::vector<InstanceRange> unequal_instances(GraphBuilder& builder) const {
        std::vector<InstanceRange> runs;
        std::int64_t listed = 0;
        for (const std::string_view word : words(text("sizes"))) {
            const auto parts = split(word, "*");
            const std::int64_t count = parts.size() == 1 ? 1 : parse_integer(parts.front()).value_or(-1);
            const std::int64_t cost = parse_integer(parts.back()).value_or(-1);
            if (parts.size() > 2 || count < 0 || count > largest - listed || cost < 0)
                refuse_node(
                    fmt::format("has {} in its sizes; expected CYCLES or COUNT*CYCLES, whole numbers from 0",
                                quoted_excerpt(word)));
            append_instances(runs, builder.costing(cost), count);
            listed += count;
        }
        if (whole("instances", 0, largest, listed) != listed)
            refuse_value("instances", fmt::format("{}, as its sizes list", listed));
        return runs;
    }

    const std::string& path_;
    const DotNode& node_;
};

}  // namespace

Outcome read_dot(const std::string& path, Recorder& recorder) {
    const std::vector<DotNode> nodes = parse_dot(path);
    if (nodes.empty()) refuse(path, 1, "found no nodes; expected a task such as a [size=100]");

    // Each stage is a graph of its own, in which a node has its task's number.
    std::map<std::int64_t, std::vector<std::size_t>> stages;
    std::vector<std::pair<std::int64_t, TaskId>> places;
    for (const DotNode& node : nodes) {
        auto& [stage, members] = *stages.try_emplace(Attributes(path, node).stage()).first;
        members.push_back(places.size());
        places.emplace_back(stage, members.size() - 1);
    }

    GraphBuilder builder(recorder, path, nodes.size());
    std::int64_t edges = 0;
    bool rounded = false;
    for (const auto& [stage, members] : stages) {
        const std::int64_t runs = Attributes(path, nodes[members.front()]).runs();
        for (const std::size_t member : members) {
            const DotNode& node = nodes[member];
            const Attributes attributes(path, node);
            if (attributes.runs() != runs)
                attributes.refuse_node(fmt::format("has runs {}; expected {}, as the first node of stage {} has",
                                                   attributes.runs(), runs, stage));
            std::vector<TaskId> predecessors;
            for (const std::size_t from : node.predecessors) {
                if (places[from].first != stage)
                    attributes.refuse_node(
                        fmt::format("has an edge from {} in another stage; expected edges only within a stage",
                                    quoted_excerpt(nodes[from].name)));
                predecessors.push_back(places[from].second);
            }
            edges += std::ssize(predecessors);
            const TaskRecord settings = attributes.settings();
            builder.add(node.name, node.line, settings, attributes.instances(builder, rounded), predecessors);
        }
        builder.run(runs);
    }

    Outcome outcome;
    outcome.results = {{"tasks", std::ssize(nodes)}, {"edges", edges}};
    outcome.assumptions.emplace_back("edge sizes not modelled");
    if (rounded) outcome.notes.emplace_back("Sizes with fractions are rounded to the nearest cycle.");
    return outcome;
}

}  // namespace spansim::graph_file
