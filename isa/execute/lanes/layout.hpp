#pragma once

// How one run lays a task's instances out in warps. It decides speed alone: every layout gives the same values.

#include <span>
#include <vector>

#include "isa/execute/lanes/lane_code.hpp"
#include "isa/execute/lanes/static_interpreter.hpp"

namespace spansim {

/// What a kernel is executed on. The repetitions of a batch are one more axis, numbered after the kernel's own.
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
    std::optional<LaneRegister> index_register(std::size_t axis) const {
        return is_batch_axis(axis) ? std::nullopt : code.index_registers[axis];
    }
};

/// How native code runs a SimpleNest. Where the method has an `a`, that is the same along a row of the warp, except
/// in an elementwise product.
struct NestMethod {
    enum class Kind : std::uint8_t {
        matrix,       ///< a matrix product, tiled in registers
        gathered,     ///< the same, but a table says where each row of b lies
        elementwise,  ///< both factors vary along a row
        update,       ///< the nest has a target
    };

    Kind kind = Kind::matrix;
    std::optional<NestElement> a;
    NestElement b;
    /// Iterations are left out where `a` is 0, which changes no value as long as b is finite.
    bool skips_zeros = false;
    /// Each part of b is checked for that as it is used. If not, all of b must be checked beforehand.
    bool checks_b_in_parts = false;
};

struct WarpLayout {
    /// The columns are one axis, with any others that continue it in every access. All other axes make the rows.
    std::size_t column_axis = 0;
    std::int64_t columns = 1, rows = 1;
    std::vector<std::size_t> row_axes;  ///< slowest first, without those of extent 1
    std::int64_t warp_columns = 0, warp_rows = 0;
    std::vector<bool> varies;                        ///< by LaneRegister: may differ along a row
    std::vector<std::optional<NestMethod>> methods;  ///< by nest; none where it runs as ordinary loops
    double cost = 0;                                 ///< roughly, vector operations

    std::int64_t column_warps() const { return divide_up(columns, warp_columns); }
    std::int64_t row_warps() const { return divide_up(rows, warp_rows); }
};

/// Gives enough warps for `threads` if the job is worth sharing.
WarpLayout choose_layout(const LaneJob& job, int threads);

/// Whether the statements of a Shortcut::table_copy, with columns along this axis, copy from one row of the source
/// through a row of the table to a row of the target.
inline bool copies_rows(const LaneJob& job, std::size_t axis, std::span<const LaneStatement> statements) {
    return job.stride(statements[0].access, axis) == 1 && job.stride(statements[1].access, axis) == 0 &&
           job.stride(statements[2].access, axis) == 1;
}

bool worth_sharing(const WarpLayout& layout);

}  // namespace spansim
