#pragma once

// How one run lays a task's instances out in tiles. It decides speed alone: every layout gives the same values.

#include <span>
#include <vector>

#include "isa/execute/lanes/lane_code.hpp"
#include "isa/execute/lanes/lane_interpreter.hpp"

namespace spansim {

/// What a kernel runs on. The repetitions of a batch are one more axis, numbered after the kernel's own.
struct LaneJob {
    const LaneCode& code;
    std::span<const ArrayInfo> arrays;
    std::span<std::byte* const> memory;
    Batch batch;

    std::size_t axis_count() const { return code.extents.size() + 1; }
    bool is_batch_axis(std::size_t axis) const { return axis == code.extents.size(); }
    std::int64_t extent(std::size_t axis) const {
        return is_batch_axis(axis) ? static_cast<std::int64_t>(batch.repetitions) : code.extents[axis];
    }
    const ArrayInfo& array_of(std::size_t access) const { return arrays[code.accesses[access].array]; }
    std::int64_t stride(std::size_t access, std::size_t axis) const {
        if (is_batch_axis(axis)) return array_of(access).scratch ? array_of(access).size : 0;
        return code.accesses[access].affine.coefficient(static_cast<IndexId>(axis));
    }
    /// Of all the copies of an accessed array.
    std::int64_t elements(std::size_t access) const {
        return array_of(access).size *
               (array_of(access).scratch ? static_cast<std::int64_t>(batch.repetitions) : 1);
    }
    template <class T>
    T* data(std::size_t access) const {
        return reinterpret_cast<T*>(memory[code.accesses[access].array]);
    }
    std::optional<Slot> index_slot(std::size_t axis) const {
        return is_batch_axis(axis) ? std::nullopt : code.index_slots[axis];
    }
};

/// A contraction as a matrix product: `a` is the same along a row of the tile, and `b` varies along it.
struct Product {
    std::optional<std::size_t> a;  ///< none for a plain sum
    std::size_t b = 0;
    bool skips_zeros = false;  ///< of `a`, which changes no value as long as `b` is finite
};

struct TileLayout {
    /// The columns are one axis, with any others that continue it in every access. All other axes make the rows.
    std::size_t column_axis = 0;
    std::int64_t columns = 1, rows = 1;
    std::vector<std::size_t> row_axes;  ///< slowest first
    std::int64_t tile_columns = 0, tile_rows = 0;
    std::vector<bool> varies;                      ///< by Slot: may differ along a row
    std::vector<std::optional<Product>> products;  ///< by contraction; none where it runs as an ordinary loop
    double cost = 0;                               ///< roughly, vector operations

    std::int64_t column_tiles() const { return divide_up(columns, tile_columns); }
    std::int64_t row_tiles() const { return divide_up(rows, tile_rows); }
};

/// Gives enough tiles for `threads` if the job is worth sharing.
TileLayout choose_layout(const LaneJob& job, int threads);

bool worth_sharing(const TileLayout& layout);

}  // namespace spansim
