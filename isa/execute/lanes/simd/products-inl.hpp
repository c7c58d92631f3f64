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
constexpr int dense_vectors = width == 16 ? 4 : 2;
// A sparse product has one row of sums at a time, which must be long enough to hide the latency of an addition.
constexpr int sparse_vectors = width == 16 ? 4 : 8;

/// Spreads the prefetches for the next panel evenly over the rows of this one.
class NextPanel {
public:
    explicit NextPanel(const Panel& panel)
        : panel_(panel), share_(divide_up(panel.next_offsets.size() * 256, panel.a_rows.size())) {}

    HWY_INLINE void prefetch_before(std::size_t row) {
        for (const auto end = std::min(row * share_ / 256, panel_.next_offsets.size()); done_ < end; ++done_)
            for (std::int64_t column = 0; column < panel_.next_columns; column += lane_multiple)
                prefetch(panel_.next_array, (panel_.next + panel_.next_offsets[done_] + column) * 4);
    }

private:
    const Panel& panel_;
    std::size_t share_;  ///< of one row, in 256ths of an offset
    std::size_t done_ = 0;
};

template <int Rows, int Vectors>
HWY_INLINE void multiply_block(const Panel& panel, std::size_t first_row, std::int64_t column) {
    FloatVector sums[Rows][Vectors];
    const float* a[Rows];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
        a[r] = panel.a + panel.a_rows[first_row + r];
        const float* row = panel.sums + (panel.sum_rows[first_row + r] + column);
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v)
            sums[r][v] = panel.start ? Set(Floats(), *panel.start) : LoadU(Floats(), row + v * width);
    }
    const std::int64_t a_stride = panel.a_stride, b_stride = panel.b_stride;
    const float* corner = panel.b + column;
    for (const EvenIterations& even : panel.even) {
        std::int64_t a_offset = even.a_offset, b_offset = even.b_offset, left = even.count;
        do {
            FloatVector b[Vectors];
#pragma GCC unroll 8
            for (int v = 0; v < Vectors; ++v) b[v] = LoadU(Floats(), corner + b_offset + v * width);
#pragma GCC unroll 8
            for (int r = 0; r < Rows; ++r) {
                const FloatVector factor = Set(Floats(), a[r][a_offset]);
#pragma GCC unroll 8
                for (int v = 0; v < Vectors; ++v) sums[r][v] = Add(sums[r][v], Mul(factor, b[v]));
            }
            a_offset += a_stride;
            b_offset += b_stride;
        } while (--left != 0);
    }
    float* results = panel.sums + column;
    const std::int64_t* rows = panel.sum_rows + first_row;
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
        float* row = results + rows[r];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) StoreU(sums[r][v], Floats(), row + v * width);
    }
}

/// Multiplies the columns from `column` on, or as many of them as a block holds.
template <int Vectors = dense_vectors>
void multiply_columns(const Panel& panel, std::int64_t column) {
    if constexpr (Vectors > 1)
        if (panel.columns - column <= (Vectors - 1) * width) return multiply_columns<Vectors - 1>(panel, column);
    const std::size_t rows = panel.a_rows.size();
    NextPanel next(panel);
    std::size_t row = 0;
    for (; row + block_rows <= rows; row += block_rows) {
        next.prefetch_before(row + block_rows);
        for (std::size_t later = row + block_rows; later < std::min(row + 2 * block_rows, rows); ++later) {
            prefetch(panel.sums + (panel.sum_rows[later] + column), 0);
            if (panel.prefetches_a)
                for (std::size_t k = 0; k < panel.a_offsets.size(); k += lane_multiple)
                    prefetch(panel.a + (panel.a_rows[later] + panel.a_offsets[k]), 0);
        }
        multiply_block<block_rows, Vectors>(panel, row, column);
    }
    next.prefetch_before(rows);
    for (; row + 2 <= rows; row += 2) multiply_block<2, Vectors>(panel, row, column);
    if (row < rows) multiply_block<1, Vectors>(panel, row, column);
}

void multiply_dense(const Panel& panel) {
    for (std::int64_t column = 0; column < panel.columns; column += dense_vectors * width)
        multiply_columns(panel, column);
}

template <int Vectors = sparse_vectors>
void multiply_sparse(const Panel& shared, const std::uint64_t* nonzeros) {
    if constexpr (Vectors > 1)
        if (shared.columns <= (Vectors - 1) * width) return multiply_sparse<Vectors - 1>(shared, nonzeros);
    const Panel panel = shared;  // The compiler knows that no store changes a copy.
    NextPanel next(shared);
    for (std::size_t row = 0; row < panel.a_rows.size(); ++row) {
        next.prefetch_before(row + 1);
        if (nonzeros[row] == 0 && !panel.start) continue;
        const float* a = panel.a + panel.a_rows[row];
        float* place = panel.sums + panel.sum_rows[row];
        const float* later = panel.sums + panel.sum_rows[std::min(row + 3, panel.a_rows.size() - 1)];
        FloatVector sums[Vectors];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) {
            sums[v] = panel.start ? Set(Floats(), *panel.start) : LoadU(Floats(), place + v * width);
            if (v * width % lane_multiple == 0) __builtin_prefetch(later + v * width);
        }
        for (std::uint64_t left = nonzeros[row]; left != 0; left &= left - 1) {
            const std::size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(left);
            const FloatVector factor = Set(Floats(), a[panel.a_offsets[k]]);
            const float* b = panel.b + panel.b_offsets[k];
#pragma GCC unroll 8
            for (int v = 0; v < Vectors; ++v) sums[v] = Add(sums[v], Mul(factor, LoadU(Floats(), b + v * width)));
        }
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) StoreU(sums[v], Floats(), place + v * width);
    }
}

