// The inner loops of simple nests. Simd, in simd.hpp, gives the contracts.

#if defined(SPANSIM_PRODUCTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPANSIM_PRODUCTS_INL
#undef SPANSIM_PRODUCTS_INL
#else
#define SPANSIM_PRODUCTS_INL
#endif

#include "isa/execute/lanes/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace spansim::HWY_NAMESPACE {
namespace {

// A block of 6 rows of sums, one row of b and two temporaries must fit in the registers: 32 on AVX-512, else 16.
constexpr int block_rows = 6;
constexpr int panel_vectors = width == 16 ? 4 : 2;

template <int Rows, int Vectors>
HWY_INLINE void multiply_block(const Panel& panel, std::size_t first_row) {
    float* corner = panel.sums + first_row * panel.pitch;
    FloatVector sums[Rows][Vectors];
    const float* a[Rows];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
        a[r] = panel.a + panel.a_rows[first_row + r];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) sums[r][v] = Load(Floats(), corner + r * panel.pitch + v * width);
    }
    // Successive blocks of rows each prefetch one vector's columns of the next panel, and a for the next block.
    const std::int64_t next_b = (panel.next_b + first_row / Rows % Vectors * width) * sizeof(float);
    if (panel.prefetches_a)
        for (std::size_t row = first_row + Rows; row < std::min(first_row + 2 * Rows, panel.a_rows.size()); ++row)
            for (std::size_t k = 0; k < panel.a_offsets.size(); k += lane_multiple)
                prefetch(panel.a + (panel.a_rows[row] + panel.a_offsets[k]), 0);
    for (std::size_t k = 0; k < panel.a_offsets.size(); ++k) {
        prefetch(panel.b + panel.b_offsets[k], next_b);
        FloatVector b[Vectors];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) b[v] = LoadU(Floats(), panel.b + panel.b_offsets[k] + v * width);
#pragma GCC unroll 8
        for (int r = 0; r < Rows; ++r) {
            const FloatVector factor = Set(Floats(), a[r][panel.a_offsets[k]]);
#pragma GCC unroll 8
            for (int v = 0; v < Vectors; ++v) sums[r][v] = Add(sums[r][v], Mul(factor, b[v]));
        }
    }
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r)
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) Store(sums[r][v], Floats(), corner + r * panel.pitch + v * width);
}

template <int Vectors = panel_vectors>
void multiply_dense(const Panel& panel) {
    if constexpr (Vectors > 1)
        if (panel.columns <= (Vectors - 1) * width) return multiply_dense<Vectors - 1>(panel);
    std::size_t row = 0;
    for (; row + block_rows <= panel.a_rows.size(); row += block_rows)
        multiply_block<block_rows, Vectors>(panel, row);
    for (; row + 2 <= panel.a_rows.size(); row += 2) multiply_block<2, Vectors>(panel, row);
    if (row < panel.a_rows.size()) multiply_block<1, Vectors>(panel, row);
}

template <int Vectors = panel_vectors>
void multiply_sparse(const Panel& panel, const SparseRows& rows) {
    if constexpr (Vectors > 1)
        if (panel.columns <= (Vectors - 1) * width) return multiply_sparse<Vectors - 1>(panel, rows);
    for (std::size_t row = 0; row < panel.a_rows.size(); ++row) {
        const std::int32_t count = rows.counts[row];
        if (count == 0) continue;
        const float* values = rows.values.data() + row * rows.pitch;
        const std::int32_t* b_offsets = rows.b_offsets.data() + row * rows.pitch;
        float* place = panel.sums + row * panel.pitch;
        FloatVector sums[Vectors];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) sums[v] = Load(Floats(), place + v * width);
        for (std::int32_t k = 0; k < count; ++k) {
            const FloatVector factor = Set(Floats(), values[k]);
            const float* b = panel.b + b_offsets[k];
#pragma GCC unroll 8
            for (int v = 0; v < Vectors; ++v) sums[v] = Add(sums[v], Mul(factor, LoadU(Floats(), b + v * width)));
        }
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) Store(sums[v], Floats(), place + v * width);
    }
}

/// Enough independent sums to hide the latency of an addition.
template <int Vectors = 6>
void multiply_strips(std::span<const Strip> strips, std::span<const float> values, const std::int32_t* offsets) {
    for (; strips.size() >= Vectors; strips = strips.subspan(Vectors)) {
        FloatVector sums[Vectors];
        const float* b[Vectors];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) {
            sums[v] = Load(Floats(), strips[v].sums);
            b[v] = strips[v].b;
        }
        for (std::size_t k = 0; k < values.size(); ++k) {
            const FloatVector factor = Set(Floats(), values[k]);
#pragma GCC unroll 8
            for (int v = 0; v < Vectors; ++v)
                sums[v] = Add(sums[v], Mul(factor, LoadU(Floats(), b[v] + offsets[k])));
        }
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) Store(sums[v], Floats(), strips[v].sums);
    }
    if constexpr (Vectors > 1)
        if (!strips.empty()) multiply_strips<Vectors - 1>(strips, values, offsets);
}

HWY_INLINE float* row_of(const NestOperand& operand, std::size_t row) {
    return operand.data + (operand.place.start + operand.place.rows[row]);
}

template <int Vectors>
HWY_INLINE void multiply_vectors(float* place, const float* a, std::span<const std::int32_t> a_offsets,
                                 const float* b, const std::int32_t* b_offsets) {
    FloatVector sums[Vectors];
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) sums[v] = Load(Floats(), place + v * width);
    for (std::size_t k = 0; k < a_offsets.size(); ++k)
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v)
            sums[v] = Add(sums[v], Mul(LoadU(Floats(), a + a_offsets[k] + v * width),
                                       LoadU(Floats(), b + b_offsets[k] + v * width)));
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) Store(sums[v], Floats(), place + v * width);
}

