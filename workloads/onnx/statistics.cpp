// Reductions, normalisations and softmax.

#include <fmt/format.h>

#include <algorithm>

#include "workloads/onnx/operators.hpp"

namespace spansim::onnx_model {
namespace {

Axes axes_from(std::size_t first, std::size_t rank) {
    Axes axes = nn::first_axes(rank);
    axes.erase(axes.begin(), axes.begin() + first);
    return axes;
}

/// Gives a result that still has its folded axes, without them unless the node keeps them.
void give_reduced(Node& node, const Value& value, const Axes& axes, std::optional<NumberType> type = {}) {
    if (node.integer("keepdims", 1) != 0) return node.give(value, type);
    Axes kept = nn::first_axes(value->shape.size());
    std::erase_if(kept, [&](std::size_t axis) { return std::ranges::count(axes, axis) > 0; });
    node.give(node.view(tensor_of(node.net, value).permuted(kept)), type);
}

using Reducer = std::function<Value(Node&, const Axes&)>;

Reducer folder(nn::Fold fold) {
    return [fold](Node& node, const Axes& axes) {
        expect(size_of(node.input(0).type) > 1 || fold != nn::Fold::sum,
               "the sum of " + type_name(node.input(0).type) + " is not supported");
        expect(nn::size_of(node.shape(0)) > 0 || fold == nn::Fold::sum || is_float(node.input(0).type),
               "its input is empty");
        return nn::reduce_along(node.net, node.label, node.tensor(0), axes, fold);
    };
}

Value mean_of_input(Node& node, const Axes& axes) {
    std::int64_t count = 1;
    for (const std::size_t axis : axes) count *= node.shape(0)[axis];
    const Value sums = sums_of_input(node, count, [&](const Value& x, double) {
        return nn::reduce_along(node.net, node.label, tensor_of(node.net, x), axes);
    });
    return node.apply(nn::times, {sums, nn::literal(1 / static_cast<double>(count))});
}

Value sum_of_squares(Node& node, const Axes& axes) {
    return nn::sum_of_squares_along(node.net, node.label, tensor_of(node.net, node.floats(0)), axes);
}

// As in PyTorch, a vector of zeros has the gradient 0.
Value euclidean_norm(Node& node, const Axes& axes) {
    using X = const nn::Operands&;
    return node.apply({[](X x) { return sqrt(x[0]); },
                       {[](X x) { return select(x[0] > 0, 0.5 * x.gradient() / x.result(), 0); }}},
                      {sum_of_squares(node, axes)});
}

auto along_named_axes(const Reducer& reducer) {
    return [reducer](Node& node) {
        const std::size_t rank = node.shape(0).size();
        Axes axes = axes_in(node.list("axes", 1).value_or(Shape{}), rank);
        if (node.integer("noop_with_empty_axes", 0) == 0 && axes.empty()) axes = nn::first_axes(rank);
        give_reduced(node, reducer(node, axes), axes);
    };
}

auto along_positions(const Reducer& reducer) {
    return [reducer](Node& node) { node.give(reducer(node, axes_from(2, node.floats(0, 3)->shape.size()))); };
}

auto place_of(nn::Fold fold) {
    return [fold](Node& node) {
        expect(node.integer("select_last_index", 0) == 0, "select_last_index is not supported");
        const Axes axes{axis_in(node.integer("axis", 0), node.shape(0).size())};
        const Value extreme = folder(fold)(node, axes);
        const nn::Reduction reduction = extreme->reduction.value();
        give_reduced(node, first_place(node.net, node.label, reduction, tensor_of(node.net, extreme)), axes,
                     NumberType::int64);
    };
}

void add_running_sum(Node& node) {
    const Tensor x = node.tensor(0);
    expect(size_of(node.input(0).type) > 1, "the sum of " + type_name(node.input(0).type) + " is not supported");
    expect(node.integers(1).size() == 1, "its axis is not one number");
    const std::size_t axis = axis_in(node.integers(1).front(), x.rank());
    const bool reverse = node.integer("reverse", 0) != 0;
    const auto in_order = [&](const Tensor& tensor) {
        return (reverse ? tensor.reversed(axis) : tensor).permuted(nn::axis_last(x.rank(), axis));
    };
    const Tensor y = nn::result_buffer(node.net, node.label, x.shape, {node.value(0)});
    nn::running_sum(node.net, node.label, in_order(x), in_order(y), node.integer("exclusive", 0) != 0);
    node.give(y);
}

/// Before opset 13, all the axes from the named one on count as one.
void add_softmax(Node& node, bool logarithm) {
    const Tensor x = tensor_of(node.net, node.floats(0, 1));
    const bool flattens = node.model.opset() < 13;
    const std::size_t axis = axis_in(node.integer("axis", flattens ? 1 : -1), x.rank());
    if (!flattens) return node.give(softmax_along(node, x, axis, logarithm));
    Shape rows(x.shape.begin(), x.shape.begin() + axis);
    rows.push_back(nn::size_of({x.shape.begin() + axis, x.shape.end()}));
    node.give(softmax_along(node, nn::reshape(node.net, node.label, x, rows), axis, logarithm).reshaped(x.shape));
}

/// An input with one element for each channel of the first.
Value channel_vector(Node& node, std::size_t input) {
    const std::int64_t channels = node.floats(0, 2)->shape[1];
    expect(node.floats(input, 1, 1)->shape[0] == channels,
           fmt::format("its input {} has {} elements for {} channels", input + 1, node.shape(input)[0], channels));
    return node.value(input);
}

/// x x scale + shift, where those are vectors along the channels.
Value by_channel(Node& node, const Value& x, const Value& scale, const Value& shift) {
    const auto spread = [&](const Value& vector) {
        return node.view(along_axis(tensor_of(node.net, vector), 1, x->shape.size()));
    };
    return node.apply(nn::plus, {node.apply(nn::times, {x, spread(scale)}), spread(shift)});
}

/// With the statistics of the batch itself. Running ones that the net keeps from step to step are updated in place.
void add_training_batch_norm(Node& node, float epsilon, float momentum) {
    Axes axes = nn::first_axes(node.shape(0).size());
    axes.erase(axes.begin() + 1);
    const auto standard = nn::standardize(node.net, node.label, node.tensor(0), axes, epsilon);
    node.give(by_channel(node, standard.value, node.value(1), node.value(2)));
    const auto count = static_cast<float>(node.tensor(0).permuted(axes).size());
    for (const std::size_t input : {3, 4}) {
        const Tensor running = node.tensor(input);
        const Tensor latest =
            tensor_of(node.net, input == 3 ? standard.mean : standard.variance).reshaped(running.shape);
        const bool is_kept = node.net.buffers[running].role == nn::Role::parameter;
        // Training keeps the unbiased variance, as PyTorch does. The node's own output is the biased one.
        const float share = (1 - momentum) * (is_kept && input == 4 && count > 1 ? count / (count - 1) : 1);
        const Value blend = node.apply({[=](const nn::Operands& x) { return x[0] * momentum + x[1] * share; }},
                                       {node.view(running), node.view(latest)});
        if (is_kept) write(node.net, running, blend);
        node.give(is_kept ? node.view(running) : blend);
    }
}

void add_batch_norm(Node& node) {
    const Value scale = channel_vector(node, 1), bias = channel_vector(node, 2);
    const Value mean = channel_vector(node, 3), variance = channel_vector(node, 4);
    const float epsilon = node.real("epsilon", 1e-5F), momentum = node.real("momentum", 0.9F);
    expect(node.integer("spatial", 1) == 1 && node.integer("is_test", 1) == 1,
           "only the usual form of batch norm is supported");
    if (node.integer("training_mode", node.wants(1) ? 1 : 0) != 0)
        return add_training_batch_norm(node, epsilon, momentum);
    const Value factor = node.apply(nn::times, {scale, nn::inverse_root(node.net, node.label, variance, epsilon)});
    tensor_of(node.net, factor);
    const Value shift = node.apply(nn::minus, {bias, node.apply(nn::times, {mean, factor})});
    const Datum& x = node.input(0);
    node.give(x.rescaled && shift->is_constant ? x.rescaled(factor, shift)
                                               : by_channel(node, x.value, factor, shift));
}

/// The axes that a layer norm or its kin works along.
Axes normalized_axes(Node& node) {
    node.ignore("stash_type");  // The statistics are float32 in any case.
    const std::size_t rank = node.floats(0, 1)->shape.size();
    return axes_from(axis_in(node.integer("axis", -1), rank), rank);
}

void add_layer_norm(Node& node) {
    const Axes axes = normalized_axes(node);
    const auto standard = nn::standardize(node.net, node.label, node.tensor(0), axes, node.real("epsilon", 1e-5F));
    const Value scaled = node.apply(nn::times, {standard.value, node.floats(1)});
    node.give(node.has(2) ? node.apply(nn::plus, {scaled, node.floats(2)}) : scaled);
    node.give(standard.mean);
    node.give(standard.inverse_deviation);
}

void add_rms_norm(Node& node) {
    const Axes axes = normalized_axes(node);
    const Value mean = nn::mean_square_along(node.net, node.label, node.tensor(0), axes);
    const Value factor = nn::inverse_root(node.net, node.label, mean, node.real("epsilon", 1e-5F));
    node.give(node.apply(nn::times, {node.apply(nn::times, {node.value(0), factor}), node.floats(1)}));
}

void add_group_norm(Node& node, std::int64_t groups) {
    node.ignore("stash_type");
    const Tensor x = tensor_of(node.net, node.floats(0, 2));
    expect(groups > 0 && x.shape[1] % groups == 0, "its groups do not divide its channels");
    Shape grouped = x.shape;
    grouped[1] /= groups;
    grouped.insert(grouped.begin() + 1, groups);
    const Value standard = nn::standardize(node.net, node.label, x.reshaped(grouped), axes_from(2, grouped.size()),
                                           node.real("epsilon", 1e-5F))
                               .value;
    const Tensor y = nn::reshape(node.net, node.label, tensor_of(node.net, standard), x.shape);
    node.give(by_channel(node, node.view(y), channel_vector(node, 1), channel_vector(node, 2)));
}

// x / (bias + alpha x the mean of x^2 over neighbouring channels)^beta
void add_local_response_norm(Node& node) {
    const Tensor x = tensor_of(node.net, node.floats(0, 3));
    const std::int64_t size = node.integer("size");
    expect(size > 0 && size <= 1 << 16, "its size is not from 1 to 65,536");
    const float alpha = node.real("alpha", 1e-4F) / static_cast<float>(size), beta = node.real("beta", 0.75F),
                bias = node.real("bias", 1);
    expect(bias > 0 && alpha >= 0, "a bias that is not positive is not supported");
    Shape before(x.rank()), after(x.rank());
    before[1] = (size - 1) / 2;
    after[1] = size / 2;
    const Tensor padded = nn::pad(node.net, node.label, node.view(x), before, after, 0, x.memory_order());
    const Tensor near = padded.sliced(1, 0, x.shape[1]).with_axis(x.rank(), size, padded.strides[1]);
    const auto factor = [=](const nn::Operands& v) { return exp(-beta * log(v[0] * alpha + bias)); };
    const auto slope = [=](const nn::Operands& v) {
        return v.gradient() * v.result() * (-beta * alpha) / (v[0] * alpha + bias);
    };
    const Value squares = reduce(node.net, node.label, {{near, near}, x.rank()});
    squares->order = x.memory_order();
    node.give(node.apply(nn::times, {node.view(x), node.apply({factor, {slope}}, {squares})}));
}

}  // namespace

Tensor softmax_along(Node& node, const Tensor& x, std::size_t axis, bool logarithm) {
    Tensor y = nn::result_buffer(node.net, node.label, x.shape, {node.view(x)});
    const Axes order = nn::axis_last(x.rank(), axis);
    nn::softmax(node.net, node.label, x.permuted(order), y.permuted(order), logarithm);
    return y;
}

std::vector<Operator> statistics_operators() {
    return {
        {"ReduceSum", along_named_axes(folder(nn::Fold::sum))},
        {"ReduceMax", along_named_axes(folder(nn::Fold::max))},
        {"ReduceMin", along_named_axes(folder(nn::Fold::min))},
        {"ReduceMean", along_named_axes(mean_of_input)},
        {"ReduceSumSquare", along_named_axes(sum_of_squares)},
        {"ReduceL2", along_named_axes(euclidean_norm)},
        {"CumSum", add_running_sum},
        {"GlobalAveragePool", along_positions(mean_of_input)},
        {"GlobalMaxPool", along_positions(folder(nn::Fold::max))},
        {"ArgMax", place_of(nn::Fold::max)},
        {"ArgMin", place_of(nn::Fold::min)},
        {"Softmax", [](Node& node) { add_softmax(node, false); }},
        {"LogSoftmax", [](Node& node) { add_softmax(node, true); }},
        {"BatchNormalization", add_batch_norm, Operator::Kind::elementwise},
        {"LayerNormalization", add_layer_norm},
        {"RMSNormalization", add_rms_norm},
        {"InstanceNormalization", [](Node& node) { add_group_norm(node, node.floats(0, 2)->shape[1]); }},
        {"GroupNormalization", [](Node& node) { add_group_norm(node, node.integer("num_groups")); }},
        {"LRN", add_local_response_norm},
    };
}

}  // namespace spansim::onnx_model