/// A bit for each of a vector's worth of floats that is not zero.
HWY_INLINE std::uint64_t nonzero_bits(const float* floats) {
    return bits_of(Floats(), Eq(LoadU(Floats(), floats), Zero(Floats()))) ^ ((1U << width) - 1);
}

void find_nonzeros_along_iterations(const Panel& panel, std::uint64_t* nonzeros) {
    for (std::size_t row = 0; row < panel.a_rows.size(); ++row) {
        const float* later = panel.a + panel.a_rows[std::min(row + 8, panel.a_rows.size() - 1)];
        std::uint64_t all = 0;
        std::int64_t first = 0;
        for (const EvenIterations& even : panel.even) {
            const float* a = panel.a + (panel.a_rows[row] + even.a_offset);
            std::uint64_t bits = 0;
            for (std::int64_t k = 0; k < even.count; k += width) {
                prefetch(later, (even.a_offset + k) * 4);
                bits |= nonzero_bits(a + k) << k;
            }
            all |= (bits & ~std::uint64_t{0} >> (64 - even.count)) << first;
            first += even.count;
        }
        nonzeros[row] = all;
    }
}

/// For a vector's worth of rows, whose factors in iteration k lie side by side at factors(k). A lane takes a row,
/// and gathers its bits in two halves.
template <class Factors>
HWY_INLINE void find_nonzeros_across(std::int64_t depth, std::uint64_t* nonzeros, const Factors& factors) {
    HWY_ALIGN Word halves[2][width];
    for (std::int64_t half = 0; half < 2; ++half) {
        WordVector bits = Zero(Words());
        for (std::int64_t k = std::min(depth, 32 * half + 32); k-- > 32 * half;) {
            const auto is_zero = VecFromMask(Floats(), Eq(LoadU(Floats(), factors(k)), Zero(Floats())));
            bits = Add(Add(bits, bits), AndNot(BitCast(Words(), is_zero), Set(Words(), 1)));
        }
        Store(bits, Words(), halves[half]);
    }
    for (std::int64_t lane = 0; lane < width; ++lane)
        nonzeros[lane] = std::uint64_t{halves[1][lane]} << 32 | halves[0][lane];
}

void find_nonzeros_along_rows(const Panel& panel, std::uint64_t* nonzeros) {
    const std::int64_t depth = std::ssize(panel.a_offsets), next_part = depth * panel.a_stride * 4;
    for (std::size_t first = 0; first < panel.a_rows.size(); first += width) {
        const float* a = panel.a + panel.a_rows[first];
        const std::int32_t* offsets = panel.a_offsets.data();
        find_nonzeros_across(depth, nonzeros + first, [=](std::int64_t k) {
            prefetch(a + offsets[k], next_part);
            return a + offsets[k];
        });
    }
}

void find_nonzeros(const Panel& panel, std::uint64_t* nonzeros) {
    if (panel.a_stride == 1) return find_nonzeros_along_iterations(panel, nonzeros);
    if (std::ranges::adjacent_find(panel.a_rows, [](auto a, auto b) { return b != a + 1; }) == panel.a_rows.end())
        return find_nonzeros_along_rows(panel, nonzeros);
    for (std::size_t row = 0; row < panel.a_rows.size(); ++row) {
        std::uint64_t bits = 0;
        for (std::size_t k = panel.a_offsets.size(); k-- > 0;)
            bits = 2 * bits + (panel.a[panel.a_rows[row] + panel.a_offsets[k]] != 0 ? 1 : 0);
        nonzeros[row] = bits;
    }
}

/// Copies words from the same offset of each row. Rows that are neighbours in memory take whole vectors.
template <class T>
HWY_INLINE void copy_across_rows(const std::array<const T*, lane_multiple>& rows, const TablePart& part,
                                 const std::int32_t* offsets,
                                 std::array<std::array<T, lane_multiple>, sparse_depth>& into) {
    const hn::CappedTag<T, lane_multiple> tag;
    const auto last = rows.begin() + part.rows;
    const bool neighbours =
        std::adjacent_find(rows.begin(), last, [](auto a, auto b) { return b != a + 1; }) == last;
    const std::int64_t next_part = (std::int64_t{offsets[part.depth - 1]} - offsets[0]) * 4;
    for (std::int64_t k = 0; k < part.depth; ++k) {
        prefetch(rows[0] + offsets[k], next_part);
        if (neighbours)
            for (std::int64_t row = 0; row < lane_multiple; row += width)
                Store(LoadU(tag, rows[0] + offsets[k] + row), tag, &into[k][row]);
        else
            for (std::int64_t row = 0; row < part.rows; ++row) into[k][row] = rows[row][offsets[k]];
    }
}

