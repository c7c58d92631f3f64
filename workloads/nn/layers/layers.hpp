#pragma once

// Operators that are made of views, formulas and reductions, and so need no gradient of their own; and `gather` and
// `running_sum`. Images are (row of the batch, channel, position...), with any number of axes of position.

#include "workloads/nn/value.hpp"

namespace spansim::nn {

/// A new buffer for an operator's result: a constant if all its inputs are, and otherwise a temporary.
Tensor result_buffer(Net& net, const Label& label, const Shape& shape, const std::vector<Value>& inputs,
                     const Axes& order = {});

/// A value with its axes in `order` in memory if it is a constant, and otherwise as it lies.
Tensor weights_in_order(Net& net, const Value& weights, const Axes& order);
/// A view where strides allow, and otherwise a copy.
Tensor reshape(Net& net, const Label& label, const Tensor& x, const Shape& shape);
/// A value that has not been computed yet is computed straight into its place, by this and by `pad`.
Tensor concatenate(Net& net, const Label& label, const std::vector<Value>& parts, std::size_t axis);
/// x with `before` and `after` elements of `border` around it along each axis.
Tensor pad(Net& net, const Label& label, const Value& x, const Shape& before, const Shape& after, double border,
           const Axes& order);

/// For each point of `indices`, the element of x there whose last subscript is that index. x has one more axis than
/// `indices`. A negative index counts from the end.
Tensor gather(Net& net, const Label& label, const Tensor& x, const Tensor& indices);

/// A fold of x along `axes`, which stay in the result with one element each.
Value reduce_along(Net& net, const Label& label, const Tensor& x, const Axes& axes, Fold fold = Fold::sum);

/// y(i) = x(0) + ... + x(i) along the last axis, or with `exclusive` up to x(i - 1). An instance is a row.
void running_sum(Net& net, const Label& label, const Tensor& x, const Tensor& y, bool exclusive);

Value sum_of_squares_along(Net& net, const Label& label, const Tensor& x, const Axes& axes);
/// The mean of x^2.
Value mean_square_along(Net& net, const Label& label, const Tensor& x, const Axes& axes);
/// 1 / sqrt(x + epsilon)
Value inverse_root(Net& net, const Label& label, const Value& x, float epsilon);

struct Standardized {
    Value value;  ///< (x - mean) / sqrt(variance + epsilon)
    Value mean, variance, inverse_deviation;
};
Standardized standardize(Net& net, const Label& label, const Tensor& x, const Axes& axes, float epsilon);

/// The product of (..., M, K) and (..., K, N), whose leading axes broadcast. Its operands are b and then a.
Reduction matrix_product(const Tensor& a, const Tensor& b);

/// How a filter or a pool's window moves along one axis of position.
struct WindowAxis {
    std::int64_t taps = 1, stride = 1, dilation = 1;
    std::int64_t before = 0, after = 0;  ///< padding
    std::int64_t positions = 0;          ///< these may reach past `after`, in a pool that rounds its size up

    std::int64_t reach() const { return (taps - 1) * dilation + 1; }
};
using Window = std::vector<WindowAxis>;

/// The order in memory of images that windows move over: channel fastest.
Axes channels_last(std::size_t rank);
/// The padded image as (row, channel, position..., tap...).
Tensor windows(Net& net, const Label& label, const Value& image, const Window& window, double border);
/// Of such windows and filters (filter, channel of its group, tap...). Its operands are the filters and then the
/// windows, and its kept axes (row, group, filter of that group, position...).
Reduction convolution(const Tensor& windows, const Tensor& filters, std::int64_t groups);
Value max_pool(Net& net, const Label& label, const Value& image, const Window& window);
/// An average pool is the product of these two: each window's sum, and 1 over the number of taps that count in it.
Value sum_pool(Net& net, const Label& label, const Value& image, const Window& window, double border);
Value window_shares(Net& net, const Label& label, const Shape& image, const Window& window, bool counts_padding);

}  // namespace spansim::nn
