#include "workloads/nn/tensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <numeric>

#include "isa/support/error.hpp"
#include "isa/support/transpose.hpp"

namespace spansim::nn {
namespace {

detail::Place place_in(const Tensor& tensor, std::span<const Index> at) {
    detail::Place place{{tensor.buffer, tensor.shape, tensor.strides, tensor.start}, {}};
    for (const Index& index : at) place.subscripts.push_back({index.affine(), {}});
    return place;
}

/// Where a row, which runs along a view's last axis, starts in the buffer and in a row-major copy.
struct RowStart {
    std::int64_t from = 0, into = 0;
};

/// In the order in which the rows lie in the buffer.
std::vector<RowStart> row_starts(const Tensor& view) {
    std::vector<RowStart> rows{{view.start, 0}};
    const Axes order = view.memory_order();
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
        if (*axis + 1 == view.rank()) continue;
        const std::int64_t pitch = size_of({view.shape.begin() + *axis + 1, view.shape.end()});
        const std::size_t count = rows.size();
        for (std::int64_t i = 1; i < view.shape[*axis]; ++i)
            for (std::size_t row = 0; row < count; ++row)
                rows.push_back({rows[row].from + i * view.strides[*axis], rows[row].into + i * pitch});
    }
    return rows;
}

/// Copies 4 columns of 4 rows of words, where the rows are neighbours in the buffer.
void transpose_block(const std::byte* from, const RowStart* rows, std::int64_t column, std::int64_t stride,
                     std::byte* into) {
    transpose_4x4([=](int i) { return from + (rows->from + (column + i) * stride) * 4; },
                  [=](int row) { return into + (rows[row].into + column) * 4; });
}

/// Copies the columns from `first` up to `end`. With `prefetch`, as many more follow, and are fetched meanwhile.
template <std::int64_t Bytes>
void copy_block(const std::byte* from, std::span<const RowStart> rows, std::int64_t first, std::int64_t end,
                std::int64_t stride, std::byte* into, bool prefetch) {
    for (std::size_t row = 0; row < rows.size();) {
        const auto follows = [&](std::int64_t i) { return rows[row + i].from == rows[row].from + i; };
        if (Bytes == 4 && (end - first) % 4 == 0 && row + 4 <= rows.size() && follows(1) && follows(2) &&
            follows(3)) {
            for (std::size_t i = row; prefetch && i < row + 4; ++i) {
                __builtin_prefetch(into + (rows[i].into + end) * 4, 1, 2);
                __builtin_prefetch(from + (rows[row].from + (end + static_cast<std::int64_t>(i % 16)) * stride) * 4,
                                   0, 2);
            }
            for (std::int64_t column = first; column < end; column += 4)
                transpose_block(from, &rows[row], column, stride, into);
            row += 4;
            continue;
        }
        const RowStart start = rows[row++];
        for (std::int64_t column = first; column < end; ++column)
            std::memcpy(into + (start.into + column) * Bytes, from + (start.from + column * stride) * Bytes, Bytes);
    }
}

/// A block is one cache line wide, so that a transposition uses whole lines on both sides.
template <std::int64_t Bytes>
void copy_rows(const std::byte* from, std::span<const RowStart> rows, std::int64_t columns, std::int64_t stride,
               std::byte* into) {
    constexpr std::int64_t width = 64 / Bytes;
    constexpr std::size_t height = 128;
    for (std::size_t row = 0; row < rows.size(); row += height)
        for (std::int64_t first = 0; first < columns; first += width)
            copy_block<Bytes>(from, rows.subspan(row, std::min(height, rows.size() - row)), first,
                              std::min(first + width, columns), stride, into, first + 2 * width <= columns);
}

}  // namespace

std::int64_t size_of(const Shape& shape) {
    constexpr std::int64_t most = std::int64_t{1} << 48;
    // Empty axes count as 1 for the limit, so that no part of a shape can overflow either.
    std::int64_t size = 1;
    for (const auto extent : shape)
        if (extent < 0 || __builtin_mul_overflow(size, std::max<std::int64_t>(extent, 1), &size) || size > most)
            throw InputError(fmt::format("the shape [{}] has a negative extent, or more than 2^48 elements",
                                         fmt::join(shape, ", ")));
    return std::ranges::count(shape, 0) > 0 ? 0 : size;
}

std::size_t bytes_of(ElementType type) { return ArrayInfo{"", type}.element_bytes(); }

Axes first_axes(std::size_t count) {
    Axes axes(count);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

Axes axis_last(std::size_t count, std::size_t axis) {
    Axes axes = first_axes(count);
    std::rotate(axes.begin() + axis, axes.begin() + axis + 1, axes.end());
    return axes;
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
    Shape both = a.size() >= b.size() ? a : b;
    const Shape& shorter = a.size() >= b.size() ? b : a;
    for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
        std::int64_t& extent = both[both.size() - shorter.size() + axis];
        if (extent == 1) extent = shorter[axis];
        if (shorter[axis] != 1 && shorter[axis] != extent)
            throw InputError(
                fmt::format("the shapes [{}] and [{}] do not broadcast", fmt::join(a, ", "), fmt::join(b, ", ")));
    }
    return both;
}

