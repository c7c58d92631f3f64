#include "workloads/onnx/trainable.hpp"

#include <algorithm>

namespace spansim::onnx_model {
namespace {

/// PyTorch gives a norm that has no weights a Constant of ones to scale by, and one of zeros to add. It writes a
/// group norm as such an instance norm of a reshaped input, whose constants may have become initializers.
bool stands_for_no_weights(const Outline& outline, const proto::NodeProto& norm, int input,
                           const std::function<std::vector<double>()>& numbers) {
    const bool is_group_norm =
        norm.op_type() == "InstanceNormalization" && outline.comes_from(norm.input(0), "Reshape");
    return (is_group_norm || outline.comes_from(norm.input(input), "Constant")) &&
           std::ranges::all_of(numbers(), [&](double number) { return number == (input == 1 ? 1 : 0); });
}

}  // namespace

std::optional<Kept> kept_in_training(const Outline& outline, const std::string& name, const Shape& shape,
                                     bool is_stored, const std::function<std::vector<double>()>& numbers) {
    static const std::set<std::string> layers{"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul", "PRelu"};
    // The further inputs of these are settings, masks or the constants that standardise an input.
    static const std::set<std::string> with_settings{"Attention", "CastLike", "Clip", "Div",      "Dropout", "Pad",
                                                     "Pow",       "Resize",   "Sub",  "Upsample", "Where"};
    std::optional<Kept> kept;
    for (const auto [node, input] : outline.uses_of(name)) {
        const proto::NodeProto& reader = *outline.nodes[node].message;
        const std::string& type = reader.op_type();
        const auto is_set = [&](const char* attribute) {
            return std::ranges::any_of(reader.attribute(),
                                       [&](const auto& one) { return one.name() == attribute && one.i() != 0; });
        };
        if (type == "BatchNormalization" && input >= 3)
            return reader.output_size() > 1 ? Kept{false} : std::optional<Kept>();
        if (type == "Identity") continue;
        if (input > 0 && with_settings.contains(type)) return std::nullopt;
        const bool is_norm = type.ends_with("Normalization");
        if (is_norm && input > 0 && stands_for_no_weights(outline, reader, input, numbers)) return std::nullopt;
        const bool is_weight =
            (input > 0 && (is_norm || layers.contains(type))) || (input == 0 && type == "Gather");
        // A single number is a constant of some formula, such as attention's scale, unless it is a bias.
        if (!is_weight && !(is_stored && !shape.empty() && (nn::size_of(shape) > 1 || type == "Add"))) continue;
        // An addend that holds -infinity, or stands in for it, is a mask.
        if (type == "Add" && std::ranges::any_of(numbers(), [](double number) { return number < -1e30; }))
            return std::nullopt;
        kept.emplace();
        // As for constant weights, the outputs are fastest.
        if (input == 1 && shape.size() >= 2 && (type == "Conv" || (type == "Gemm" && is_set("transB")))) {
            kept->order = nn::channels_last(shape.size());
            std::rotate(kept->order.begin(), kept->order.begin() + 1, kept->order.end());
        }
    }
    return kept;
}

}  // namespace spansim::onnx_model
