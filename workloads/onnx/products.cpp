// Matrix products and attention, and what convolutions share with them.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "workloads/onnx/operators.hpp"

namespace spansim::onnx_model {
namespace {

void add_matrix_multiplication(Node& node) {
    const Shape a = node.floats(0, 1)->shape, b = node.floats(1, 1)->shape;
    const std::size_t inner = b.size() - std::min<std::size_t>(b.size(), 2);
    expect(a.back() == b[inner], fmt::format("it cannot multiply {} by {}", bracketed(a), bracketed(b)));
    ProductForm form{{},
                     nn::broadcast_shape({a.begin(), a.end() - std::min<std::ptrdiff_t>(std::ssize(a), 2)},
                                         {b.begin(), b.begin() + inner})};
    if (a.size() > 1) form.shape.push_back(a[a.size() - 2]);
    if (b.size() > 1) form.shape.push_back(b.back());
    // A vector has no axis of channels, and this matches none of its axes.
    form.weight_axis = inner + 1;
    form.channel_axis = std::max<std::size_t>(form.shape.size(), 1) - 1;
    form.reduction = [&](const Value& weights, const Value& inputs, double) {
        const Tensor left = tensor_of(node.net, inputs);
        const Tensor right =
            b.size() == 1
                ? tensor_of(node.net, weights).with_axis(1, 1)
                : weights_in_order(node.net, weights,
                                   weight_order(is_8_bit(weights), nn::first_axes(inner), inner + 1, {inner}));
        return nn::matrix_product(a.size() == 1 ? left.with_axis(0, 1) : left, right);
    };
    node.give(product(node, form, a.back(), node.input(1), node.input(0)));
}

void add_gemm(Node& node) {
    const Shape a = node.floats(0, 2, 2)->shape, b = node.floats(1, 2, 2)->shape;
    const std::size_t rows = node.integer("transA", 0) != 0 ? 1 : 0,
                      columns = node.integer("transB", 0) != 0 ? 0 : 1;
    const float alpha = node.real("alpha", 1), beta = node.real("beta", 1);
    node.ignore("broadcast");  // Opset 6 asked for what later ones do anyway.
    expect(a[1 - rows] == b[1 - columns], fmt::format("it cannot multiply {} by {}", bracketed(a), bracketed(b)));
    ProductForm form{{}, {a[rows], b[columns]}, columns, 1};
    form.reduction = [&](const Value& weights, const Value& inputs, double) {
        const Tensor left = tensor_of(node.net, inputs).permuted({rows, 1 - rows});
        return nn::matrix_product(
            left, weights_in_order(node.net, weights, weight_order(is_8_bit(weights), {}, columns, {1 - columns}))
                      .permuted({1 - columns, columns}));
    };
    if (node.has(2))
        expect(nn::broadcast_shape(node.floats(2, 0, 2)->shape, form.shape) == form.shape,
               "its bias is larger than its result");
    const bool plain = alpha == 1 && beta == 1;
    Datum result = product(node, form, a[1 - rows], node.input(1), node.input(0),
                           plain && node.has(2) ? node.input(2) : std::optional<Datum>());
    const auto scaled = [&](const Value& value, float factor) {
        return node.apply(nn::times, {value, nn::literal(factor)});
    };
    if (alpha != 1) result = {scaled(result.value, alpha)};
    if (!plain && node.has(2)) result = {node.apply(nn::plus, {scaled(node.value(2), beta), result.value})};
    node.give(result);
}

/// Einstein's notation, with one character for each axis. The axes that "..." stands for have the codes 1, 2, ...
/// from the last.
struct Subscripts {
    std::vector<std::string> inputs;
    std::string output;
};

Subscripts read_equation(Node& node) {
    const auto* attribute = node.attribute("equation", proto::AttributeProto::STRING);
    if (attribute == nullptr) throw InputError("its attribute 'equation' is missing");
    std::string equation = attribute->s();
    std::erase(equation, ' ');
    const auto require = [&](bool holds) {
        if (!holds) throw InputError("its equation " + quoted_excerpt(equation) + " does not suit its inputs");
    };
    const auto spelled_out = [&](std::string term, std::size_t unnamed) {
        const std::size_t dots = term.find("...");
        if (dots != std::string::npos) term.erase(dots, 3);
        require(std::ranges::all_of(term, [](char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; }));
        for (std::size_t code = 1; dots != std::string::npos && code <= unnamed; ++code)
            term.insert(dots, 1, static_cast<char>(code));
        return term;
    };
    const std::size_t arrow = equation.find("->");
    const auto terms = split(std::string_view(equation).substr(0, arrow), ",");
    require(terms.size() == node.input_count());
    Subscripts subscripts;
    std::string letters;
    std::size_t most_unnamed = 0;
    for (std::size_t i = 0; i < terms.size(); ++i) {
        const std::string named = spelled_out(std::string(terms[i]), 0);
        const std::size_t rank = node.shape(i).size(), unnamed = rank - std::min(rank, named.size());
        subscripts.inputs.push_back(spelled_out(std::string(terms[i]), unnamed));
        require(subscripts.inputs.back().size() == rank);
        letters += named;
        most_unnamed = std::max(most_unnamed, unnamed);
    }
    // Without an arrow, the output has the letters that stand once, in order.
    std::string once;
    for (char letter = 'A'; letter <= 'z'; ++letter)
        if (std::ranges::count(letters, letter) == 1) once += letter;
    subscripts.output =
        spelled_out(arrow == std::string::npos ? "..." + once : equation.substr(arrow + 2), most_unnamed);
    for (const char axis : subscripts.output)
        require(std::ranges::count(subscripts.output, axis) == 1 &&
                (axis < 'A' || std::ranges::count(letters, axis) > 0));
    return subscripts;
}

void add_einsum(Node& node) {
    expect(node.input_count() <= 2, "more than two inputs are not supported");
    const Subscripts subscripts = read_equation(node);
    // The output's axes, and then those that are summed.
    std::string axes = subscripts.output;
    for (const std::string& term : subscripts.inputs)
        for (const char axis : term)
            if (axes.find(axis) == std::string::npos) axes += axis;
    Shape space(axes.size(), 1);
    for (std::size_t input = 0; input < node.input_count(); ++input) {
        const Shape shape = node.floats(input)->shape;
        for (std::size_t i = 0; i < shape.size(); ++i) {
            std::int64_t& extent = space[axes.find(subscripts.inputs[input][i])];
            extent = nn::broadcast_shape({extent}, {shape[i]}).front();
        }
    }
    // An axis that stands twice in an input moves along its diagonal.
    const auto over_space = [&](std::size_t input, const Value& value) {
        const Tensor x = tensor_of(node.net, value);
        Tensor view{x.buffer, x.type, space, Shape(space.size(), 0), x.start};
        for (std::size_t i = 0; i < x.rank(); ++i)
            if (x.shape[i] > 1) view.strides[axes.find(subscripts.inputs[input][i])] += x.strides[i];
        return view;
    };
    const std::size_t kept = subscripts.output.size();
    if (node.input_count() == 1) {
        const Tensor x = over_space(0, node.value(0));
        return node.give(kept == space.size() ? node.view(x) : reduce(node.net, node.label, {{x}, kept}));
    }
    const ProductForm form{[&](const Value& weights, const Value& inputs, double) {
                               return nn::Reduction{{over_space(1, weights), over_space(0, inputs)}, kept};
                           },
                           {space.begin(), space.begin() + kept},
                           ProductForm::no_axis};
    node.give(product(node, form, nn::size_of({space.begin() + kept, space.end()}), node.input(1), node.input(0)));
}

/// An input of attention as (row of the batch, head, token, element).
Tensor heads_of(Node& node, std::size_t input, const std::string& count) {
    Tensor x = tensor_of(node.net, node.floats(input, 3, 4));
    const std::int64_t heads = node.integer(count, 0);
    if (x.rank() == 4) return x;
    expect(heads > 0 && x.shape[2] % heads == 0,
           fmt::format("its {} does not divide its width of {}", count, x.shape[2]));
    return x.reshaped({x.shape[0], x.shape[1], heads, x.shape[2] / heads}).permuted({0, 2, 1, 3});
}

// softmax(Q K^T x scale + mask) V
void add_attention(Node& node) {
    const Tensor q = heads_of(node, 0, "q_num_heads"), k = heads_of(node, 1, "kv_num_heads"),
                 v = heads_of(node, 2, "kv_num_heads");
    expect(q.shape[1] == k.shape[1], "heads that share keys are not supported");
    expect(q.shape[3] == k.shape[3] && k.shape[2] == v.shape[2] && q.shape[0] == k.shape[0] &&
               k.shape[0] == v.shape[0] && k.shape[1] == v.shape[1],
           "its queries, keys and values do not suit each other");
    expect(node.real("softcap", 0) == 0, "softcap is not supported");
    node.ignore("qk_matmul_output_mode");  // It concerns an output that is refused.
    const auto multiply = [&](const Tensor& a, const Tensor& b, const Axes& order) {
        const ProductForm form{[&](const Value&, const Value&, double) { return nn::matrix_product(a, b); },
                               {a.shape[0], a.shape[1], a.shape[2], b.shape[3]},
                               0,
                               0,
                               order};
        return product(node, form, a.shape[3], {node.view(b)}, {node.view(a)}).value;
    };
    const float scale = node.real("scale", 1 / std::sqrt(static_cast<float>(q.shape[3])));
    Value scores = node.apply(nn::times, {multiply(q, k.permuted({0, 1, 3, 2}), {0, 1, 2, 3}), nn::literal(scale)});
    const Shape shape = scores->shape;
    const auto hide_unless = [&](const Value& visible) {
        const auto penalty = [](const nn::Operands& x) {
            return select(x.integer(0), 0, -std::numeric_limits<float>::infinity());
        };
        scores = node.apply(nn::plus, {scores, node.apply({penalty}, {visible}, ElementType::float32)});
    };
    if (node.has(3) && node.input(3).type == NumberType::boolean)
        hide_unless(node.value(3));
    else if (node.has(3))
        scores = node.apply(nn::plus, {scores, node.floats(3)});
    if (node.integer("is_causal", 0) != 0)
        hide_unless(node.apply({[](const nn::Operands& x) { return x.integer(1) <= x.integer(0); }},
                               {node.view(counting(node.net, node.label.name, {shape[2], 1})),
                                node.view(counting(node.net, node.label.name, {shape[3]}))}));
    expect(scores->shape == shape, "its mask is larger than its scores");
    const Value y = multiply(softmax_along(node, tensor_of(node.net, scores), 3), v, {0, 2, 1, 3});
    if (node.shape(0).size() == 4) return node.give(y);
    node.give(nn::reshape(node.net, node.label, tensor_of(node.net, y).permuted({0, 2, 1, 3}),
                          {q.shape[0], q.shape[2], q.shape[1] * v.shape[3]}));
}

}  // namespace

Value float_product(Node& node, const ProductForm& form, const Value& weights, const Value& inputs,
                    const Value& bias) {
    nn::Reduction reduction = form.reduction(weights, inputs, 0);
    if (bias) reduction.bias = over_kept_axes(tensor_of(node.net, bias), form.shape, reduction);
    Value value = reduce(node.net, node.label, reduction, form.shape);
    value->order = form.order;
    return value;
}

Datum product(Node& node, const ProductForm& form, std::int64_t depth, const Datum& weights, const Datum& inputs,
              std::optional<Datum> bias) {
    check_shape(form.shape);
    if (!weights.value->is_constant || !inputs.value->is_constant)
        node.findings.multiply_adds = static_cast<std::int64_t>(
            checked_add(node.findings.multiply_adds, nn::size_of({nn::size_of(form.shape), depth})));
    const auto quantized = quantized_product(node, form, weights, inputs, bias);
    Value addend = bias ? bias->value : nullptr;
    if (addend && addend->shape.size() == 1)
        addend = node.view(along_axis(tensor_of(node.net, addend), form.channel_axis, form.shape.size()));
    if (!quantized) return {float_product(node, form, weights.value, inputs.value, addend)};
    return addend ? Datum{node.apply(nn::plus, {quantized->value, addend})} : *quantized;
}

Axes weight_order(bool packed, Axes others, std::size_t outputs, const Axes& summed) {
    const auto place = others.insert(others.end(), summed.begin(), summed.end());
    others.insert(packed ? place : others.end(), outputs);
    return others;
}

Tensor over_kept_axes(const Tensor& tensor, const Shape& shape, const nn::Reduction& reduction) {
    const Shape& space = reduction.operands.front().shape;
    return tensor.broadcast(shape).reshaped({space.begin(), space.begin() + reduction.kept});
}

Tensor along_axis(const Tensor& vector, std::size_t axis, std::size_t rank) {
    Shape shape(rank, 1);
    if (rank > 0) shape[axis] = vector.size();
    return vector.reshaped(shape);
}

std::vector<Operator> product_operators() {
    return {{"MatMul", add_matrix_multiplication},
            {"Gemm", add_gemm},
            {"Attention", add_attention},
            {"Einsum", add_einsum}};
}

}  // namespace spansim::onnx_model
