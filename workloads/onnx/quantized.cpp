// Models in the QDQ form: float operators between DequantizeLinear and QuantizeLinear nodes. A dequantised value
// remembers its integers, so that a product or a view can use those and the floats are never computed.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "workloads/onnx/operators.hpp"

namespace spansim::onnx_model {
namespace {

using Operands = const nn::Operands&;

/// A node's scale or zero point, shaped to broadcast to its first input.
Value spread_parameter(Node& node, std::size_t input) {
    const Shape shape = node.shape(0);
    const Tensor numbers = node.tensor(input);
    if (numbers.size() == 1) return node.view(numbers.reshaped({}));
    const std::size_t axis = axis_in(node.integer("axis", 1), shape.size());
    expect(numbers.shape == Shape{shape[axis]},
           fmt::format("its scales or zero points have the shape {}, for an axis of {}", bracketed(numbers.shape),
                       shape[axis]));
    return node.view(along_axis(numbers, axis, shape.size()));
}

/// A node's scales and zero point, if they are constants, the scales positive, and the zero point the same
/// throughout.
std::optional<Quantized> constant_parameters(Node& node) {
    node.ignore("axis");
    expect(node.integer("block_size", 0) == 0, "blocked quantisation is not supported");
    node.floats(1);
    for (const std::size_t input : {1, 2})
        if (node.has(input) && !spread_parameter(node, input)->is_constant) return std::nullopt;
    const auto scales = node.numbers(1);
    const Shape zeros = node.has(2) ? node.integers(2) : Shape{0};
    if (scales.empty() || zeros.empty() || std::ranges::min(zeros) != std::ranges::max(zeros) ||
        !std::ranges::all_of(scales, [](double scale) { return scale > 0; }))
        return std::nullopt;
    return Quantized{nullptr,
                     {},
                     {scales.begin(), scales.end()},
                     scales.size() == 1 ? 0 : axis_in(node.integer("axis", 1), node.shape(0).size()),
                     static_cast<std::int32_t>(zeros.front())};
}

/// Factors for each place along an axis of `like`, or one for all.
Value factors_along(Node& node, const std::vector<float>& factors, std::size_t axis, const Value& like) {
    if (factors.size() == 1) return nn::literal(factors.front());
    const Datum vector =
        node.constant(NumberType::float32, {std::ssize(factors)}, {factors.begin(), factors.end()});
    return node.view(along_axis(tensor_of(node.net, vector.value), axis, like->shape.size()));
}

IntExpression less_zero(IntExpression integer, std::int32_t zero) {
    return zero == 0 ? std::move(integer) : std::move(integer) - zero;
}

void add_dequantize(Node& node) {
    const NumberType type = node.input(0).type;
    expect(type == NumberType::int8 || type == NumberType::uint8 || type == NumberType::int32,
           "its input is " + type_name(type) + "; expected int8, uint8 or int32");
    expect(!node.has(2) || node.input(2).type == type, "its zero point is of another type than its input");
    expect(node.integer("output_dtype", 0) <= proto::TensorProto::FLOAT, "only float32 results are supported");
    // The integers are what a chip would keep in memory.
    const Value integers = node.view(node.tensor(0));
    if (auto quantized = constant_parameters(node)) {
        quantized->integers = integers;
        quantized->type = type;
        return node.give(dequantized(node, *quantized));
    }
    const Value zero = node.has(2) ? spread_parameter(node, 2) : nn::literal(0, integers->type);
    node.give(node.apply({[](Operands x) { return to_float(x.integer(0) - x.integer(2)) * x[1]; }},
                         {integers, spread_parameter(node, 1), zero}, ElementType::float32),
              NumberType::float32);
}

void add_quantize(Node& node) {
    expect(!node.net.options.training, "a quantised model cannot be trained; train the float model");
    node.ignore("saturate");  // It concerns only 8-bit floats.
    const std::int64_t asked = node.integer("output_dtype", 0);
    const NumberType type = node.has(2) ? node.input(2).type : asked != 0 ? number_type(asked) : NumberType::uint8;
    expect(type == NumberType::int8 || type == NumberType::uint8,
           "it quantises to " + type_name(type) + "; expected int8 or uint8");
    const Value zero = node.has(2) ? spread_parameter(node, 2) : nn::literal(0, element_type(type));
    const auto to = constant_parameters(node);
    const std::int32_t least = type == NumberType::int8 ? -128 : 0;
    // With a known zero point, the bounds are literals.
    const auto give_rounded = [&](const Value& real) {
        const auto rounded = [least, known = to ? std::optional(to->zero) : std::nullopt](Operands x) {
            if (known)
                return less_zero(min(max(to_nearest_int(x[0]), least - *known), least + 255 - *known), -*known);
            return min(max(to_nearest_int(x[0]), least - x.integer(1)), least + 255 - x.integer(1)) + x.integer(1);
        };
        node.give(node.apply({rounded}, to ? std::vector{real} : std::vector{real, zero}, element_type(type)),
                  type);
    };
    const auto& from = node.input(0).quantized;
    if (from && to && to->scales.size() == 1) {
        if (from->type == type && from->scales == to->scales && from->zero == to->zero)
            return node.give(from->integers, type);
        if (from->type == NumberType::int32) {
            // One multiplication takes a product's sums to the new scale.
            Quantized rescaled = *from;
            for (float& scale : rescaled.scales) scale /= to->scales.front();
            return give_rounded(dequantized(node, rescaled).value);
        }
    }
    give_rounded(node.apply({[](Operands x) { return x[0] / x[1]; }}, {node.floats(0), spread_parameter(node, 1)}));
}

/// Whether a bias is 32-bit integers on the scales of a product's sums, but for rounding.
bool is_on_scales(const Datum& bias, const std::vector<float>& scales, std::int64_t channels) {
    const auto& own = bias.quantized;
    if (!own || own->type != NumberType::int32 || own->zero != 0 || own->scales.size() != scales.size() ||
        bias.value->shape != Shape{channels} || !bias.value->is_constant)
        return false;
    return std::ranges::equal(own->scales, scales, [](float a, float b) { return std::abs(a - b) <= 1e-6F * b; });
}

}  // namespace

Datum dequantized(Node& node, Quantized quantized) {
    const auto real = [zero = quantized.zero](Operands x) {
        return to_float(less_zero(x.integer(0), zero)) * x[1];
    };
    const Value scale = factors_along(node, quantized.scales, quantized.axis, quantized.integers);
    const bool is_stored = quantized.integers->stored.has_value();
    const Value value = node.apply({real}, {quantized.integers, scale}, ElementType::float32);
    value->names_kernel = !is_stored;
    return {value, NumberType::float32, std::move(quantized)};
}

std::optional<Quantized> uniformly_quantized(const Datum& datum) {
    const auto& quantized = datum.quantized;
    return quantized && quantized->scales.size() == 1 && size_of(quantized->type) == 1 ? quantized : std::nullopt;
}

Value sums_of_input(Node& node, std::int64_t count, const std::function<Value(const Value&, double zero)>& sum) {
    constexpr std::int64_t most_terms = 1 << 22;  // Their sum fits in 32 bits.
    std::optional<Quantized> sums = uniformly_quantized(node.input(0));
    if (!sums || count > most_terms) return sum(node.floats(0), 0);
    sums->integers = sum(sums->integers, sums->zero);
    sums->zero *= static_cast<std::int32_t>(count);
    return dequantized(node, *sums).value;
}

std::optional<Datum> quantized_product(Node& node, const ProductForm& form, const Datum& weights,
                                       const Datum& inputs, std::optional<Datum>& bias) {
    if (!weights.quantized || !inputs.quantized) return std::nullopt;
    const Quantized &w = *weights.quantized, &x = *inputs.quantized;
    if (size_of(w.type) != 1 || size_of(x.type) != 1 || x.scales.size() != 1 ||
        (w.scales.size() != 1 && w.axis != form.weight_axis))
        return std::nullopt;
    nn::Net& net = node.net;
    Quantized sums{nullptr, NumberType::int32, w.scales, form.channel_axis};
    for (float& scale : sums.scales) scale *= x.scales.front();
    nn::Reduction product = form.reduction(w.integers, x.integers, x.zero);

    // The bias and the inputs' zero point go into a constant start, and leave the loop a plain dot product.
    Value start;
    const auto without_repeats = [&](Tensor view) {
        for (std::size_t axis = 0; axis < product.kept; ++axis)
            if (view.strides[axis] == 0) view = view.sliced(axis, 0, std::min<std::int64_t>(view.shape[axis], 1));
        return view;
    };
    if (bias && !form.shape.empty() && is_on_scales(*bias, sums.scales, form.shape[form.channel_axis])) {
        const Tensor integers =
            along_axis(tensor_of(net, bias->quantized->integers), form.channel_axis, form.shape.size());
        start = node.view(without_repeats(over_kept_axes(integers, form.shape, product)));
        bias.reset();
    }
    if (w.zero != 0 || (x.zero != 0 && !w.integers->is_constant)) {
        product.term = [zw = w.zero, zx = x.zero](Operands v) {
            return less_zero(v.integer(0), zw) * less_zero(v.integer(1), zx);
        };
    } else if (x.zero != 0) {
        const Value total = reduce(net, node.label, {{without_repeats(product.operands[0])}, product.kept});
        const Value offset = node.apply(nn::times, {total, nn::literal(-x.zero, ElementType::int32)});
        start = start ? node.apply(nn::plus, {start, offset}) : offset;
    }
    if (start) product.start = tensor_of(net, start);
    sums.integers = reduce(net, node.label, product, form.shape);
    sums.integers->order = form.order;
    return dequantized(node, sums);
}

std::vector<Operator> quantizing_operators() {
    return {{"QuantizeLinear", add_quantize, Operator::Kind::elementwise}, {"DequantizeLinear", add_dequantize}};
}

}  // namespace spansim::onnx_model
