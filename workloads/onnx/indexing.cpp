// Operators that pick elements by index: gathers, and the resizing of images.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "workloads/onnx/operators.hpp"

namespace spansim::onnx_model {
namespace {

/// The node's second input, as indices of an axis of this length.
Tensor indices_below(Node& node, std::int64_t length) {
    expect(node.value(1)->type == ElementType::int32,
           "its indices are " + type_name(node.input(1).type) + "; expected int64 or int32");
    if (node.value(1)->is_constant)
        for (const auto index : node.integers(1))
            if (index < -length || index >= length)
                throw InputError(fmt::format("it has the index {} for an axis of {}", index, length));
    Tensor indices = node.tensor(1);
    auto& limit = node.findings.index_limits.try_emplace(indices.buffer, length).first->second;
    limit = std::min(limit, length);
    return indices;
}

/// Of x and indices that stand for one of its axes.
Tensor gather_along(Node& node, const Tensor& x, std::size_t axis, const Tensor& indices) {
    const Axes order = nn::axis_last(x.rank(), axis);
    Tensor table = x.permuted(order), places = indices;
    for (std::size_t i = 0; i < indices.rank(); ++i) table = table.with_axis(axis + i, indices.shape[i]);
    for (std::size_t other = axis + 1; other < x.rank(); ++other) places = places.with_axis(places.rank(), 1);
    const Shape shape(table.shape.begin(), table.shape.end() - 1);
    check_shape(shape);
    return nn::gather(node.net, node.label, table, places.broadcast(shape));
}

void add_gather(Node& node) {
    const Tensor x = node.tensor(0);
    const std::size_t axis = axis_in(node.integer("axis", 0), x.rank());
    const Tensor indices = indices_below(node, x.shape[axis]);
    if (node.value(1)->is_constant && indices.size() > 0) {
        // Consecutive indices are a slice.
        Shape all = node.integers(1), shape = x.shape;
        for (auto& index : all) index += index < 0 ? x.shape[axis] : 0;
        shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
        if (std::ranges::adjacent_find(all, [](auto a, auto b) { return b != a + 1; }) == all.end())
            return node.give(reshaped(node, x.sliced(axis, all.front(), indices.size()), shape));
    }
    node.give(gather_along(node, x, axis, indices));
}

void add_gather_elements(Node& node) {
    Tensor x = node.tensor(0);
    const std::size_t axis = axis_in(node.integer("axis", 0), x.rank());
    const Tensor indices = indices_below(node, x.shape[axis]);
    expect(indices.rank() == x.rank(), "its indices and its data differ in rank");
    x = x.with_axis(x.rank(), x.shape[axis], x.strides[axis]);
    x.strides[axis] = 0;
    for (std::size_t other = 0; other < indices.rank(); ++other) {
        expect(other == axis || indices.shape[other] <= x.shape[other],
               "its indices have a larger shape than its data");
        x.shape[other] = indices.shape[other];
    }
    node.give(nn::gather(node.net, node.label, x, indices));
}

/// The rows of x that tuples of indices name, where a row is what the axes after the indexed ones hold.
struct IndexedRows {
    Tensor numbers;
    Shape table;  ///< x's shape with the indexed axes as one
};

IndexedRows indexed_rows(Node& node) {
    const Shape shape = node.shape(0);
    const Tensor tuples = node.tensor(1);
    expect(tuples.type == ElementType::int32 && tuples.rank() > 0 && tuples.shape.back() > 0 &&
               tuples.shape.back() <= std::ssize(shape),
           "its indices do not suit its data");
    const std::int64_t depth = tuples.shape.back();
    Shape table(shape.begin() + depth - 1, shape.end());
    table.front() = nn::size_of({shape.begin(), shape.begin() + depth});
    Value number = nn::literal(0, ElementType::int32);
    for (std::int64_t axis = 0; axis < depth; ++axis) {
        // An index out of range gives a number past the end, which stays so.
        const auto next = [length = shape[axis], rows = table.front()](const nn::Operands& x) {
            const nn::Scalar index = select_int(x.integer(1) < 0, x.integer(1) + length, x.integer(1));
            return select_int((index.integer() >= 0) & (index.integer() < length) & (x.integer(0) < rows),
                              x.integer(0) * length + index.integer(), rows);
        };
        const Tensor indices =
            tuples.sliced(tuples.rank() - 1, axis, 1).permuted(nn::first_axes(tuples.rank() - 1));
        number = node.apply({next}, {number, node.view(indices)});
    }
    return {tensor_of(node.net, number), table};
}

void add_gather_nd(Node& node) {
    expect(node.integer("batch_dims", 0) == 0, "batch_dims is not supported");
    const auto [numbers, table] = indexed_rows(node);
    node.give(gather_along(node, nn::reshape(node.net, node.label, node.tensor(0), table), 0, numbers));
}

// Exporters write an assignment to part of a tensor so, when they build a mask.
void add_scatter_nd(Node& node) {
    node.choice("reduction", {"none"});
    for (const std::size_t i : {0, 1, 2}) expect(node.value(i)->is_constant, "it is supported only on constants");
    auto data = node.numbers(0);
    const auto updates = node.numbers(2);
    node.numbers(1);
    const auto [numbers, table] = indexed_rows(node);
    const std::int64_t length = nn::size_of({table.begin() + 1, table.end()});
    expect(std::ssize(updates) == numbers.size() * length && node.input(2).type == node.input(0).type,
           "its updates do not suit its indices and data");
    auto update = updates.begin();
    for (const double number : node.net.buffers.numbers(numbers)) {
        const auto row = static_cast<std::int64_t>(number);
        expect(row < table.front(), "it has an index out of range");
        std::copy_n(std::exchange(update, update + length), length, data.begin() + row * length);
    }
    node.give(node.constant(node.input(0).type, node.shape(0), data));
}

/// One axis of a resized tensor.
struct ResizedAxis {
    std::int64_t length, new_length;
    float scale;

