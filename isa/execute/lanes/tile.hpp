#pragma once

#include "isa/execute/lanes/multiplier.hpp"

namespace spansim {

/// Runs the tiles of one job on one thread, a step at a time for all of a tile's instances.
class TileRunner {
public:
    TileRunner(const LaneJob& job, const TileLayout& layout, Multiplier& multiplier);

    /// False if it stopped at a computed subscript out of range.
    bool run(std::int64_t tile);

private:
    Word* lanes(Slot slot) const { return slots_ + slot * slot_size_; }
    void place_rows(std::int64_t first_row, std::int64_t first_column);
    bool run(const std::vector<LaneStep>& steps);
    bool run_loop(const LaneStep& step);
    bool move(const LaneStep& step);
    bool in_range(const Access& access) const;
    /// A computed offset that does not vary along a row is added into `shifted_rows`.
    TileAccess locate(std::size_t access, std::vector<std::int64_t>& shifted_rows) const;

    const LaneJob& job_;
    const TileLayout& layout_;
    Multiplier& multiplier_;
    const Simd& simd_ = *chosen_simd();
    std::int64_t pitch_ = layout_.tile_columns;
    std::int64_t slot_size_;
    Word* slots_;
    std::int64_t rows_ = 0, columns_ = 0;
    std::vector<std::int64_t> indices_;     ///< by IndexId, of the loops now running; 0 for all others
    std::vector<std::int64_t> row_starts_;  ///< for each access, for each row
    std::array<std::vector<std::int64_t>, 2> shifted_rows_;
};

}  // namespace spansim