void multiply_elementwise(float* sums, const NestOperand& a, const NestOperand& b) {
    for (std::size_t row = 0; row < a.place.rows.size(); ++row, sums += a.place.pitch) {
        const float *left = row_of(a, row), *right = row_of(b, row);
        std::int64_t at = 0;
        for (; at + 3 * width < a.place.columns; at += 4 * width)
            multiply_vectors<4>(sums + at, left + at, a.offsets, right + at, b.offsets.data());
        for (; at < a.place.columns; at += width)
            multiply_vectors<1>(sums + at, left + at, a.offsets, right + at, b.offsets.data());
    }
}

/// `Vectors` is the row's length, or 0 for any length.
template <int Vectors>
void update_row(const RowUpdate& shared) {
    const RowUpdate row = shared;  // The compiler knows that no store changes a copy.
    const std::int64_t columns = Vectors > 0 ? Vectors * width : row.columns;
    for (std::size_t k = 0; k < row.target_offsets.size(); ++k) {
        const float factor = row.a[row.a_offsets[k]];
        float* target = row.target + row.target_offsets[k];
        const float* b = row.b + row.b_offsets[k];
        for (std::size_t j = 0; j < row.inner_target_offsets.size(); ++j) {
            float* to = target + row.inner_target_offsets[j];
            const float* from = b + row.inner_b_offsets[j];
            std::int64_t at = 0;
#pragma GCC unroll 4
            for (; at + width <= columns; at += width)
                StoreU(Add(LoadU(Floats(), to + at), Mul(Set(Floats(), factor), LoadU(Floats(), from + at))),
                       Floats(), to + at);
            for (; at < columns; ++at) to[at] += factor * from[at];
        }
    }
}

void update(const RowUpdate& row) {
    const std::int64_t vectors = row.columns % width == 0 ? row.columns / width : 0;
    (vectors == 1   ? update_row<1>
     : vectors == 2 ? update_row<2>
     : vectors == 4 ? update_row<4>
                    : update_row<0>)(row);
}

bool all_finite(const float* floats, std::span<const std::int32_t> offsets, std::int64_t columns) {
    const WordVector exponent = Set(Words(), 0x7f800000);
    WordVector largest = Zero(Words());
    for (const std::int32_t offset : offsets)
        for (std::int64_t at = 0; at < columns; at += width)
            largest =
                Max(largest, And(load_consecutive(reinterpret_cast<const Word*>(floats) + offset + at), exponent));
    return AllTrue(Words(), Lt(largest, exponent));
}

template <class T>
bool consecutive(std::span<const T> numbers) {
    return std::ranges::adjacent_find(numbers, [](T a, T b) { return b != a + 1; }) == numbers.end();
}

/// Reads a(r, k) along whichever of r and k is contiguous.
void drop_zeros(const Panel& panel, SparseRows& rows) {
    const auto row_count = std::ssize(panel.a_rows), depth = std::ssize(panel.a_offsets);
    rows.pitch = depth + lane_multiple;
    rows.values.resize(std::max<std::size_t>(rows.values.size(), row_count * rows.pitch));
    rows.b_offsets.resize(rows.values.size());
    rows.counts.assign(row_count, 0);
    const auto keep = [&](std::int64_t row, std::int64_t k) {
        const float value = panel.a[panel.a_rows[row] + panel.a_offsets[k]];
        const std::int64_t at = row * rows.pitch + rows.counts[row];
        rows.values[at] = value;
        rows.b_offsets[at] = panel.b_offsets[k];
        rows.counts[row] += value != 0 ? 1 : 0;
    };

    const bool along_k = consecutive(panel.a_offsets);
    std::int64_t row = 0;
    if (!along_k && consecutive(panel.a_rows)) {
        row = row_count / width * width;
        for (std::int64_t k = 0; k < depth; ++k) {
            const float* values = panel.a + (panel.a_rows[0] + panel.a_offsets[k]);
            for (std::int64_t first = 0; first < row; first += width) {
                prefetch(values + first, prefetch_bytes);
                std::uint8_t bytes[8] = {};
                StoreMaskBits(Floats(), Not(Eq(LoadU(Floats(), values + first), Zero(Floats()))), bytes);
                for (unsigned bits = bytes[0] | bytes[1] << 8; bits != 0; bits &= bits - 1)
                    keep(first + std::countr_zero(bits), k);
            }
        }
    }
    for (; row < row_count; ++row) {
        std::int64_t k = 0, at = row * rows.pitch;
        for (; along_k && k + width <= depth; k += width) {
            const FloatVector values = LoadU(Floats(), panel.a + (panel.a_rows[row] + panel.a_offsets[k]));
            const auto kept = Not(Eq(values, Zero(Floats())));
            StoreU(Compress(values, kept), Floats(), &rows.values[at]);
            StoreU(Compress(LoadU(Ints(), panel.b_offsets + k), RebindMask(Ints(), kept)), Ints(),
                   &rows.b_offsets[at]);
            at += static_cast<std::int64_t>(CountTrue(Floats(), kept));
        }
        rows.counts[row] = static_cast<std::int32_t>(at - row * rows.pitch);
        for (; k < depth; ++k) keep(row, k);
    }
}

bool any_matches(const Word* words, std::int64_t count, Word mask, Word pattern) {
    std::int64_t at = 0;
    for (; at + width <= count; at += width)
        if (!AllFalse(Words(), Eq(And(LoadU(Words(), words + at), Set(Words(), mask)), Set(Words(), pattern))))
            return true;
    for (; at < count; ++at)
        if ((words[at] & mask) == pattern) return true;
    return false;
}

}  // namespace
}  // namespace spansim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
