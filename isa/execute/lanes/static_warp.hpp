#pragma once

#include "isa/execute/lanes/native_nests.hpp"

namespace spansim {

/// Runs the warps of one job on one thread, a statement at a time for all of a warp's instances.
class StaticWarp {
public:
    StaticWarp(const LaneJob& job, const WarpLayout& layout, NativeNests& nests);

    /// False if it stopped at a computed subscript out of range.
    bool execute(std::int64_t warp);

private:
    Word* lanes(LaneRegister reg) const { return registers_ + reg * register_words_; }
    void set_uniform(LaneRegister reg, Word value);
    void place_rows(std::int64_t first_row, std::int64_t first_column);
    bool execute(std::span<const LaneStatement> statements);
    std::size_t shortcut_length(std::span<const LaneStatement> statements) const;
    bool execute_sum(std::span<const LaneStatement> statements);
    bool copy_through_table(std::span<const LaneStatement> statements);
    void compute(std::span<const LaneStatement> statements);
    bool execute_loop(const LaneStatement& statement);
    bool execute_nest(std::size_t number, NestPlaces places);
    bool move(const LaneStatement& statement);
    bool in_range(const Access& access) const;
    /// Where an access lies, leaving out its computed subscripts.
    WarpAccess locate_affine(std::size_t access) const;
    /// Computed subscripts that do not vary along a row are added into `shifted_rows`.
    WarpAccess locate(std::size_t access, std::vector<std::int64_t>& shifted_rows) const;

    const LaneJob& job_;
    const WarpLayout& layout_;
    NativeNests& nests_;
    const Simd& simd_ = *chosen_simd();
    std::int64_t pitch_ = layout_.warp_columns;
    std::int64_t row_pitch_ = layout_.warp_rows + lane_multiple;  ///< in `row_starts_`
    std::int64_t register_words_;
    Word* registers_;
    std::int64_t rows_ = 0, columns_ = 0;
    std::vector<std::int64_t> indices_;     ///< by IndexId, of the loops now running; 0 for all others
    std::vector<std::int64_t> row_starts_;  ///< for each access, for each row
    std::vector<std::int64_t> place_;       ///< of the next row, on each row axis
    std::array<std::vector<std::int64_t>, 3> shifted_rows_;
};

}  // namespace spansim