Word pick_rows(const TablePart& part, PickedRows& picked) {
    copy_across_rows(part.a, part, part.a_offsets, picked.factors);
    copy_across_rows(part.table, part, part.table_offsets, picked.offsets);
    WordVector largest = Zero(Words());
    for (std::int64_t row = 0; row < part.rows; row += width) {
        const auto used = FirstN(Words(), part.rows - row);
        for (std::int64_t k = 0; k < part.depth; ++k) {
            Word* offsets = &picked.offsets[k][row];
            const WordVector entries = IfThenElseZero(used, Load(Words(), offsets));
            largest = Max(largest, entries);
            Store(Add(Mul(entries, Set(Words(), part.stride)), Set(Words(), meaning::w(part.b_offsets[k]))),
                  Words(), offsets);
        }
        find_nonzeros_across(part.depth, &picked.nonzeros[row],
                             [&](std::int64_t k) { return &picked.factors[k][row]; });
    }
    return GetLane(MaxOfLanes(Words(), largest));
}

/// Enough independent sums to hide the latency of an addition.
template <int Vectors = 6>
void multiply_strips(std::span<const Strip> strips, const PickedRows& picked, std::size_t row) {
    for (; strips.size() >= Vectors; strips = strips.subspan(Vectors)) {
        FloatVector sums[Vectors];
        const float* b[Vectors];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) {
            sums[v] = Load(Floats(), strips[v].sums);
            b[v] = strips[v].b;
        }
        for (std::uint64_t left = picked.nonzeros[row]; left != 0; left &= left - 1) {
            const std::size_t k = hwy::Num0BitsBelowLS1Bit_Nonzero64(left);
            const FloatVector factor = Set(Floats(), picked.factors[k][row]);
            const std::int64_t offset = meaning::i(picked.offsets[k][row]);
#pragma GCC unroll 8
            for (int v = 0; v < Vectors; ++v) sums[v] = Add(sums[v], Mul(factor, LoadU(Floats(), b[v] + offset)));
        }
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) Store(sums[v], Floats(), strips[v].sums);
    }
    if constexpr (Vectors > 1)
        if (!strips.empty()) multiply_strips<Vectors - 1>(strips, picked, row);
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
    for (std::size_t k = 0; k < a_offsets.size(); ++k) {
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v)
            sums[v] = Add(sums[v], Mul(LoadU(Floats(), a + a_offsets[k] + v * width),
                                       LoadU(Floats(), b + b_offsets[k] + v * width)));
    }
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

/// The row has `count` x `Unit` columns.
template <std::int64_t Unit, class Count>
void update_row(const RowUpdate& shared, Count count) {
    const RowUpdate row = shared;  // The compiler knows that no store changes a copy.
    const std::size_t inner = row.inner_target_offsets.size();
    const std::int64_t columns = count * Unit, whole = columns / width * width;
    constexpr std::int64_t together = std::max(Unit, width);

    for (std::size_t k = 0; k < row.target_offsets.size(); ++k) {
        const float factor = row.a[row.a_offsets[k]];
        float* target = row.target + row.target_offsets[k];
        const float* b = row.b + row.b_offsets[k];
        for (std::size_t j = 0; j < inner; ++j) {
            float* to = target + row.inner_target_offsets[j];
            const float* from = b + row.inner_b_offsets[j];
            for (std::int64_t first = 0; first < whole; first += together)
#pragma GCC unroll 4
                for (std::int64_t at = 0; at < together; at += width)
                    StoreU(Add(LoadU(Floats(), to + first + at),
                               Mul(Set(Floats(), factor), LoadU(Floats(), from + first + at))),
                           Floats(), to + first + at);
            for (std::int64_t at = whole; at < columns; ++at) to[at] += factor * from[at];
        }
    }
}

void update(const RowUpdate& row) {
    constexpr std::int64_t chunk = 4 * width;
    if (row.columns % chunk != 0) return update_row<1>(row, row.columns);
    with_count(row.columns / chunk, [&](auto chunks) HWY_ATTR { update_row<chunk>(row, chunks); });
}

void copy_rows(float* into, std::int64_t pitch, const float* floats, std::span<const std::int32_t> offsets,
               std::int64_t columns) {
    for (const std::int32_t offset : offsets) {
        for (std::int64_t at = 0; at < columns; at += width)
            Store(LoadU(Floats(), floats + offset + at), Floats(), into + at);
        into += pitch;
    }
}

bool all_finite(const float* floats, std::span<const std::int32_t> offsets, std::int64_t columns) {
    const WordVector exponent = Set(Words(), 0x7f800000);
    WordVector largest = Zero(Words());
    for (const std::int32_t offset : offsets)
        for (std::int64_t at = 0; at < columns; at += width)
            largest = Max(largest, And(BitCast(Words(), LoadU(Floats(), floats + offset + at)), exponent));
    return AllTrue(Words(), Lt(largest, exponent));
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
