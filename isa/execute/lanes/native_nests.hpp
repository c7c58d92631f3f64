#pragma once

#include <map>

#include "isa/execute/lanes/nest_offsets.hpp"
#include "isa/execute/lanes/packing.hpp"
#include "isa/execute/lanes/simd/simd.hpp"

namespace spansim {

/// Where the elements of a SimpleNest lie, for one warp, in the first iteration.
struct NestPlaces {
    WarpAccess a, b, target, table;
    Word* lanes = nullptr;  ///< the register of the sum or of the scale, if there is one
    /// Only for NestMethod::Kind::matrix: the sums start as SimpleNest::start, whatever their register holds.
    bool starts_at_constant = false;
    /// If set as well, the sums are left at `target` in this array, and not in their register.
    float* stored = nullptr;
};

/// Executes one thread's simple nests in native code. matrix_nests.cpp has the matrix products.
class NativeNests {
public:
    void begin(const LaneJob& job, const WarpLayout& layout);
    /// False if it stopped at a subscript out of range in a table.
    bool execute(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);
    void end() { packed_.end(); }

private:
    /// What stands for the factor a in a nest that has none. A vector load may read the rest.
    static constexpr std::array<float, lane_multiple> missing_factors{1};

    /// What an update needs besides the offsets of its outer loops.
    struct UpdateOffsets {
        std::vector<std::int32_t> inner_target, inner_b;
        std::vector<std::int32_t> joined_target, joined_b;  ///< those of them at which a longer row starts
        /// Where b is packed: the offset in its array of each packed row, and b's address among those rows.
        std::vector<std::int32_t> b_rows;
        Affine packed_b;
        NestOffsets outer_packed_b;
    };

    std::span<const std::int32_t> offsets_of(const SimpleNest& nest, std::size_t access, NestPart part);
    /// 0, pitch, 2 x pitch, ...
    std::span<const std::int32_t> even_offsets(std::int64_t pitch, std::int64_t count);
    /// Those of the method's a, or zeros if it has none.
    std::span<const std::int32_t> a_offsets(const SimpleNest& nest, const NestMethod& method, NestPart part);
    bool may_skip_zeros(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) const;

    void multiply_part(const SimpleNest& nest, const NestMethod& method, const WarpAccess& b, NestPart part,
                       bool skips_zeros, Panel panel);
    void multiply_floats(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);
    void multiply_integers(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);

    bool multiply_gathered(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);
    void multiply_elementwise(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);
    /// Leaves the offsets of an element with a table in `listed_offsets_`. False if the table holds a subscript out
    /// of range.
    bool follow_table(const SimpleNest& nest, const NestElement& element, std::int64_t table_start, NestPart part);
    UpdateOffsets& update_offsets(const SimpleNest& nest, std::size_t b, std::int64_t packed_pitch);
    bool update(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places);

    const LaneJob* job_ = nullptr;
    const Simd* simd_ = nullptr;
    bool reuses_b_ = false;
    PackedBlocks packed_;
    std::vector<NestOffsets> offsets_;                                ///< by access
    std::map<std::int64_t, std::vector<std::int32_t>> even_offsets_;  ///< by pitch
    std::map<std::tuple<const SimpleNest*, std::size_t, std::int64_t>, UpdateOffsets> update_offsets_;
    // Working memory.
    std::vector<std::int64_t> a_rows_, sum_rows_;
    std::vector<EvenIterations> even_;
    std::vector<std::uint64_t> nonzeros_;
    std::vector<std::int32_t> listed_offsets_;
    std::vector<Strip> strips_;
};

}  // namespace spansim
