#pragma once

#include <optional>
#include <span>
#include <vector>

#include "isa/kernel.hpp"

namespace spansim::nn {

/// Kernels are recorded with a buffer's number in place of an array's, until Net::finish has placed the buffers.
using BufferId = ArrayId;
/// Numbers of axes, such as a permutation.
using Axes = std::vector<std::size_t>;
/// A kernel's instance or loop index.
using At = const Index&;

std::int64_t size_of(const Shape& shape);
std::size_t bytes_of(ElementType type);
/// 0, 1, ..., count - 1
Axes first_axes(std::size_t count);
/// The same with one of them moved to the end.
Axes axis_last(std::size_t count, std::size_t axis);
/// The shape that two shapes broadcast to, by NumPy's rule. Throws InputError if there is none.
Shape broadcast_shape(const Shape& a, const Shape& b);

/// A float or an integer in a kernel. It is computed where it is first used, and only once.
class Scalar {
public:
    template <class T>
    Scalar(Expression<T> value) : Scalar(std::move(value).release(), std::same_as<T, float>) {}

    bool is_float() const { return is_float_; }
    FloatExpression real() const { return FloatExpression(emit_); }
    IntExpression integer() const { return IntExpression(emit_); }

private:
    Scalar(detail::Emit emit, bool is_float);

    detail::Emit emit_;
    bool is_float_;
};

/// A view of a buffer: element (i, j, ...) is the buffer's element start + i x strides[0] + j x strides[1] + ...
/// Views cost no step, forward or backward.
struct Tensor {
    BufferId buffer = 0;
    ElementType type = ElementType::float32;
    Shape shape;
    std::vector<std::int64_t> strides;
    std::int64_t start = 0;

    std::size_t rank() const { return shape.size(); }
    std::int64_t size() const { return size_of(shape); }
    bool is_row_major() const;
    /// The axes from the slowest in memory to the fastest.
    Axes memory_order() const;

    /// Axis i of the result is this one's axis `order[i]`. An axis that is left out stays at its first element.
    Tensor permuted(const Axes& order) const;
    Tensor sliced(std::size_t axis, std::int64_t first, std::int64_t count, std::int64_t step = 1) const;
    Tensor reversed(std::size_t axis) const { return sliced(axis, shape[axis] - 1, shape[axis], -1); }
    /// With a new axis at `place`. A stride of 0 repeats the elements along it.
    Tensor with_axis(std::size_t place, std::int64_t extent, std::int64_t stride = 0) const;
    /// Throws InputError unless this shape broadcasts to `wanted`.
    Tensor broadcast(const Shape& wanted) const;
    /// The same elements in row-major order under another shape, if strides can express that.
    std::optional<Tensor> viewed_as(const Shape& wanted) const;
    /// As `viewed_as`, where it cannot fail: for a row-major tensor, or to split axes.
    Tensor reshaped(const Shape& wanted) const { return viewed_as(wanted).value(); }

    // Inside a kernel:
    template <ArrayElement T = float>
    Array<T> array() const {
        return Array<T>({buffer, shape, strides, start});
    }
    Scalar load(std::span<const Index> at) const;
    void store(std::span<const Index> at, const Scalar& value) const;
};

/// Drops the axes from `first` up to `end` that have one element, and joins neighbours among them wherever all the
/// views, which have one shape, allow it. Gives the new `end`.
std::size_t merge_axes(std::span<Tensor> views, std::size_t first, std::size_t end);

/// On the host: copies a view of the buffer at `from` to `into`, in row-major order. Neither need be aligned.
void copy_elements(const std::byte* from, Tensor view, std::byte* into);

}  // namespace spansim::nn
