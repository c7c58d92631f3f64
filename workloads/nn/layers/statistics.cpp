#include <algorithm>

#include "workloads/nn/layers/layers.hpp"

namespace spansim::nn {
namespace {

/// `factors` is how many times x stands in the product that is folded.
Value fold_along(Net& net, const Label& label, const Tensor& x, const Axes& axes, Fold fold, std::size_t factors) {
    const auto is_folded = [&](std::size_t axis) { return std::ranges::count(axes, axis) > 0; };
    Axes order = first_axes(x.rank());
    std::erase_if(order, is_folded);
    const std::size_t kept = order.size();
    std::ranges::copy_if(x.memory_order(), std::back_inserter(order), is_folded);
    Shape shape = x.shape;
    for (const std::size_t axis : axes) shape[axis] = 1;
    Value value = reduce(net, label, {std::vector(factors, x.permuted(order)), kept, fold}, shape);
    value->order = x.memory_order();
    return value;
}

Value mean_of_products(Net& net, const Label& label, const Tensor& x, const Axes& axes, std::size_t factors) {
    const Value share = literal(1 / static_cast<double>(x.permuted(axes).size()));
    return apply(net, label, times, {fold_along(net, label, x, axes, Fold::sum, factors), share});
}

template <class T>
KernelCode running_sum_kernel(const Tensor& x, const Tensor& y, bool exclusive) {
    return Kernel::record({x.shape.begin(), x.shape.end() - 1}, [&](Kernel& k, std::span<const Index> row) {
        Variable<T> sum = 0;
        k.loop(x.shape.back(), [&](At i) {
            std::vector<Index> at(row.begin(), row.end());
            at.push_back(i);
            if (exclusive) y.store(at, Expression<T>(sum));
            sum += Expression<T>(x.load(at).real().release());
            if (!exclusive) y.store(at, Expression<T>(sum));
        });
    });
}

}  // namespace

// The gradient is the running sum of dy from the other end.
void running_sum(Net& net, const Label& label, const Tensor& x, const Tensor& y, bool exclusive) {
    if (x.size() == 0) return;
    net.add(label, (x.type == ElementType::float32 ? running_sum_kernel<float>
                                                   : running_sum_kernel<std::int32_t>)(x, y, exclusive));
    if (!net.needs_gradient(x)) return;
    net.on_backward(y, [=, &net] {
        const std::size_t last = y.rank() - 1;
        const Tensor sums = net.buffers.add(Role::temporary, label.name, y.shape);
        net.add(label + "gradient",
                running_sum_kernel<float>(net.gradient(y).reversed(last), sums.reversed(last), exclusive));
        add_gradient(net, label + "gradient", x, {{sums}});
    });
}

Value sum_of_squares_along(Net& net, const Label& label, const Tensor& x, const Axes& axes) {
    return fold_along(net, label, x, axes, Fold::sum, 2);
}

Value reduce_along(Net& net, const Label& label, const Tensor& x, const Axes& axes, Fold fold) {
    return fold_along(net, label, x, axes, fold, 1);
}

Value mean_square_along(Net& net, const Label& label, const Tensor& x, const Axes& axes) {
    return mean_of_products(net, label, x, axes, 2);
}

Value inverse_root(Net& net, const Label& label, const Value& x, float epsilon) {
    const Formula formula{
        [epsilon](const Operands& v) { return 1 / sqrt(v[0] + epsilon); },
        {[](const Operands& v) { return -0.5 * v.result() * v.result() * v.result() * v.gradient(); }}};
    return apply(net, label, formula, {x});
}

Standardized standardize(Net& net, const Label& label, const Tensor& x, const Axes& axes, float epsilon) {
    Standardized result;
    result.mean = mean_of_products(net, label, x, axes, 1);
    const Value centred = apply(net, label, minus, {value_of(net, x), result.mean});
    result.variance = mean_square_along(net, label, tensor_of(net, centred), axes);
    result.inverse_deviation = inverse_root(net, label, result.variance, epsilon);
    result.value = apply(net, label, times, {centred, result.inverse_deviation});
    return result;
}

}  // namespace spansim::nn
