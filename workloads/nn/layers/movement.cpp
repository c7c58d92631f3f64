// Operators that move elements without computing on them.

#include <algorithm>

#include "workloads/nn/layers/layers.hpp"

namespace spansim::nn {
namespace {

/// A copy is a step of the operator that needs it, and not of the one that made its source.
void store_for(Net& net, const Label& label, const Tensor& into, const Value& value) {
    const bool copies = value->stored || value->is_constant;
    store(net, into, copies ? apply(net, label, identity, {value}) : value);
}

/// The element of x at `at` along all axes but the last, and at a computed index along that.
detail::Place gathered_place(const Tensor& x, const Tensor& indices, std::span<const Index> at) {
    detail::Place place{{x.buffer, x.shape, x.strides, x.start}, {}};
    for (const Index& index : at) place.subscripts.push_back(detail::Subscript::of(index));
    const Scalar index = indices.load(at);
    place.subscripts.push_back(
        detail::Subscript::of(select_int(index.integer() < 0, index.integer() + x.shape.back(), index.integer())));
    return place;
}

// dx(index) += dy. Indices may repeat, so an instance owns all the elements that they could reach.
void add_gather_gradient(Net& net, const Label& label, const Tensor& x, const Tensor& indices, const Tensor& y) {
    Axes order = first_axes(y.rank());
    const auto owned =
        std::stable_partition(order.begin(), order.end(), [&](std::size_t axis) { return x.strides[axis] != 0; }) -
        order.begin();
    const Tensor dy = net.gradient(y).permuted(order), at_indices = indices.permuted(order);
    order.push_back(y.rank());
    const Tensor dx = net.gradient(x).permuted(order);
    const Shape extents(dy.shape.begin(), dy.shape.begin() + owned);
    const auto kernel = [&](Kernel& k, std::span<const Index> instance) {
        std::vector<Index> at(instance.begin(), instance.end());
        const std::function<void()> nest = [&] {
            if (at.size() == dy.rank())
                return detail::update(gathered_place(dx, at_indices, at), Opcode::fadd,
                                      dy.load(at).real().release());
            k.loop(dy.shape[at.size()], [&](At index) {
                at.push_back(index);
                nest();
            });
        };
        nest();
    };
    net.begin_gradient(label, x, false);
    net.add(label, Kernel::record(extents, kernel), net.strip_tile(extents));
}

}  // namespace

Tensor result_buffer(Net& net, const Label& label, const Shape& shape, const std::vector<Value>& inputs,
                     const Axes& order) {
    const bool constant = std::ranges::all_of(inputs, [](const Value& input) { return input->is_constant; });
    return net.buffers.add(constant ? Role::constant : Role::temporary, label.name, shape, inputs.front()->type,
                           order);
}

Tensor weights_in_order(Net& net, const Value& weights, const Axes& order) {
    if (!weights->is_constant) return tensor_of(net, weights);
    if (!weights->stored) weights->order = order;
    return net.buffers.arranged(tensor_of(net, weights), order);
}

Tensor reshape(Net& net, const Label& label, const Tensor& x, const Shape& shape) {
    if (auto view = x.viewed_as(shape)) return *view;
    const Value source = value_of(net, x);
    const Tensor copy = result_buffer(net, label, x.shape, {source});
    store_for(net, label, copy, source);
    return copy.reshaped(shape);
}

Tensor concatenate(Net& net, const Label& label, const std::vector<Value>& parts, std::size_t axis) {
    Shape shape = parts.front()->shape;
    shape[axis] = 0;
    for (const Value& part : parts) shape[axis] += part->shape[axis];
    const Value& largest =
        *std::ranges::max_element(parts, {}, [&](const Value& part) { return part->shape[axis]; });
    Tensor whole = result_buffer(net, label, shape, parts, natural_order(largest));
    std::int64_t first = 0;
    for (const Value& part : parts) {
        store_for(net, label, whole.sliced(axis, first, part->shape[axis]), part);
        first += part->shape[axis];
    }
    return whole;
}

Tensor pad(Net& net, const Label& label, const Value& x, const Shape& before, const Shape& after, double border,
           const Axes& order) {
    Shape shape = x->shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += before[axis] + after[axis];
    if (shape == x->shape) return tensor_of(net, x);
    Tensor whole = result_buffer(net, label, shape, {x}, order);
    Tensor inside = whole;
    std::vector<Tensor> borders;
    for (const std::size_t axis : order) {
        const std::int64_t end = before[axis] + x->shape[axis];
        // Borders of equal width are one view, and so one task.
        if (before[axis] == after[axis])
            borders.push_back(inside.sliced(axis, 0, before[axis]).with_axis(0, 2, end * inside.strides[axis]));
        else
            borders.insert(borders.end(),
                           {inside.sliced(axis, 0, before[axis]), inside.sliced(axis, end, after[axis])});
        inside = inside.sliced(axis, before[axis], x->shape[axis]);
    }
    store_for(net, label, inside, x);
    for (const Tensor& part : borders) net.fill(label, part, border);
    return whole;
}

Tensor gather(Net& net, const Label& label, const Tensor& x, const Tensor& indices) {
    Tensor y = result_buffer(net, label, indices.shape, {value_of(net, x), value_of(net, indices)});
    const auto kernel = [&](Kernel&, std::span<const Index> at) {
        y.store(at, IntExpression(detail::load(gathered_place(x, indices, at))));
    };
    net.add(label, Kernel::record(y.shape, kernel), net.strip_tile(y.shape));
    if (net.needs_gradient(x))
        net.on_backward(y, [=, &net] { add_gather_gradient(net, label + "gradient", x, indices, y); });
    return y;
}

}  // namespace spansim::nn
