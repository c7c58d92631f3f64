#pragma once

// The inner loops of the lane interpreter, compiled once for each instruction set.

#include <span>
#include <string_view>
#include <vector>

#include "isa/code/opcode.hpp"

namespace spansim {

/// A tile's rows are padded to a multiple of this many lanes, the widest vector.
inline constexpr std::int64_t lane_multiple = 16;

/// Element (r, c) of a tile is element start + rows[r] + c x stride of an array, and r x pitch + c of a register.
struct TileAccess {
    std::int64_t start = 0;
    std::span<const std::int64_t> rows;
    std::int64_t columns = 0, stride = 0, pitch = 0;
    const Word* offsets = nullptr;  ///< if set, a register that adds its own offset to each element
};

/// sums(r, c) += a(r, k) x b(k, c), for each k in order, multiply and add rounded apart.
struct Panel {
    float* sums = nullptr;
    std::int64_t pitch = 0, columns = 0;  ///< at most Simd::panel_columns; whole vectors are computed
    const float* a = nullptr;             ///< a(r, k) = a[a_rows[r] + a_steps[k]]
    std::span<const std::int64_t> a_rows;
    std::span<const std::int32_t> a_steps;
    const float* b = nullptr;  ///< b(k, c) = b[b_steps[k] + c]
    const std::int32_t* b_steps = nullptr;
};

/// The values of a(r, k) that are not zero, with their b_steps; row r's start at r x pitch.
struct SparseRows {
    std::int64_t pitch = 0;
    std::vector<float> values;
    std::vector<std::int32_t> b_steps, counts;
};

struct Simd {
    using Compute = void (*)(Word* result, const Word* a, const Word* b, const Word* c, std::int64_t lanes);

    std::string_view name;
    std::int64_t panel_columns;
    std::array<Compute, meaning::table.size()> compute;  ///< by Opcode; the result may be an operand
    void (*fill)(Word* lanes, Word value, std::int64_t count);
    void (*load_words)(Word* lanes, const Word* array, const TileAccess& access);
    void (*load_bytes)(Word* lanes, const std::uint8_t* array, const TileAccess& access);
    void (*load_signed_bytes)(Word* lanes, const std::int8_t* array, const TileAccess& access);
    void (*store_words)(const Word* lanes, Word* array, const TileAccess& access);
    void (*store_bytes)(const Word* lanes, std::uint8_t* array, const TileAccess& access);
    bool (*all_below)(const Word* lanes, std::int64_t rows, std::int64_t columns, std::int64_t pitch, Word limit);
    void (*multiply_dense)(const Panel& panel);
    void (*drop_zeros)(const Panel& panel, SparseRows& rows);
    void (*multiply_sparse)(const Panel& panel, const SparseRows& rows);
    /// Whether any word equals `pattern` in the bits of `mask`.
    bool (*any_matches)(const Word* words, std::int64_t count, Word mask, Word pattern);
};

/// Those that this host can run, widest first.
std::vector<const Simd*> simd_targets();

/// The one in use: the widest, or the one that the environment's SPANSIM_SIMD names. Tests assign to it.
const Simd*& chosen_simd();

}  // namespace spansim
