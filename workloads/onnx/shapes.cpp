// Operators that make constants, or rearrange and pick elements. Most are views, and cost nothing.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "workloads/onnx/operators.hpp"

namespace spansim::onnx_model {
namespace {

using Attribute = proto::AttributeProto;

/// The most numbers that an operator works out on the host.
constexpr std::int64_t most_listed = 1 << 24;

void give_reshaped(Node& node, const Tensor& x, const Shape& shape) {
    check_shape(shape);
    node.give(nn::reshape(node.net, node.label, x, shape));
}

Shape required_list(Node& node, const std::string& name, std::size_t input) {
    const auto list = node.list(name, input);
    if (!list) throw InputError(fmt::format("its '{}' are missing", name));
    return *list;
}

void add_constant(Node& node) {
    if (const auto* tensor = node.attribute("value", Attribute::TENSOR))
        return node.give(constant_datum(node.net, node.label.name, node.model.tensor(tensor->t())));
    const auto give_numbers = [&]<class T>(NumberType type, const Shape& shape, const std::vector<T>& numbers) {
        node.give(constant_datum(node.net, node.label.name, NumberArray::of<T>(type, shape, numbers)));
    };
    if (const auto* one = node.attribute("value_float", Attribute::FLOAT))
        give_numbers(NumberType::float32, {}, std::vector{one->f()});
    if (const auto* one = node.attribute("value_int", Attribute::INT))
        give_numbers(NumberType::int64, {}, Shape{one->i()});
    if (const auto* all = node.attribute("value_floats", Attribute::FLOATS))
        give_numbers(NumberType::float32, {all->floats_size()},
                     std::vector(all->floats().begin(), all->floats().end()));
    if (const auto* all = node.attribute("value_ints", Attribute::INTS))
        give_numbers(NumberType::int64, {all->ints_size()}, Shape(all->ints().begin(), all->ints().end()));
}

void add_constant_of_shape(Node& node) {
    const auto* given = node.attribute("value", Attribute::TENSOR);
    Datum datum = given != nullptr ? constant_datum(node.net, node.label.name, node.model.tensor(given->t()))
                                   : node.constant(NumberType::float32, {}, {0});
    expect(nn::size_of(datum.value->shape) == 1, "its value is not one number");
    datum.value =
        nn::literal(node.net.buffers.numbers(*datum.value->stored).front(), datum.value->type, node.integers(0));
    datum.value->label = node.label;
    node.give(datum);
}

void add_shape(Node& node) {
    const Shape shape = node.shape(0);
    const auto rank = std::ssize(shape);
    const auto place = [&](std::int64_t axis) {
        return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const auto first = place(node.integer("start", 0)), end = std::max(first, place(node.integer("end", rank)));
    node.give(node.constant(NumberType::int64, {end - first}, {shape.begin() + first, shape.begin() + end}));
}

void add_range(Node& node) {
    const double start = node.number(0), step = node.number(2);
    const double count = std::max(std::ceil((node.number(1) - start) / step), 0.0);
    for (const std::size_t i : {1, 2})
        expect(node.input(i).type == node.input(0).type, "its inputs are not of one type");
    expect(count <= most_listed && std::isfinite(step), "its range is endless, or too long");
    std::vector<double> numbers(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = start + static_cast<double>(i) * step;
    node.give(node.constant(node.input(0).type, {std::ssize(numbers)}, numbers));
}

void add_reshape(Node& node) {
    const Shape from = node.shape(0), asked = required_list(node, "shape", 1);
    const bool keeps_zeros = node.integer("allowzero", 0) != 0;
    Shape shape = asked;
    for (std::size_t axis = 0; axis < std::min(shape.size(), from.size()); ++axis)
        if (shape[axis] == 0 && !keeps_zeros) shape[axis] = from[axis];
    if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
        *free = 1;
        *free = nn::size_of(from) / std::max<std::int64_t>(nn::size_of(shape), 1);
    }
    expect(nn::size_of(shape) == nn::size_of(from),
           fmt::format("it cannot reshape {} to {}", bracketed(from), bracketed(asked)));
    give_reshaped(node, node.tensor(0), shape);
}

void add_flatten(Node& node) {
    const Shape shape = node.shape(0);
    const auto axis = node.integer("axis", 1);
    const auto middle = shape.begin() + (axis == std::ssize(shape) ? shape.size() : axis_in(axis, shape.size()));
    give_reshaped(node, node.tensor(0), {nn::size_of({shape.begin(), middle}), nn::size_of({middle, shape.end()})});
}

void add_squeeze(Node& node) {
    const Tensor x = node.tensor(0);
    const auto named = node.list("axes", 1);
    const Axes dropped = axes_in(named.value_or(Shape{}), x.rank());
    for (const std::size_t axis : dropped)
        expect(x.shape[axis] == 1, fmt::format("it cannot drop the axis {} of {}", axis, bracketed(x.shape)));
    Axes kept = nn::first_axes(x.rank());
    std::erase_if(
        kept, [&](std::size_t axis) { return named ? std::ranges::count(dropped, axis) > 0 : x.shape[axis] == 1; });
    node.give(x.permuted(kept));
}

void add_unsqueeze(Node& node) {
    Tensor x = node.tensor(0);
    const Shape named = required_list(node, "axes", 1);
    check_shape(Shape(named.size(), 1));
    Axes added = axes_in(named, x.rank() + named.size());
    std::ranges::sort(added);
    for (const std::size_t axis : added) x = x.with_axis(axis, 1);
    node.give(x);
}

void add_transpose(Node& node) {
    const Tensor x = node.tensor(0);
    Axes order = nn::first_axes(x.rank());
    std::ranges::reverse(order);
    if (const auto named = node.list("perm")) order = axes_in(*named, x.rank());
    expect(order.size() == x.rank(),
           fmt::format("it orders {} axes, but its input has rank {}", order.size(), x.rank()));
    node.give(x.permuted(order));
}

void add_slice(Node& node) {
    Tensor x = node.tensor(0);
    const Shape starts = required_list(node, "starts", 1), ends = required_list(node, "ends", 2);
    Shape in_order(starts.size());
    std::iota(in_order.begin(), in_order.end(), 0);
    const Axes axes = axes_in(node.list("axes", 3).value_or(in_order), x.rank());
    const Shape steps = node.list("steps", 4).value_or(Shape(starts.size(), 1));
    expect(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
           "its starts, ends, axes and steps differ in number");
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const std::int64_t length = x.shape[axes[i]], step = steps[i];
        expect(step != 0, "it has a step of 0");
        if (length == 0) continue;
        const auto place = [&](std::int64_t index, std::int64_t least) {
            return std::clamp(index < 0 ? index + length : index, least, step > 0 ? length : length - 1);
        };
        const std::int64_t first = place(starts[i], 0), end = place(ends[i], step > 0 ? 0 : -1);
        x = x.sliced(axes[i], first,
                     divide_up(std::max<std::int64_t>(0, step > 0 ? end - first : first - end), std::abs(step)),
                     step);
    }
    node.give(x);
}

void add_split(Node& node) {
    const Tensor x = node.tensor(0);
    const std::size_t axis = axis_in(node.integer("axis", 0), x.rank());
    const std::int64_t length = x.shape[axis], parts = node.message.output_size(), even = divide_up(length, parts);
    node.ignore("num_outputs");
    Shape evenly(parts, even);
    evenly.back() = length - even * (parts - 1);
    const Shape lengths = node.list("split", 1).value_or(evenly);
    expect(std::ssize(lengths) == parts && std::ranges::min(lengths) >= 0 &&
               std::reduce(lengths.begin(), lengths.end()) == length,
           fmt::format("it cannot split {} elements into {} parts of those lengths", length, parts));
    std::int64_t first = 0;
    for (const auto count : lengths) node.give(x.sliced(axis, std::exchange(first, first + count), count));
}

void add_expand(Node& node) {
    const Shape wanted = node.integers(1);
    check_shape(wanted);
    node.give(node.tensor(0).broadcast(nn::broadcast_shape(node.shape(0), wanted)));
}

/// Repeats each axis as a whole, or with `each` every element along it.
void give_repeated(Node& node, const Shape& repeats, bool each) {
    Tensor x = node.tensor(0);
    expect(repeats.size() == x.rank(),
           fmt::format("it has {} factors, but its input has rank {}", repeats.size(), x.rank()));
    Shape shape = x.shape;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        x = x.with_axis(axis + (each ? 1 : 0), repeats[axis]);
        shape[axis] = nn::size_of({shape[axis], repeats[axis]});
    }
    give_reshaped(node, x, shape);
}

// With whole factors, these ways to round all give the element that covers a point.
void add_resize(Node& node) {
    node.choice("mode", {"nearest"});
    node.ignore("cubic_coeff_a");
    for (const char* name : {"exclude_outside", "antialias"}) node.ignore(name);  // Only interpolation heeds them.
    node.ignore("extrapolation_value");
    node.choice("keep_aspect_ratio_policy", {"stretch"});
    const bool from_corner = node.choice("coordinate_transformation_mode",
                                         {"half_pixel", "pytorch_half_pixel", "asymmetric"}) == "asymmetric";
    const bool floors =
        node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor"}) == "floor";
    expect(from_corner == floors, "its way of rounding coordinates is not supported");
    const Shape shape = node.shape(0);
    const std::size_t scales = node.model.opset() >= 11 ? 2 : 1;
    for (const std::size_t unused : {1, 2})
        if (node.has(unused)) node.input(unused);
    const auto factors = node.numbers(node.has(3) ? 3 : scales);
    Shape repeats;
    for (std::size_t axis = 0; axis < std::min(factors.size(), shape.size()); ++axis) {
        const double factor = node.has(3) ? factors[axis] / static_cast<double>(shape[axis]) : factors[axis];
        expect(factor >= 1 && factor <= most_listed && factor == std::floor(factor),
               "only whole factors are supported");
        repeats.push_back(static_cast<std::int64_t>(factor));
    }
    give_repeated(node, repeats, true);
}

void add_concat(Node& node) {
    const Shape first = node.shape(0);
    const std::size_t axis = axis_in(node.integer("axis"), first.size());
    std::vector<Value> parts;
    for (std::size_t i = 0; i < node.input_count(); ++i) {
        Shape shape = node.shape(i);
        if (shape.size() == first.size()) shape[axis] = first[axis];
        if (shape != first || node.input(i).type != node.input(0).type)
            throw InputError(fmt::format("it cannot join {} of {} and {} of {} along the axis {}", bracketed(first),
                                         type_name(node.input(0).type), bracketed(node.shape(i)),
                                         type_name(node.input(i).type), axis));
        parts.push_back(node.value(i));
    }
    node.give(nn::concatenate(node.net, node.label, parts, axis));
}

void add_pad(Node& node) {
    node.choice("mode", {"constant"});
    Value x = node.value(0);
    const std::size_t rank = x->shape.size();
    const Shape pads = required_list(node, "pads", 1);
    const Axes axes = node.has(3) ? axes_in(node.integers(3), rank) : nn::first_axes(rank);
    expect(pads.size() == 2 * axes.size(), fmt::format("it has {} pads for {} axes", pads.size(), axes.size()));
    expect(node.has(2) ? node.input(2).type == node.input(0).type
                       : node.real("value", 0) == 0 || is_float(node.input(0).type),
           "its border is of another type than its input");
    Shape before(rank), after(rank);
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const std::size_t axis = axes[i];
        before[axis] = std::max<std::int64_t>(pads[i], 0);
        after[axis] = std::max<std::int64_t>(pads[axes.size() + i], 0);
        // A negative pad cuts elements off.
        const std::int64_t first = before[axis] - pads[i],
                           left = x->shape[axis] - first - (after[axis] - pads[axes.size() + i]);
        expect(left >= 0, "it cuts off more than there is");
        if (left != x->shape[axis]) x = node.view(tensor_of(node.net, x).sliced(axis, first, left));
    }
    node.give(nn::pad(node.net, node.label, x, before, after, node.has(2) ? node.number(2) : node.real("value", 0),
                      natural_order(x)));
}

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
    Axes order = nn::first_axes(x.rank());
    std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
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
            return give_reshaped(node, x.sliced(axis, all.front(), indices.size()), shape);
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

}  // namespace

std::vector<Operator> shape_operators() {
    constexpr auto selecting = Operator::Kind::selecting;
    return {
        {"Constant", add_constant},
        {"ConstantOfShape", add_constant_of_shape},
        {"Shape", add_shape},
        {"Size",
         [](Node& node) {
             node.give(node.constant(NumberType::int64, {}, {static_cast<double>(nn::size_of(node.shape(0)))}));
         }},
        {"Range", add_range},
        {"Reshape", add_reshape, selecting},
        {"Flatten", add_flatten, selecting},
        {"Squeeze", add_squeeze, selecting},
        {"Unsqueeze", add_unsqueeze, selecting},
        {"Transpose", add_transpose, selecting},
        {"Slice", add_slice, selecting},
        {"Split", add_split, selecting},
        {"Expand", add_expand, selecting},
        {"Tile", [](Node& node) { give_repeated(node, node.integers(1), false); }, selecting},
        {"Resize", add_resize, selecting},
        {"Concat", add_concat},
        {"Pad", add_pad},
        {"Gather", add_gather, selecting},
        {"GatherElements", add_gather_elements, selecting},
        {"GatherND", add_gather_nd, selecting},
        {"ScatterND", add_scatter_nd},
    };
}

}  // namespace spansim::onnx_model
