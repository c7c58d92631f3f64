// Convolutions, pools, matrix products and attention.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "workloads/onnx/operators.hpp"

namespace spansim::onnx_model {
namespace {

/// The way in which a node's window of these taps moves over its first input.
nn::Window read_window(Node& node, const Shape& taps) {
    const Shape image = node.shape(0);
    expect(image.size() == taps.size() + 2 && !taps.empty(),
           fmt::format("its input has the shape {}, of rank {}; a window of {} needs rank {}", bracketed(image),
                       image.size(), bracketed(taps), taps.size() + 2));
    const auto checked = [&](const std::string& name, const Shape& numbers, std::size_t count, std::int64_t least) {
        constexpr std::int64_t most = 1 << 24;
        expect(numbers.size() == count && std::ranges::min(numbers) >= least && std::ranges::max(numbers) <= most,
               fmt::format("its {} are {}; expected {} numbers from {} to {}", name, bracketed(numbers), count,
                           least, most));
        return numbers;
    };
    const auto setting = [&](const std::string& name, std::size_t count, std::int64_t least) {
        return checked(name, node.list(name).value_or(Shape(count, least)), count, least);
    };
    checked("window's sides", taps, taps.size(), 1);
    const Shape strides = setting("strides", taps.size(), 1), dilations = setting("dilations", taps.size(), 1);
    const Shape pads = setting("pads", 2 * taps.size(), 0);
    const std::string padding = node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    const bool rounds_up = node.integer("ceil_mode", 0) != 0;
    nn::Window window;
    for (std::size_t i = 0; i < taps.size(); ++i) {
        const std::int64_t length = image[i + 2];
        nn::WindowAxis axis{taps[i], strides[i], dilations[i], pads[i], pads[taps.size() + i]};
        if (padding != "NOTSET") {
            const std::int64_t needed = (divide_up(length, axis.stride) - 1) * axis.stride + axis.reach() - length;
            const std::int64_t total = padding == "VALID" ? 0 : std::max<std::int64_t>(needed, 0);
            axis.before = (total + (padding == "SAME_LOWER" ? 1 : 0)) / 2;
            axis.after = total - axis.before;
        }
        const std::int64_t room =
            axis.before + length + axis.after - axis.reach() + (rounds_up ? axis.stride - 1 : 0);
        expect(room >= 0 && length > 0,
               fmt::format("its window of {} does not fit its input of {}", bracketed(taps), bracketed(image)));
        axis.positions = room / axis.stride + 1;
        // A window that would start in the padding at the end is left out.
        if (rounds_up && (axis.positions - 1) * axis.stride >= axis.before + length) --axis.positions;
        window.push_back(axis);
    }
    return window;
}

/// weights x inputs + bias, where the bias broadcasts to the result.
Value float_product(Node& node, const ProductForm& form, const Value& weights, const Value& inputs,
                    const Value& bias) {
    nn::Reduction reduction = form.reduction(weights, inputs, 0);
    if (bias) reduction.bias = over_kept_axes(tensor_of(node.net, bias), form.shape, reduction);
    Value value = reduce(node.net, node.label, reduction, form.shape);
    value->order = form.order;
    return value;
}

/// Counts the product's multiply-adds too. `depth` is those of one element; `bias` runs along the channels if it is
/// a vector.
Datum product(Node& node, const ProductForm& form, std::int64_t depth, const Datum& weights, const Datum& inputs,
              std::optional<Datum> bias = {}) {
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

bool is_8_bit(const Value& value) { return nn::bytes_of(value->type) == 1; }

/// The order in memory of weights' axes. The outputs are fastest, so that a tile's weights are consecutive; or, for
/// the `packed` dot products of 8-bit weights, the summed axes are.
Axes weight_order(bool packed, Axes others, std::size_t outputs, const Axes& summed) {
    const auto place = others.insert(others.end(), summed.begin(), summed.end());
    others.insert(packed ? place : others.end(), outputs);
    return others;
}

void add_convolution(Node& node) {
    const Shape filters = node.floats(1, 3)->shape, image = node.floats(0, filters.size(), filters.size())->shape;
    const Shape taps(filters.begin() + 2, filters.end());
    const std::int64_t groups = node.integer("group", 1);
    expect(node.list("kernel_shape").value_or(taps) == taps, "its kernel_shape is not that of its filters");
    expect(groups > 0 && filters[0] % groups == 0 && image[1] % groups == 0 && image[1] / groups == filters[1] &&
               nn::size_of(filters) > 0,
           fmt::format("its filters of {} in {} group{} do not suit its input of {}", bracketed(filters), groups,
                       groups == 1 ? "" : "s", bracketed(image)));
    std::optional<Datum> bias;
    if (node.has(2)) {
        expect(node.floats(2, 1, 1)->shape[0] == filters[0], "it has not one bias for each filter");
        bias = node.input(2);
    }
    const nn::Window window = read_window(node, taps);
    ProductForm form{{}, {image[0], filters[0]}, 0, 1, nn::channels_last(image.size())};
    for (const nn::WindowAxis& axis : window) form.shape.push_back(axis.positions);
    // A folded batch norm calls this again, and shares the padded input.
    form.reduction = [=, &net = node.net, label = node.label, patches = std::make_shared<std::optional<Tensor>>()](
                         const Value& weights, const Value& inputs, double zero) {
        if (!*patches) *patches = nn::windows(net, label, inputs, window, zero);
        const Axes order = nn::channels_last(filters.size());
        // A depthwise filter's sum is too short to pack, so its channels are fastest whatever its type.
        const Axes layout =
            weight_order(is_8_bit(weights) && filters[1] > 1, {}, 0, {order.begin() + 1, order.end()});
        return nn::convolution(**patches, weights_in_order(net, weights, layout), groups);
    };
    Datum result = product(node, form, nn::size_of(filters) / filters[0], node.input(1), node.input(0), bias);
    const Value weights = node.value(1), biases = bias ? bias->value : nn::literal(0);
    if (result.value->reduction && weights->is_constant && biases->is_constant)
        result.rescaled = [=, node = node](const Value& scale, const Value& shift) mutable {
            const auto by_filter = [&](const Value& vector, std::size_t axis) {
                return node.view(along_axis(tensor_of(node.net, vector), axis, filters.size()));
            };
            return float_product(
                node, form, node.apply(nn::times, {weights, by_filter(scale, 0)}), nullptr,
                by_filter(node.apply(nn::plus, {node.apply(nn::times, {biases, scale}), shift}), 1));
        };
    node.give(result);
}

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

nn::Window pool_window(Node& node) {
    const auto taps = node.list("kernel_shape");
    if (!taps) throw InputError("its attribute 'kernel_shape' is missing");
    return read_window(node, *taps);
}

void add_max_pool(Node& node) {
    node.ignore("storage_order");  // It orders only the indices, which are refused.
    node.give(nn::max_pool(node.net, node.label, node.value(0), pool_window(node)));
}

void add_average_pool(Node& node) {
    const nn::Window window = pool_window(node);
    Shape taps;
    for (const nn::WindowAxis& axis : window) taps.push_back(axis.taps);
    const Value sums = sums_of_input(node, nn::size_of(taps), [&](const Value& image, double zero) {
        return nn::sum_pool(node.net, node.label, image, window, zero);
    });
    const bool counts_padding = node.integer("count_include_pad", 0) != 0;
    node.give(node.apply(nn::times,
                         {sums, nn::window_shares(node.net, node.label, node.shape(0), window, counts_padding)}));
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
    return {{"Conv", add_convolution},
            {"MatMul", add_matrix_multiplication},
            {"Gemm", add_gemm},
            {"Attention", add_attention},
            {"MaxPool", add_max_pool, Operator::Kind::selecting},
            {"AveragePool", add_average_pool}};
}

}  // namespace spansim::onnx_model
