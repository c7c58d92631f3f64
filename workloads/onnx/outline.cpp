#include "workloads/onnx/outline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/support/text.hpp"

namespace spansim::onnx_model {
namespace {

bool is_standard(const proto::NodeProto& node) { return node.domain().empty() || node.domain() == "ai.onnx"; }

/// A node with no name goes by its first output.
std::string name_of(const proto::NodeProto& node) { return node.name().empty() ? node.output(0) : node.name(); }

/// Those that the results depend on, in order.
std::vector<Outline::Entry> needed_nodes(const std::vector<Outline::Entry>& all,
                                         const std::vector<std::string>& results) {
    std::unordered_set<std::string> needed(results.begin(), results.end());
    std::vector<Outline::Entry> nodes;
    for (auto entry = all.rbegin(); entry != all.rend(); ++entry) {
        const proto::NodeProto& node = *entry->message;
        if (std::ranges::none_of(node.output(),
                                 [&](const auto& name) { return !name.empty() && needed.contains(name); }))
            continue;
        nodes.push_back(*entry);
        needed.insert(node.input().begin(), node.input().end());
    }
    std::ranges::reverse(nodes);
    return nodes;
}

void refuse_unsupported(const Model& model, const std::vector<Outline::Entry>& nodes) {
    constexpr std::size_t most_named = 20;
    std::map<std::string, std::vector<std::string>> unsupported;
    for (const Outline::Entry& entry : nodes)
        if (const proto::NodeProto* node = entry.message;
            !is_standard(*node) || !operators().contains(node->op_type()) || model.opset() < 1)
            unsupported[printable((is_standard(*node) ? "" : node->domain() + ".") + node->op_type())].push_back(
                quoted_excerpt(name_of(*node)));
    if (unsupported.empty()) return;
    std::string message = unsupported.size() == 1
                              ? "1 operator is not supported:"
                              : fmt::format("{} operators are not supported:", unsupported.size());
    for (auto& [type, names] : unsupported) {
        const std::size_t count = names.size();
        names.resize(std::min(count, most_named));
        message += fmt::format("\n  {}, in the node{} {}{}", type, count == 1 ? "" : "s", fmt::join(names, ", "),
                               count > most_named ? fmt::format(" and {} more", count - most_named) : "");
    }
    throw InputError(message);
}

}  // namespace

const std::map<std::string, Operator>& operators() {
    static const auto table = [] {
        std::map<std::string, Operator> all;
        for (const auto list : {elementwise_operators, shape_operators, indexing_operators, product_operators,
                                window_operators, statistics_operators, quantizing_operators})
            for (const Operator& one : list()) all.emplace(one.type, one);
        return all;
    }();
    return table;
}

Outline::Outline(const Model& model, std::vector<std::string> wanted) : results(std::move(wanted)) {
    list_nodes(model.graph(), nullptr);
    nodes = needed_nodes(nodes, results);
    refuse_unsupported(model, nodes);
    std::unordered_map<std::string, int> namesakes;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        const proto::NodeProto& node = *nodes[i].message;
        const int number = ++namesakes[name_of(node)];
        for (int input = 0; input < node.input_size(); ++input) uses[node.input(input)].push_back({i, input});
        for (const std::string& output : node.output()) producers[output] = i;
        nodes[i].definition = &operators().at(node.op_type());
        nodes[i].label = {name_of(node) + (number == 1 ? "" : fmt::format(" ({})", number)), node.op_type()};
    }
    // The last node of the kernel that each node would run in.
    Axes kernel = nn::first_axes(nodes.size());
    for (std::size_t i = nodes.size(); i-- > 0;) {
        for (const std::string& name : nodes[i].message->output()) {
            const auto& readers = uses_of(name);
            const auto as_results = static_cast<std::size_t>(std::ranges::count(results, name));
            const auto shares_kernel = [&](const Use& use) {
                return nodes[use.node].definition->kind == Operator::Kind::elementwise &&
                       kernel[use.node] == kernel[readers[0].node];
            };
            const bool fuses = as_results == 0 && !readers.empty() && std::ranges::all_of(readers, shares_kernel);
            if (fuses && name == nodes[i].message->output(0)) kernel[i] = kernel[readers[0].node];
            if (fuses || readers.size() + as_results <= 1) deferred.insert(name);
        }
    }
}

void Outline::list_nodes(const proto::GraphProto& graph, const proto::GraphProto* branch) {
    for (const proto::NodeProto& node : graph.node()) {
        nodes.push_back({.message = &node, .branch = branch});
        if (node.op_type() != "If") continue;
        for (const proto::AttributeProto& attribute : node.attribute()) {
            const proto::GraphProto& inner = attribute.g();
            list_nodes(inner, &inner);
            for (int i = 0; i < std::min(node.output_size(), inner.output_size()); ++i) {
                proto::NodeProto& identity = branch_outputs_.emplace_back();
                identity.set_op_type("Identity");
                identity.add_input(inner.output(i).name());
                identity.add_output(node.output(i));
                nodes.push_back({.message = &identity, .branch = &inner});
            }
        }
    }
}

const std::vector<Outline::Use>& Outline::uses_of(const std::string& name) const {
    static const std::vector<Use> none;
    const auto found = uses.find(name);
    return found == uses.end() ? none : found->second;
}

bool Outline::comes_from(const std::string& name, const std::string& type) const {
    const auto found = producers.find(name);
    return found != producers.end() && nodes[found->second].label.group == type;
}

}  // namespace spansim::onnx_model
