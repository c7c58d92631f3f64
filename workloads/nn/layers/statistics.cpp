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

}  // namespace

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
