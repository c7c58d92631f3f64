#include "workloads/onnx/lowering.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "workloads/onnx/trainable.hpp"

namespace spansim::onnx_model {

std::vector<Datum> Lowering::add_nodes() {
    for (const Outline::Entry& entry : outline_.nodes) {
        const auto in_node = [&](const std::exception& error) {
            return InputError(
                fmt::format("node {} ({}): {}", quoted_excerpt(entry.label.name), entry.label.group, error.what()));
        };
        try {
            add_node(entry);
        } catch (const InputError& error) {
            throw in_node(error);
        } catch (const ProgramFault& fault) {
            // Folding its constants went wrong, which is the model's fault.
            throw in_node(fault);
        }
    }
    std::vector<Datum> results;
    for (const std::string& name : outline_.results) {
        results.push_back(find(name));
        expect(!results.back().clipped,
               fmt::format("the output {} holds integers beyond 32 bits", quoted_excerpt(name)));
        expect(results.back().type != NumberType::float64,
               fmt::format("the output {} is float64, which is not supported", quoted_excerpt(name)));
    }
    return results;
}

Datum Lowering::find(const std::string& name) {
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    const proto::TensorProto* initializer = model_.initializer(name);
    if (initializer == nullptr)
        throw InputError(
            fmt::format("{} is no input, no initializer and no output of an earlier node", quoted_excerpt(name)));
    return values_[name] = as_parameter(name, constant_datum(net_, name, model_.tensor(*initializer)), true);
}

void Lowering::add_node(const Outline::Entry& entry) {
    const proto::NodeProto& message = *entry.message;
    const std::string& type = message.op_type();
    if (entry.branch != nullptr && !findings.taken_branches.contains(entry.branch)) return;
    if (type == "If") {
        outputs_of(entry, inputs_of(entry));
        return;
    }
    // PyTorch stores equal weights once, and names each of the others by an Identity. They are trained apart.
    if (const auto* original = type == "Identity" && message.input_size() == 1 && entry.branch == nullptr
                                   ? model_.initializer(message.input(0))
                                   : nullptr) {
        const std::string& name = message.output(0);
        return define(name, as_parameter(name, constant_datum(net_, name, model_.tensor(*original)), true));
    }

    if (added_early_.contains(&entry)) return;
    const Outline::Entry* quantizer = type == "Concat" ? quantizer_of(entry) : nullptr;
    if (quantizer == nullptr) return name_outputs(entry, outputs_of(entry, inputs_of(entry)));

    // Each part is quantised on its way into the whole, which so never exists as floats.
    Inputs parts = inputs_of(entry);
    for (std::optional<Datum>& part : parts) {
        Inputs inputs{part};
        for (int i = 1; i < quantizer->message->input_size(); ++i)
            inputs.emplace_back(find(quantizer->message->input(i)));
        part = outputs_of({quantizer->message, quantizer->definition, entry.label}, inputs).front();
    }
    name_outputs(*quantizer, outputs_of(entry, parts));
    added_early_.insert(quantizer);
}

const Outline::Entry* Lowering::quantizer_of(const Outline::Entry& concat) const {
    const std::string& name = concat.message->output(0);
    const auto& uses = outline_.uses_of(name);
    if (uses.size() != 1 || std::ranges::count(outline_.results, name) > 0) return nullptr;
    const Outline::Entry& reader = outline_.nodes[uses.front().node];
    const auto is_stored_scalar = [&](const std::string& input) {
        const proto::TensorProto* tensor = model_.initializer(input);
        return tensor != nullptr && std::ranges::all_of(tensor->dims(), [](auto extent) { return extent == 1; });
    };
    const auto& inputs = reader.message->input();
    return reader.label.group == "QuantizeLinear" && std::all_of(inputs.begin() + 1, inputs.end(), is_stored_scalar)
               ? &reader
               : nullptr;
}

Lowering::Inputs Lowering::inputs_of(const Outline::Entry& entry) {
    Inputs inputs;
    for (const std::string& name : entry.message->input())
        inputs.push_back(name.empty() ? std::optional<Datum>() : find(name));
    return inputs;
}

std::vector<Datum> Lowering::outputs_of(const Outline::Entry& entry, Inputs inputs) {
    const bool selects = entry.definition->kind == Operator::Kind::selecting && !inputs.empty() && inputs[0];
    const auto is_clipped = [](const auto& input) { return input && input->clipped; };
    const bool clipped =
        selects ? inputs[0]->clipped : entry.label.group != "Shape" && std::ranges::any_of(inputs, is_clipped);
    std::optional<Quantized> quantized = selects ? uniformly_quantized(*inputs[0]) : std::nullopt;
    if (quantized) inputs[0] = {quantized->integers, quantized->type};

    Node node(model_, net_, findings, *entry.message, entry.label, std::move(inputs));
    entry.definition->add(node);
    std::vector<Datum> outputs = node.finish();
    for (Datum& output : outputs) {
        if (quantized) {
            quantized->integers = output.value;
            output = dequantized(node, *quantized);
        }
        output.clipped = output.clipped || (clipped && output.type == NumberType::int64);
    }
    return outputs;
}

void Lowering::name_outputs(const Outline::Entry& entry, const std::vector<Datum>& outputs) {
    const proto::NodeProto& message = *entry.message;
    const std::string& type = message.op_type();
    for (int i = 0; i < message.output_size(); ++i) {
        const std::string& name = message.output(i);
        const std::size_t readers = outline_.uses_of(name).size() + std::ranges::count(outline_.results, name);
        if (name.empty() || readers == 0) continue;
        if (i >= std::ssize(outputs))
            throw InputError(fmt::format("its output {}, {}, is not supported", i + 1, quoted_excerpt(name)));
        Datum output = outputs[i];
        if (readers > 1) output.rescaled = nullptr;
        if ((type == "Constant" || type == "ConstantOfShape") && entry.branch == nullptr)
            output = as_parameter(name, output, false);
        if (!outline_.deferred.contains(name) && !output.value->is_literal())
            tensor_of(net_, output.quantized ? output.quantized->integers : output.value);
        define(name, std::move(output));
    }
}

Datum Lowering::as_parameter(const std::string& name, Datum datum, bool is_stored) {
    if (!net_.options.training || datum.type != NumberType::float32 ||
        std::ranges::any_of(frozen_, [&](const std::string& start) { return name.starts_with(start); }))
        return datum;
    const auto kept = kept_in_training(outline_, name, datum.value->shape, is_stored,
                                       [&] { return net_.buffers.numbers(tensor_of(net_, datum.value)); });
    if (!kept) return datum;
    const Tensor start = tensor_of(net_, datum.value);
    const Tensor tensor = net_.buffers.add(nn::Role::parameter, name, start.shape, start.type, kept->order);
    net_.buffers[tensor].differentiable = kept->is_trained;
    parameters.push_back({name, tensor, start});
    return {value_of(net_, tensor)};
}

}  // namespace spansim::onnx_model
