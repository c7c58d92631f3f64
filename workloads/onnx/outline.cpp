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

/// In order. The values that a node with a subgraph reads are not all among its inputs, but such a node is refused.
std::vector<const proto::NodeProto*> needed_nodes(const proto::GraphProto& graph,
                                                  const std::vector<std::string>& results) {
    std::unordered_set<std::string> needed(results.begin(), results.end());
    std::vector<const proto::NodeProto*> nodes;
    for (auto node = graph.node().rbegin(); node != graph.node().rend(); ++node) {
        if (std::ranges::none_of(node->output(),
                                 [&](const auto& name) { return !name.empty() && needed.contains(name); }))
            continue;
        nodes.push_back(&*node);
        needed.insert(node->input().begin(), node->input().end());
    }
    std::ranges::reverse(nodes);
    return nodes;
}

void refuse_unsupported(const Model& model, const std::vector<const proto::NodeProto*>& nodes) {
    constexpr std::size_t most_named = 20;
    std::map<std::string, std::vector<std::string>> unsupported;
    for (const proto::NodeProto* node : nodes)
        if (!is_standard(*node) || !operators().contains(node->op_type()) || model.opset() < 1)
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
    const auto needed = needed_nodes(model.graph(), results);
    refuse_unsupported(model, needed);
    std::unordered_map<std::string, int> namesakes;
    for (const proto::NodeProto* node : needed) {
        const int number = ++namesakes[name_of(*node)];
        for (int input = 0; input < node->input_size(); ++input)
            uses[node->input(input)].push_back({nodes.size(), input});
        for (const std::string& output : node->output()) producers[output] = nodes.size();
        nodes.push_back({node,
                         &operators().at(node->op_type()),
                         {name_of(*node) + (number == 1 ? "" : fmt::format(" ({})", number)), node->op_type()}});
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
