#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "isa/code/code.hpp"

namespace spansim {

/// Bounds, both included, on an index or on a word that is read as an integer. By default it may be any word.
struct Interval {
    std::int64_t low = std::numeric_limits<std::int32_t>::min(), high = std::numeric_limits<std::int32_t>::max();

    bool is_point() const { return low == high; }
    bool excludes_zero() const { return low > 0 || high < 0; }
};

/// Whether `affine` + `offset` lies within `bounds` for all values of the indices, which are given by IndexId.
inline bool stays_within(const Affine& affine, std::span<const Interval> indices, const Interval& bounds,
                         const Interval& offset = {0, 0}) {
    __int128_t least = __int128_t{affine.constant} + offset.low, most = __int128_t{affine.constant} + offset.high;
    for (IndexId index = 0; index < affine.coefficients.size(); ++index) {
        const __int128_t coefficient = affine.coefficients[index];
        least += coefficient * (coefficient < 0 ? indices[index].high : indices[index].low);
        most += coefficient * (coefficient < 0 ? indices[index].low : indices[index].high);
    }
    return least >= bounds.low && most <= bounds.high;
}

}  // namespace spansim
