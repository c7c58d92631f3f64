#pragma once

#include "isa/execute/lanes/simd/simd.hpp"

namespace spansim {

/// Calls use(i, table[i]) for each i below `count`. False if it stopped at an entry that is not below `limit`.
/// `stream` is another array that `use` goes through in order, to be prefetched.
template <class Use>
bool look_up(const Word* table, std::int64_t count, Word limit, const void* stream, const Use& use) {
    constexpr std::int64_t ahead = 2048;
    std::int64_t first = 0;
    for (; first + lane_multiple <= count; first += lane_multiple) {
        prefetch(table + first, ahead);
        prefetch(stream, first * 4 + ahead);
#pragma GCC unroll 16
        for (std::int64_t at = 0; at < lane_multiple; ++at) {
            if (table[first + at] >= limit) [[unlikely]]
                return false;
            use(first + at, table[first + at]);
        }
    }
    for (; first < count && table[first] < limit; ++first) use(first, table[first]);
    return first == count;
}

}  // namespace spansim