    /// Where an element of the result lies in the input. Floats decide the ties as they do in ONNX Runtime.
    float source(std::int64_t element, const std::string& rule) const {
        const auto place = static_cast<float>(element), last = static_cast<float>(length - 1);
        if (rule == "asymmetric") return std::min(place / scale, last);
        if (new_length == 1 && rule != "half_pixel") return 0;
        if (rule == "align_corners") return std::min(place * last / static_cast<float>(new_length - 1), last);
        return std::clamp((place + 0.5F) / scale - 0.5F, 0.0F, last);
    }
};

/// From the node's `sizes`, or else its `scales`.
std::vector<ResizedAxis> resized_axes(Node& node) {
    constexpr double longest = 1 << 24;
    const Shape shape = node.shape(0);
    for (const std::size_t unused : {1, 2})
        if (node.has(unused)) node.input(unused);
    const int input = node.has(3) ? 3 : node.model.opset() >= 11 ? 2 : 1;
    const auto numbers = node.numbers(input);
    expect(!node.model.is_generated(node.message.input(input)),
           "its scales are in a missing file, and cannot be generated");
    expect(numbers.size() == shape.size(), "it has not one scale or size for each axis");
    std::vector<ResizedAxis> axes;
    Shape new_shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const auto length = static_cast<float>(shape[axis]), number = static_cast<float>(numbers[axis]);
        const float new_length = node.has(3) ? number : std::floor(number * length);
        expect(shape[axis] > 0 && length <= longest && new_length >= 1 && new_length <= longest,
               "its scales or sizes are out of range");
        new_shape.push_back(static_cast<std::int64_t>(new_length));
        axes.push_back({shape[axis], new_shape.back(), node.has(3) ? number / length : number});
    }
    check_shape(new_shape);
    return axes;
}

Tensor elements_along(Node& node, const Tensor& x, std::size_t axis, const std::vector<double>& indices) {
    return gather_along(
        node, x, axis, tensor_of(node.net, node.constant(NumberType::int32, {std::ssize(indices)}, indices).value));
}

/// Takes the nearest element to each of these places along each axis.
Tensor nearest_elements(Node& node, Tensor x, std::vector<std::vector<double>> places,
                        const std::string& rounding) {
    Shape repeats(x.rank(), 1);
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        const std::int64_t count = std::ssize(places[axis]), factor = count / x.shape[axis];
        bool repeats_each = count % x.shape[axis] == 0;
        for (std::int64_t i = 0; i < count; ++i) {
            double& place = places[axis][i];
            place = rounding == "floor"               ? std::floor(place)
                    : rounding == "ceil"              ? std::ceil(place)
                    : rounding == "round_prefer_ceil" ? std::floor(place + 0.5)
                                                      : std::ceil(place - 0.5);
            repeats_each = repeats_each && static_cast<std::int64_t>(place) == i / factor;
        }
        if (repeats_each)
            repeats[axis] = factor;
        else
            x = elements_along(node, x, axis, places[axis]);
    }
    return repeated(node, x, repeats, true);
}

