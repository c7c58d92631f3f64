// The vector types of one instruction set. Highway includes each -inl file once for every set, which is why
// they have its guard in place of #pragma once.

#if defined(SPANSIM_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPANSIM_VECTORS_INL
#undef SPANSIM_VECTORS_INL
#else
#define SPANSIM_VECTORS_INL
#endif

#include <hwy/highway.h>

#include "isa/execute/lanes/simd/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace spansim::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, lane_multiple>;
using Words = hn::CappedTag<Word, lane_multiple>;
using Ints = hn::CappedTag<std::int32_t, lane_multiple>;
using FloatVector = hn::Vec<Floats>;
using WordVector = hn::Vec<Words>;

constexpr std::int64_t width = hn::MaxLanes(Floats());

/// A warp reads an array in bursts, which hardware prefetchers follow poorly. So each access asks for the bytes
/// this far on, which a later warp is likely to want.
constexpr std::int64_t prefetch_bytes = 8192;

template <class T>
HWY_INLINE WordVector load_consecutive(const T* from) {
    const auto loaded = LoadU(hn::Rebind<T, Words>(), from);
    if constexpr (sizeof(T) == 1)
        return BitCast(Words(), PromoteTo(Ints(), loaded));
    else
        return loaded;
}

/// Calls `action` with a count, as a constant if it is one of the usual small ones, so that short loops unroll.
template <class Action>
HWY_INLINE void with_count(std::int64_t count, const Action& action) {
    switch (count) {
        case 1: return action(std::integral_constant<std::int64_t, 1>());
        case 2: return action(std::integral_constant<std::int64_t, 2>());
        case 4: return action(std::integral_constant<std::int64_t, 4>());
        default: return action(count);
    }
}

/// A bit for each lane of a mask, the first lane's lowest.
template <class Tag>
HWY_INLINE Word bits_of(Tag tag, hn::Mask<Tag> mask) {
    std::uint8_t bytes[8] = {};
    StoreMaskBits(tag, mask, bytes);
    return width > 8 ? bytes[0] | bytes[1] << 8 : bytes[0];
}

/// Scalar loads are as quick as a gather instruction on some hosts, and much quicker on others.
template <class T>
HWY_INLINE void load_scattered(Word* lanes, const T* from, const Word* elements, std::int64_t count) {
#pragma GCC unroll 16
    for (std::int64_t at = 0; at < count; ++at) lanes[at] = static_cast<Word>(from[meaning::i(elements[at])]);
}

}  // namespace
}  // namespace spansim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
