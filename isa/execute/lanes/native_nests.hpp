#pragma once

#include <map>

#include "isa/execute/lanes/layout.hpp"
#include "isa/execute/lanes/simd/simd.hpp"
#include "isa/execute/storage.hpp"

namespace spansim {

/// Where the elements of a SimpleNest lie, for one warp, in the first iteration.
struct NestPlaces {
    WarpAccess a, b, target, table;
    Word* lanes = nullptr;  ///< the register of the sum or of the scale, if there is one
};

/// Runs one thread's simple nests in native code, and keeps the parts of b that it had to pack into rows of floats.
class NativeNests {
public:
    /// Forgets what was packed, unless it is sure to be unchanged.
    void begin(const LaneJob& job, const WarpLayout& layout);
    /// False if it stopped at a subscript out of range in a table.
    bool execute(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);
    /// Frees large packed parts, unless a further batch may use them.
    void end();

private:
    /// Consecutive iterations of a nest.
    struct Iterations {
        std::int64_t first = 0, count = 0;
    };
    struct Offsets {
        const SimpleNest* nest = nullptr;
        std::int64_t first = 0;
        std::vector<std::int32_t> offsets;
    };
    /// What an update needs besides the offsets of its outer loops.
    struct UpdateOffsets {
        std::vector<std::int32_t> inner_target, inner_b;
        /// Where b is packed: the offset in its array to each packed row, and the loops' offsets through those
        /// rows.
        std::vector<std::int32_t> b_rows;
        Affine packed_b;
        Offsets outer_packed_b;
    };
    struct Packed {
        Buffer floats;
        bool current = false;
    };

    template <class Visit>
    static void for_each_part(const SimpleNest& nest, std::int64_t most, const Visit& visit);
    static std::span<const std::int32_t> offsets_of(const SimpleNest& nest, const Affine& affine, Iterations part,
                                                    Offsets& kept);
    /// How far an access has moved on from the first iteration, in each of some.
    std::span<const std::int32_t> offsets_of(const SimpleNest& nest, std::size_t access, Iterations part);
    /// Floats with the columns of b side by side, in a row of `pitch` for each offset. If they are `reused`, they
    /// are kept under the number of the first iteration.
    float* packed(const NestElement& b, std::int64_t corner, std::int64_t stride, std::int64_t columns,
                  std::span<const std::int32_t> offsets, std::int64_t first, std::int64_t pitch, bool reused);
    /// 0, pitch, 2 x pitch, ...
    std::span<const std::int32_t> even_offsets(std::int64_t pitch, std::int64_t count);
    /// Leaves the offsets of an element with a table in `listed_offsets_`. False if the table holds a subscript out
    /// of range.
    bool follow_table(const SimpleNest& nest, const NestElement& element, std::int64_t table_start,
                      Iterations part);
    UpdateOffsets& update_offsets(const SimpleNest& nest, std::size_t b, std::int64_t packed_pitch);
    bool may_skip_zeros(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) const;

    void multiply_part(const SimpleNest& nest, const NestMethod& method, const WarpAccess& b, Iterations part,
                       bool skips_zeros, const Panel& whole);
    void multiply_floats(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);
    void multiply_integers(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);
    bool multiply_gathered(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);
    void multiply_elementwise(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);
    bool update(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);

    const LaneJob* job_ = nullptr;
    const Simd* simd_ = nullptr;
    bool reuses_b_ = false;
    std::vector<Offsets> offsets_;                                    ///< by access
    std::map<std::int64_t, std::vector<std::int32_t>> even_offsets_;  ///< by pitch
    std::map<std::tuple<const SimpleNest*, std::size_t, std::int64_t>, UpdateOffsets> update_offsets_;
    std::vector<std::int64_t> rows_;
    std::vector<std::int32_t> listed_offsets_;
    std::vector<Strip> strips_;
    std::map<std::array<std::int64_t, 7>, Packed> packed_;
    std::size_t packed_bytes_ = 0;
};

}  // namespace spansim
