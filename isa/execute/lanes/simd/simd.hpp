#pragma once

// The inner loops of the lane interpreters, compiled once for each instruction set.

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

/// A warp's rows are padded to a multiple of this many lanes, the widest vector.
inline constexpr std::int64_t lane_multiple = 16;

/// Element (r, c) of a warp is element start + rows[r] + c x stride of an array, and r x pitch + c of a register.
struct WarpAccess {
    std::int64_t start = 0;
    std::span<const std::int64_t> rows;
    std::int64_t columns = 0, stride = 0, pitch = 0;
    const Word* offsets = nullptr;  ///< if set, a register that adds its own offset to each element
};

/// `count` consecutive iterations over which a and b advance evenly, from these offsets.
struct EvenIterations {
    std::int32_t a_offset, b_offset, count;
};

/// The most iterations of a sparse product: one for each bit of a word.
inline constexpr std::int64_t sparse_depth = 64;

/// sums(r, c) += a(r, k) x b(k, c), for each k in order, multiply and add rounded apart.
struct Panel {
    float* sums = nullptr;  ///< sums(r, c) = sums[sum_rows[r] + c]
    const std::int64_t* sum_rows = nullptr;
    std::optional<float> start;  ///< if set, the sums start as this, whatever they hold
    std::int64_t columns = 0;    ///< whole vectors are computed
    const float* a = nullptr;    ///< a(r, k) = a[a_rows[r] + a_offsets[k]]
    std::span<const std::int64_t> a_rows;
    std::span<const std::int32_t> a_offsets;
    const float* b = nullptr;  ///< b(k, c) = b[b_offsets[k] + c]
    const std::int32_t* b_offsets = nullptr;
    /// The same offsets again: within each of these they grow by the strides.
    std::span<const EvenIterations> even;
    std::int64_t a_stride = 0, b_stride = 0;

    bool prefetches_a = false;
    /// Floats that the next panel needs, to be prefetched: `next_columns` from next + each of the offsets.
    const float* next_array = nullptr;
    std::int64_t next = 0, next_columns = 0;
    std::span<const std::int32_t> next_offsets;
};

/// A part of a product whose b a table leads to, for `lane_multiple` rows that differ in their a or their table.
/// In iteration k, row r has the factor a[r][a_offsets[k]], and its b lies at the offset
/// b_offsets[k] + table[r][table_offsets[k]] x stride.
struct TablePart {
    std::array<const float*, lane_multiple> a;
    std::array<const Word*, lane_multiple> table;
    std::int64_t rows, depth;
    const std::int32_t *a_offsets, *table_offsets, *b_offsets;
    Word stride;
};

/// The factors and offsets of a TablePart, by iteration and row.
struct alignas(64) PickedRows {
    std::array<std::array<float, lane_multiple>, sparse_depth> factors;
    std::array<std::array<Word, lane_multiple>, sparse_depth> offsets;
    std::array<std::uint64_t, lane_multiple> nonzeros;  ///< by row, a bit for each factor that is not zero
};

/// One vector of sums, and the elements of b that it meets at offset 0.
struct Strip {
    float* sums;
    const float* b;
};

/// In iteration k, element (r, c) of a warp is data[place.start + place.rows[r] + offsets[k] + c x place.stride].
struct NestOperand {
    float* data = nullptr;
    WarpAccess place;
    std::span<const std::int32_t> offsets;
};

/// For each k, and within it each inner iteration j, and for each column c:
/// target[target_offsets[k] + inner_target_offsets[j] + c] += a[a_offsets[k]] x b[b_offsets[k] + inner_b_offsets[j]
/// + c]
struct RowUpdate {
    float* target = nullptr;
    const float *a = nullptr, *b = nullptr;
    std::span<const std::int32_t> target_offsets, a_offsets, b_offsets, inner_target_offsets, inner_b_offsets;
    std::int64_t columns = 0;
};

/// Lanes of a register, from one multiple of `lane_multiple` up to another.
struct LaneSpan {
    std::int64_t first = 0, end = 0;

    bool empty() const { return first >= end; }
};

struct LaneTerm {
    const Word* lanes;
    Word coefficient;
};

/// `count` iterations of one lane's loop, from the index `first`.
struct LaneSegment {
    Word lane, first;
    std::int64_t count;
};

/// The least word, read without a sign, that is no subscript on an axis of this extent.
inline Word subscript_limit(std::int64_t extent) {
    return static_cast<Word>(std::clamp<std::int64_t>(extent, 0, meaning::sign_bit));
}

/// Asks for a cache line. Its address may lie outside any array, so it is worked out as a number.
[[gnu::always_inline]] inline void prefetch(const void* place, std::int64_t bytes_on) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(place) + bytes_on), 0, 2);
}