/// Interpolates between the two elements around each of these places along one axis.
Value interpolated(Node& node, const Tensor& x, std::size_t axis, const std::vector<double>& places) {
    std::vector<double> below, above, shares;
    for (const double place : places) {
        below.push_back(std::floor(place));
        above.push_back(std::ceil(place));
        shares.push_back(place - below.back());
    }
    using X = const nn::Operands&;
    const nn::Formula formula{
        [](X v) { return v[0] * (1 - v[2]) + v[1] * v[2]; },
        {[](X v) { return v.gradient() * (1 - v[2]); }, [](X v) { return v.gradient() * v[2]; }}};
    const Tensor share =
        tensor_of(node.net, node.constant(NumberType::float32, {std::ssize(shares)}, shares).value);
    return node.apply(
        formula, {node.view(elements_along(node, x, axis, below)), node.view(elements_along(node, x, axis, above)),
                  node.view(along_axis(share, axis, x.rank()))});
}

void add_resize(Node& node) {
    const bool is_linear = node.choice("mode", {"nearest", "linear"}) == "linear";
    // These concern only cubic interpolation and cropping.
    for (const char* name : {"cubic_coeff_a", "exclude_outside", "extrapolation_value"}) node.ignore(name);
    expect(node.integer("antialias", 0) == 0, "antialias is not supported");
    node.choice("keep_aspect_ratio_policy", {"stretch"});
    std::string rule = "asymmetric", rounding = "floor";
    if (node.model.opset() >= 11) {
        rule = node.choice("coordinate_transformation_mode",
                           {"half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"});
        rounding = node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
    }
    const std::vector<ResizedAxis> axes = resized_axes(node);
    std::vector<std::vector<double>> places;
    for (const ResizedAxis& axis : axes) {
        // The standard and its runtimes disagree on these two.
        expect(node.model.opset() >= 11 || is_linear || axis.scale >= 1, "shrinking is supported from opset 11 on");
        expect(rule != "align_corners" || node.has(3) ||
                   axis.scale * static_cast<float>(axis.length) == static_cast<float>(axis.new_length),
               "align_corners is not supported where the scales give no whole size");
        places.emplace_back();
        for (std::int64_t i = 0; i < axis.new_length; ++i) places.back().push_back(axis.source(i, rule));
    }
    if (is_linear) {
        Value x = node.floats(0);
        for (std::size_t axis = 0; axis < axes.size(); ++axis)
            if (axes[axis].scale != 1) x = interpolated(node, tensor_of(node.net, x), axis, places[axis]);
        return node.give(x);
    }
    auto quantized = uniformly_quantized(node.input(0));
    const Tensor y = nearest_elements(node, tensor_of(node.net, quantized ? quantized->integers : node.value(0)),
                                      std::move(places), rounding);
    if (!quantized) return node.give(y);
    quantized->integers = node.view(y);
    node.give(dequantized(node, *quantized));
}

}  // namespace

std::vector<Operator> indexing_operators() {
    constexpr auto selecting = Operator::Kind::selecting;
    return {
        {"Gather", add_gather, selecting},
        {"GatherElements", add_gather_elements, selecting},
        {"GatherND", add_gather_nd, selecting},
        {"ScatterND", add_scatter_nd},
        {"Resize", add_resize},
        {"Upsample", add_resize},
    };
}

}  // namespace spansim::onnx_model