Scalar::Scalar(detail::Emit emit, bool is_float) : is_float_(is_float) {
    // Copies share the expression. Otherwise each formula that uses an operand twice would double its size.
    struct Shared {
        detail::Emit emit;
        std::optional<Operand> known = {};
    };
    emit_ = [shared = std::make_shared<Shared>(Shared{std::move(emit)})] {
        if (!shared->known) shared->known = shared->emit();
        return *shared->known;
    };
}

bool Tensor::is_row_major() const {
    std::int64_t stride = 1;
    for (std::size_t axis = rank(); axis-- > 0; stride *= shape[axis])
        if (shape[axis] > 1 && strides[axis] != stride) return false;
    return true;
}

Axes Tensor::memory_order() const {
    Axes order = first_axes(rank());
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t axis) { return std::abs(strides[axis]); });
    return order;
}

Tensor Tensor::permuted(const Axes& order) const {
    Tensor view{buffer, type, {}, {}, start};
    for (const auto axis : order) {
        view.shape.push_back(shape[axis]);
        view.strides.push_back(strides[axis]);
    }
    return view;
}

Tensor Tensor::sliced(std::size_t axis, std::int64_t first, std::int64_t count, std::int64_t step) const {
    Tensor view = *this;
    view.shape[axis] = count;
    if (count > 0) view.start += first * strides[axis];
    if (count > 1) view.strides[axis] *= step;
    return view;
}

Tensor Tensor::with_axis(std::size_t place, std::int64_t extent, std::int64_t stride) const {
    Tensor view = *this;
    view.shape.insert(view.shape.begin() + place, extent);
    view.strides.insert(view.strides.begin() + place, stride);
    return view;
}

Tensor Tensor::broadcast(const Shape& wanted) const {
    if (broadcast_shape(shape, wanted) != wanted)
        throw InputError(fmt::format("the shape [{}] does not broadcast to [{}]", fmt::join(shape, ", "),
                                     fmt::join(wanted, ", ")));
    Tensor view = *this;
    while (view.rank() < wanted.size()) view = view.with_axis(0, 1);
    for (std::size_t axis = 0; axis < wanted.size(); ++axis)
        if (view.shape[axis] != wanted[axis]) view.strides[axis] = 0;
    view.shape = wanted;
    return view;
}

// Each wanted axis, from the fastest, takes a factor of one of the longest runs that have a single stride.
std::optional<Tensor> Tensor::viewed_as(const Shape& wanted) const {
    if (size_of(wanted) != size()) return std::nullopt;
    if (wanted == shape) return *this;
    Tensor view{buffer, type, wanted, std::vector<std::int64_t>(wanted.size(), 1), start};
    if (size() == 0) return view;
    Tensor runs = *this;
    std::size_t run = merge_axes({&runs, 1}, 0, rank());
    std::int64_t left = 1, stride = 1;
    for (std::size_t axis = wanted.size(); axis-- > 0;) {
        if (left == 1 && wanted[axis] > 1) {
            left = runs.shape[--run];
            stride = runs.strides[run];
        }
        if (left % wanted[axis] != 0) return std::nullopt;
        view.strides[axis] = stride;
        left /= wanted[axis];
        stride *= wanted[axis];
    }
    return view;
}

Scalar Tensor::load(std::span<const Index> at) const {
    detail::Emit emit = detail::load(place_in(*this, at));
    if (type == ElementType::float32) return FloatExpression(std::move(emit));
    return IntExpression(std::move(emit));
}

void Tensor::store(std::span<const Index> at, const Scalar& value) const {
    detail::store(place_in(*this, at), value.real().release());
}

std::size_t merge_axes(std::span<Tensor> views, std::size_t first, std::size_t end) {
    const auto erase = [&](std::size_t axis) {
        for (Tensor& view : views) {
            view.shape.erase(view.shape.begin() + axis);
            view.strides.erase(view.strides.begin() + axis);
        }
        --end;
    };
    for (std::size_t axis = end; axis-- > first;) {
        const auto continues = [&](const Tensor& view) {
            return view.strides[axis] == view.strides[axis + 1] * view.shape[axis + 1];
        };
        if (views[0].shape[axis] == 1) {
            erase(axis);
        } else if (axis + 1 < end && std::ranges::all_of(views, continues)) {
            for (Tensor& view : views) view.shape[axis + 1] *= view.shape[axis];
            erase(axis);
        }
    }
    return end;
}

void copy_elements(const std::byte* from, Tensor view, std::byte* into) {
    if (view.size() == 0) return;
    if (merge_axes({&view, 1}, 0, view.rank()) == 0) view = view.with_axis(0, 1);
    const auto rows = row_starts(view);
    const std::int64_t columns = view.shape.back(), stride = view.strides.back(), bytes = bytes_of(view.type);
    if (stride == 1)
        for (const RowStart& row : rows)
            std::memcpy(into + row.into * bytes, from + row.from * bytes, columns * bytes);
    else if (bytes == 1)
        copy_rows<1>(from, rows, columns, stride, into);
    else
        copy_rows<4>(from, rows, columns, stride, into);
}

}  // namespace spansim::nn