/// A mask is a register that holds 1 in the active lanes and 0 in the others.
struct Simd {
    using Compute = void (*)(Word* result, const Word* a, const Word* b, const Word* c, std::int64_t lanes);

    /// Loads and stores for one type of element.
    struct Moves {
        void (*load)(Word* lanes, const void* array, const WarpAccess& access);
        void (*store)(const Word* lanes, void* array, const WarpAccess& access);
        /// lanes = array[elements]. Only the active lanes need elements below `size`, and only they get values.
        void (*gather)(Word* lanes, const void* array, std::int64_t size, const Word* elements, const Word* mask,
                       LaneSpan span);
        void (*scatter)(const Word* lanes, void* array, const Word* elements, const Word* mask, LaneSpan span);
    };

    const Moves& moves(ElementType type) const {
        return type == ElementType::byte ? bytes : type == ElementType::signed_byte ? signed_bytes : words;
    }

    std::string_view name;
    /// The lanes of a vector, and the columns of the panels that suit each kind of product.
    std::int64_t width, dense_columns, sparse_columns;
    std::array<Compute, meaning::table.size()> compute;  ///< by Opcode; the result may be an operand
    Moves words, bytes, signed_bytes;
    /// This rounds `count` up to a multiple of `lane_multiple`.
    void (*fill)(Word* lanes, Word value, std::int64_t count);
    /// first, first + stride, first + 2 x stride, ... Each may write a vector's worth more.
    void (*count_words)(Word* lanes, Word first, Word stride, std::int64_t count);
    void (*count_rows)(std::int64_t* rows, std::int64_t first, std::int64_t stride, std::int64_t count);
    bool (*all_below)(const Word* lanes, std::int64_t rows, std::int64_t columns, std::int64_t pitch, Word limit);
    /// Whether any word equals `pattern` in the bits of `mask`.
    bool (*any_matches)(const Word* words, std::int64_t count, Word mask, Word pattern);

    void (*multiply_dense)(const Panel& panel);
    /// Sets bit k of nonzeros[r] where a(r, k) is not zero. It may write a vector's worth of rows more.
    void (*find_nonzeros)(const Panel& panel, std::uint64_t* nonzeros);
    /// Leaves out the other iterations. The panel has at most `sparse_columns`.
    void (*multiply_sparse)(const Panel& panel, const std::uint64_t* nonzeros);
    /// Gives the largest word that it met in a table.
    Word (*pick_rows)(const TablePart& part, PickedRows& picked);
    /// For each strip, and each bit k of the row's nonzeros in order: sums += its factor x b[its offset].
    void (*multiply_strips)(std::span<const Strip> strips, const PickedRows& picked, std::size_t row);
    /// sums(r, c) += a(r, c) x b(r, c) in each iteration. Both have the stride 1.
    void (*multiply_elementwise)(float* sums, const NestOperand& a, const NestOperand& b);
    void (*update)(const RowUpdate& row);
    /// Copies `columns` floats, or up to a vector's worth more, from each of the offsets into rows `pitch` apart.
    void (*copy_rows)(float* into, std::int64_t pitch, const float* floats, std::span<const std::int32_t> offsets,
                      std::int64_t columns);
    /// Whether `columns` floats from each of the offsets are all finite. It may look at a vector's worth more.
    bool (*all_finite)(const float* floats, std::span<const std::int32_t> offsets, std::int64_t columns);

    /// Leaves in `narrowed` the active lanes where (test != 0) == wanted, and gives a span that holds them. If
    /// there are `outcomes`, each active lane shifts its own in from the right.
    LaneSpan (*narrow)(Word* narrowed, const Word* mask, const Word* test, bool wanted, Word* outcomes,
                       LaneSpan span);
    bool (*active_below)(const Word* lanes, Word limit, const Word* mask, LaneSpan span);
    /// result = constant + the sum of the terms
    void (*combine)(Word* result, Word constant, std::span<const LaneTerm> terms, LaneSpan span);
    /// Gives each iteration a lane, with its index and, if wanted, the lane that it stems from. It may write a
    /// vector's worth more.
    void (*expand)(Word* indices, Word* owners, std::span<const LaneSegment> segments);
    /// Adds the values of each segment, in order, to the sum of its lane. No lane has two segments. It may read
    /// as far beyond the values as they are long, and 4 more.
    void (*add_segments)(float* sums, const float* values, std::span<const LaneSegment> segments);
};

/// Those that this host can run, widest first.
std::vector<const Simd*> simd_targets();

/// The one in use: the widest, or the one that the environment's SPANSIM_SIMD names. Tests assign to it.
const Simd*& chosen_simd();

}  // namespace spansim
