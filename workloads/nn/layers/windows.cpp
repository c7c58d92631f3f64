// Matrix products, convolutions and pools, each as a reduction over views.

#include <algorithm>
#include <limits>

#include "workloads/nn/layers/layers.hpp"

namespace spansim::nn {
namespace {

Value pool(Net& net, const Label& label, const Value& image, const Window& window, Fold fold, double border) {
    Value value = reduce(net, label, {{windows(net, label, image, window, border)}, image->shape.size(), fold});
    value->order = channels_last(image->shape.size());
    return value;
}

/// The taps of a window that fall on the image, or on it and its padding.
std::int64_t counted_taps(const WindowAxis& axis, std::int64_t length, std::int64_t position, bool counts_padding) {
    const auto taps_below = [&](std::int64_t limit) {
        return std::min(axis.taps,
                        divide_up(std::max<std::int64_t>(0, limit - position * axis.stride), axis.dilation));
    };
    if (counts_padding) return taps_below(axis.before + length + axis.after);
    return taps_below(axis.before + length) - taps_below(axis.before);
}

}  // namespace

Reduction matrix_product(const Tensor& a, const Tensor& b) {
    Axes transposed = first_axes(b.rank());
    std::swap(transposed[b.rank() - 2], transposed.back());
    const Tensor rows = a.with_axis(a.rank() - 1, 1), columns = b.permuted(transposed).with_axis(b.rank() - 2, 1);
    const Shape space = broadcast_shape(rows.shape, columns.shape);
    return {{columns.broadcast(space), rows.broadcast(space)}, space.size() - 1};
}

Axes channels_last(std::size_t rank) {
    Axes order = first_axes(rank);
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return order;
}

Tensor windows(Net& net, const Label& label, const Value& image, const Window& window, double border) {
    const std::size_t rank = image->shape.size();
    Shape before(rank), after(rank);
    for (std::size_t axis = 2; axis < rank; ++axis) {
        const WindowAxis& along = window[axis - 2];
        const std::int64_t end = (along.positions - 1) * along.stride + along.reach();
        before[axis] = along.before;
        after[axis] = std::max({end - along.before - image->shape[axis], along.after});
    }
    Tensor view = pad(net, label, image, before, after, border, channels_last(rank));
    for (std::size_t axis = 2; axis < rank; ++axis) {
        const WindowAxis& along = window[axis - 2];
        view = view.with_axis(view.rank(), along.taps, view.strides[axis] * (along.taps > 1 ? along.dilation : 1))
                   .sliced(axis, 0, along.positions, along.stride);
    }
    return view;
}

Reduction convolution(const Tensor& windows, const Tensor& filters, std::int64_t groups) {
    // Splits an axis by group, and moves the channels of a group to the end.
    const auto grouped = [groups](const Tensor& tensor, std::size_t axis) {
        Shape shape = tensor.shape;
        shape[axis] /= groups;
        shape.insert(shape.begin() + axis, groups);
        Axes order = first_axes(shape.size());
        std::rotate(order.begin() + 2, order.begin() + 3, order.end());
        return tensor.reshaped(shape).permuted(order);
    };
    const std::size_t spatial = filters.rank() - 2;
    const Tensor x = grouped(windows, 1).with_axis(2, filters.shape[0] / groups);
    Tensor w = grouped(filters, 0);
    for (std::size_t axis = 0; axis < spatial; ++axis) w = w.with_axis(2, 1);
    return {{w.broadcast(x.shape), x}, 3 + spatial};
}

Value max_pool(Net& net, const Label& label, const Value& image, const Window& window) {
    const double lowest = image->type == ElementType::float32 ? -std::numeric_limits<double>::infinity()
                          : image->type == ElementType::int32 ? std::numeric_limits<std::int32_t>::min()
                          : image->type == ElementType::byte  ? 0
                                                              : -128;
    return pool(net, label, image, window, Fold::max, lowest);
}

Value sum_pool(Net& net, const Label& label, const Value& image, const Window& window, double border) {
    return pool(net, label, image, window, Fold::sum, border);
}

Value window_shares(Net& net, const Label& label, const Shape& image, const Window& window, bool counts_padding) {
    // One divisor serves all the positions along an axis whose first and last windows are whole.
    Shape shape;
    const Shape lengths(image.begin() + 2, image.end());
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
        const auto is_whole = [&](std::int64_t position) {
            return counted_taps(window[axis], lengths[axis], position, counts_padding) == window[axis].taps;
        };
        shape.push_back(is_whole(0) && is_whole(window[axis].positions - 1) ? 1 : window[axis].positions);
    }
    const Tensor shares = net.buffers.constant(label.name + ".shares", shape, ElementType::float32, [=] {
        std::vector<float> values(size_of(shape));
        for (std::int64_t i = 0; i < std::ssize(values); ++i) {
            double count = 1;
            for (std::int64_t axis = std::ssize(shape), rest = i; axis-- > 0; rest /= shape[axis])
                count *= static_cast<double>(
                    counted_taps(window[axis], lengths[axis], rest % shape[axis], counts_padding));
            values[i] = static_cast<float>(1 / count);
        }
        return shared_bytes(std::move(values));
    });
    return value_of(net, shares);
}

}  // namespace spansim::nn
