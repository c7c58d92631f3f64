// Operators that make constants or rearrange elements. Most are views, and cost nothing.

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

/// For the tables that encode a token's position, which depend on shapes alone.
auto of_constants(double (*function)(double)) {
    return [function](Node& node) {
        expect(node.floats(0)->is_constant, "it is supported only on constants");
        auto numbers = node.numbers(0);
        std::ranges::transform(numbers, numbers.begin(), function);
        node.give(node.constant(node.input(0).type, node.shape(0), numbers));
    };
}

// Exporters count the elements of a shape so.
void add_product_of_constants(Node& node) {
    expect(node.value(0)->is_constant && node.shape(0).size() == 1, "it is supported only on a constant vector");
    axes_in(node.list("axes", 1).value_or(Shape{}), 1);
    expect(node.integer("noop_with_empty_axes", 0) == 0, "noop_with_empty_axes is not supported");
    expect(node.input(0).type == NumberType::int64, "it is supported only on int64");
    const auto count = static_cast<double>(nn::size_of(node.integers(0)));
    node.give(node.constant(node.input(0).type, Shape(node.integer("keepdims", 1) != 0 ? 1 : 0, 1), {count}));
}

// PyTorch's older exporter asks so whether an axis that is to be squeezed has one element. The outline lists the
// nodes of both branches, and only those of the one that is taken are added.
void add_if(Node& node) {
    const auto* branch = node.attribute(node.number(0) != 0 ? "then_branch" : "else_branch", Attribute::GRAPH);
    if (branch == nullptr) throw InputError("a branch is missing");
    expect(branch->g().initializer_size() == 0, "a branch with initializers is not supported");
    node.ignore("then_branch");
    node.ignore("else_branch");
    node.findings.taken_branches.insert(&branch->g());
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
    node.give(reshaped(node, node.tensor(0), shape));
}

void add_flatten(Node& node) {
    const Shape shape = node.shape(0);
    const auto axis = node.integer("axis", 1);
    const auto middle = shape.begin() + (axis == std::ssize(shape) ? shape.size() : axis_in(axis, shape.size()));
    node.give(
        reshaped(node, node.tensor(0), {nn::size_of({shape.begin(), middle}), nn::size_of({middle, shape.end()})}));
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

/// The side of the blocks of an image of rank 4.
std::int64_t block_side(Node& node) {
    const std::int64_t side = node.integer("blocksize");
    expect(node.shape(0).size() == 4,
           fmt::format("its input has the shape {}; expected rank 4", bracketed(node.shape(0))));
    expect(side > 0 && side <= most_listed, "its blocksize is out of range");
    return side;
}

void add_depth_to_space(Node& node) {
    const std::int64_t side = block_side(node);
    const Tensor x = node.tensor(0);
    expect(x.shape[1] % (side * side) == 0, "its blocks do not divide its channels");
    const std::int64_t rows = x.shape[0], channels = x.shape[1] / (side * side), height = x.shape[2],
                       width = x.shape[3];
    const Tensor blocks =
        node.choice("mode", {"DCR", "CRD"}) == "DCR"
            ? x.reshaped({rows, side, side, channels, height, width}).permuted({0, 3, 4, 1, 5, 2})
            : x.reshaped({rows, channels, side, side, height, width}).permuted({0, 1, 4, 2, 5, 3});
    node.give(reshaped(node, blocks, {rows, channels, height * side, width * side}));
}

void add_space_to_depth(Node& node) {
    const std::int64_t side = block_side(node);
    const Tensor x = node.tensor(0);
    expect(x.shape[2] % side == 0 && x.shape[3] % side == 0, "its blocks do not divide its image");
    const std::int64_t rows = x.shape[0], channels = x.shape[1], height = x.shape[2] / side,
                       width = x.shape[3] / side;
    node.give(reshaped(node, x.reshaped({rows, channels, height, side, width, side}).permuted({0, 3, 5, 1, 2, 4}),
                       {rows, nn::size_of({channels, side, side}), height, width}));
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

/// x between borders along one axis, which are views of x itself.
Value with_own_border(Node& node, const Tensor& x, std::size_t axis, std::int64_t before, std::int64_t after,
                      const std::string& mode) {
    const std::int64_t length = x.shape[axis], most = mode == "reflect" ? length - 1 : length;
    expect(length > 0 && (mode == "edge" || std::max(before, after) <= most), "its pads are wider than its input");
    const std::int64_t step = mode == "wrap" ? 1 : mode == "edge" ? 0 : -1;
    const Tensor first = x.sliced(axis, step > 0 ? length - before : -step * before, before, step);
    const Tensor last = x.sliced(axis, step > 0 ? 0 : length - 1 + step, after, step);
    return node.view(
        nn::concatenate(node.net, node.label, {node.view(first), node.view(x), node.view(last)}, axis));
}

void add_pad(Node& node) {
    const std::string mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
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
        if (mode != "constant" && before[axis] + after[axis] > 0)
            x = with_own_border(node, tensor_of(node.net, x), axis, std::exchange(before[axis], 0),
                                std::exchange(after[axis], 0), mode);
    }
    node.give(nn::pad(node.net, node.label, x, before, after, node.has(2) ? node.number(2) : node.real("value", 0),
                      natural_order(x)));
}

}  // namespace

Tensor reshaped(Node& node, const Tensor& x, const Shape& shape) {
    check_shape(shape);
    return nn::reshape(node.net, node.label, x, shape);
}

Tensor repeated(Node& node, Tensor x, const Shape& repeats, bool each) {
    expect(repeats.size() == x.rank(),
           fmt::format("it has {} factors, but its input has rank {}", repeats.size(), x.rank()));
    Shape shape = x.shape;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        x = x.with_axis(axis + (each ? 1 : 0), repeats[axis]);
        shape[axis] = nn::size_of({shape[axis], repeats[axis]});
    }
    return reshaped(node, x, shape);
}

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
        {"Sin", of_constants([](double x) { return std::sin(x); })},
        {"Cos", of_constants([](double x) { return std::cos(x); })},
        {"ReduceProd", add_product_of_constants},
        {"If", add_if},
        {"Reshape", add_reshape, selecting},
        {"Flatten", add_flatten, selecting},
        {"Squeeze", add_squeeze, selecting},
        {"Unsqueeze", add_unsqueeze, selecting},
        {"Transpose", add_transpose, selecting},
        {"Slice", add_slice, selecting},
        {"Split", add_split, selecting},
        {"Expand", add_expand, selecting},
        {"Tile", [](Node& node) { node.give(repeated(node, node.tensor(0), node.integers(1), false)); }, selecting},
        {"DepthToSpace", add_depth_to_space, selecting},
        {"SpaceToDepth", add_space_to_depth, selecting},
        {"Concat", add_concat},
        {"Pad", add_pad},
    };
}

}  // namespace spansim::onnx_model
