// Convolutions and pools.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "workloads/onnx/operators.hpp"

namespace spansim::onnx_model {
namespace {

/// Along each axis of position, a window's taps and the node's strides, dilations and pads.
nn::Window read_window_attributes(Node& node, const Shape& taps) {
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
    nn::Window window;
    for (std::size_t i = 0; i < taps.size(); ++i)
        window.push_back({taps[i], strides[i], dilations[i], pads[i], pads[taps.size() + i]});
    return window;
}

/// The way in which a node's window of these taps moves over its first input.
nn::Window read_window(Node& node, const Shape& taps) {
    const Shape image = node.shape(0);
    nn::Window window = read_window_attributes(node, taps);
    const std::string padding = node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
    const bool rounds_up = node.integer("ceil_mode", 0) != 0;
    for (std::size_t i = 0; i < taps.size(); ++i) {
        const std::int64_t length = image[i + 2];
        nn::WindowAxis& axis = window[i];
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
    }
    return window;
}

/// The sides of the filters in a node's second input.
Shape taps_of(Node& node) {
    const Shape filters = node.shape(1);
    Shape taps(filters.begin() + 2, filters.end());
    expect(node.list("kernel_shape").value_or(taps) == taps, "its kernel_shape is not that of its filters");
    return taps;
}

std::optional<Datum> bias_of(Node& node, std::int64_t filters) {
    if (!node.has(2)) return std::nullopt;
    expect(node.floats(2, 1, 1)->shape[0] == filters, "it has not one bias for each filter");
    return node.input(2);
}

// A depthwise filter's sum is too short to pack, so its channels are fastest whatever its type.
Tensor filters_in_order(nn::Net& net, const Value& filters) {
    const Axes order = nn::channels_last(filters->shape.size());
    return weights_in_order(
        net, filters,
        weight_order(is_8_bit(filters) && filters->shape[1] > 1, {}, 0, {order.begin() + 1, order.end()}));
}

void add_convolution(Node& node) {
    const Shape filters = node.floats(1, 3)->shape, image = node.floats(0, filters.size(), filters.size())->shape;
    const Shape taps = taps_of(node);
    const std::int64_t groups = node.integer("group", 1);
    expect(groups > 0 && filters[0] % groups == 0 && image[1] % groups == 0 && image[1] / groups == filters[1] &&
               nn::size_of(filters) > 0,
           fmt::format("its filters of {} in {} group{} do not suit its input of {}", bracketed(filters), groups,
                       groups == 1 ? "" : "s", bracketed(image)));
    const std::optional<Datum> bias = bias_of(node, filters[0]);
    const nn::Window window = read_window(node, taps);
    ProductForm form{{}, {image[0], filters[0]}, 0, 1, nn::channels_last(image.size())};
    for (const nn::WindowAxis& axis : window) form.shape.push_back(axis.positions);
    // A folded batch norm calls this again, and shares the padded input.
    form.reduction = [=, &net = node.net, label = node.label, patches = std::make_shared<std::optional<Tensor>>()](
                         const Value& weights, const Value& inputs, double zero) {
        if (!*patches) *patches = nn::windows(net, label, inputs, window, zero);
        return nn::convolution(**patches, filters_in_order(net, weights), groups);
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

/// A transposed convolution's filters, which are (channel, filter of its group, tap...), as a convolution has them.
Tensor untransposed(Node& node, const Tensor& filters, std::int64_t groups) {
    Shape grouped = filters.shape, shape = filters.shape;
    grouped[0] /= groups;
    grouped.insert(grouped.begin(), groups);
    shape[0] = groups * grouped[2];
    shape[1] = grouped[1];
    Axes order = nn::first_axes(grouped.size());
    std::swap(order[1], order[2]);
    return nn::reshape(node.net, node.label, filters.reshaped(grouped).permuted(order), shape);
}

/// Along one axis of a transposed convolution, the outputs `first`, `first + stride`, ... all take the same taps,
/// and so are a plain convolution with those taps reversed.
struct OutputPhase {
    OutputPhase(const nn::WindowAxis& axis, std::int64_t first)
        : tap_step(axis.stride / std::gcd(axis.stride, axis.dilation)) {
        window.positions = divide_up(axis.positions - first, axis.stride);
        window.dilation = tap_step * axis.dilation / axis.stride;
        window.taps = 0;
        const auto distance = [&](std::int64_t tap) { return first + axis.before - tap * axis.dilation; };
        for (std::int64_t tap = 0; tap < std::min(axis.taps, tap_step); ++tap) {
            if (distance(tap) % axis.stride != 0) continue;
            window.taps = divide_up(axis.taps - tap, tap_step);
            last_tap = tap + (window.taps - 1) * tap_step;
            first_input = distance(last_tap) / axis.stride;
        }
    }

    nn::WindowAxis window;
    std::int64_t tap_step, last_tap = 0;
    std::int64_t first_input = 0;  ///< negative in the padding
};

// y(stride x i + dilation x tap - padding) += x(i) w(tap), with a task for each phase of the outputs
void add_transposed_convolution(Node& node) {
    constexpr std::int64_t most_phases = 1024;
    const Shape filters = node.floats(1, 3)->shape, image = node.floats(0, filters.size(), filters.size())->shape;
    const std::size_t rank = image.size();
    const std::int64_t groups = node.integer("group", 1);
    expect(groups > 0 && filters[0] % groups == 0 && image[1] == filters[0] && nn::size_of(filters) > 0,
           fmt::format("its filters of {} do not suit its groups and its input of {}", bracketed(filters),
                       bracketed(image)));
    node.choice("auto_pad", {"NOTSET", "VALID"});
    nn::Window window = read_window_attributes(node, taps_of(node));
    const Shape extra = node.list("output_padding").value_or(Shape(rank - 2));
    expect(extra.size() == rank - 2 && std::ranges::min(extra) >= 0, "its output_padding does not suit its input");
    Shape shape{image[0], filters[1] * groups}, before(rank), after(rank), phases;
    for (std::size_t i = 2; i < rank; ++i) {
        nn::WindowAxis& axis = window[i - 2];
        axis.positions = (image[i] - 1) * axis.stride + axis.reach() + extra[i - 2] - axis.before - axis.after;
        expect(axis.positions > 0 && image[i] > 0, "its pads leave no output");
        shape.push_back(axis.positions);
        phases.push_back(std::min(axis.stride, axis.positions));
        before[i] = std::max<std::int64_t>(axis.reach() - 1 - axis.before, 0) / axis.stride;
        after[i] = std::max<std::int64_t>((axis.positions - 1 + axis.before) / axis.stride + 1 - image[i], 0);
        expect(nn::size_of(phases) <= most_phases && axis.stride <= most_phases,
               fmt::format("its strides multiply to more than the limit of {}", most_phases));
    }
    check_shape(shape);
    const std::optional<Datum> bias = bias_of(node, shape[1]);
    const Axes order = nn::channels_last(rank);
    const Tensor y = nn::result_buffer(node.net, node.label, shape,
                                       {node.value(0), node.value(1), bias ? bias->value : nn::literal(0)}, order);
    std::optional<Tensor> padded, all_filters;
    for (std::int64_t number = 0; number < nn::size_of(phases); ++number) {
        Tensor part = y;
        std::vector<OutputPhase> phase;
        std::int64_t depth = filters[0] / groups;
        for (std::int64_t i = 0, rest = number; i < std::ssize(phases); rest /= phases[i++]) {
            const nn::WindowAxis& plain = phase.emplace_back(window[i], rest % phases[i]).window;
            part = part.sliced(i + 2, rest % phases[i], plain.positions, window[i].stride);
            depth *= plain.taps;
        }
        ProductForm form{{}, part.shape, groups == 1 ? 1 : ProductForm::no_axis, 1, order};
        form.reduction = [&](const Value& weights, const Value& inputs, double zero) {
            if (!padded) padded = nn::pad(node.net, node.label, inputs, before, after, zero, order);
            if (!all_filters) all_filters = untransposed(node, tensor_of(node.net, weights), groups);
            Tensor x = padded.value(), w = all_filters.value();
            nn::Window plain;
            for (const OutputPhase& one : phase) {
                const std::size_t axis = plain.size() + 2;
                plain.push_back(one.window);
                x = x.sliced(axis, before[axis] + one.first_input, one.window.positions - 1 + one.window.reach());
                w = w.sliced(axis, one.last_tap, one.window.taps, -one.tap_step);
            }
            return nn::convolution(nn::windows(node.net, node.label, node.view(x), plain, zero),
                                   filters_in_order(node.net, node.view(w)), groups);
        };
        if (depth > 0)
            store(node.net, part, product(node, form, depth, node.input(1), node.input(0), bias).value);
        else if (bias)
            store(node.net, part, node.view(along_axis(node.tensor(2), 1, rank).broadcast(part.shape)));
        else
            node.net.fill(node.label, part, 0);
    }
    node.give(y);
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
    // ONNX 1.17's test data and ONNX Runtime divide the last windows of such a pool by different counts.
    if (counts_padding && node.integer("ceil_mode", 0) != 0 &&
        std::ranges::any_of(window, [](const nn::WindowAxis& axis) { return axis.dilation > 1; }))
        throw InputError("dilations together with ceil_mode and count_include_pad are not supported");
    node.give(node.apply(nn::times,
                         {sums, nn::window_shares(node.net, node.label, node.shape(0), window, counts_padding)}));
}

}  // namespace

std::vector<Operator> window_operators() {
    return {{"Conv", add_convolution},
            {"ConvTranspose", add_transposed_convolution},
            {"MaxPool", add_max_pool, Operator::Kind::selecting},
            {"AveragePool", add_average_pool}};
}

}  // namespace spansim::onnx_model
