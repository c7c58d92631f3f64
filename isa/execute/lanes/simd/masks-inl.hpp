// The loops for warps in which only some lanes are active. Simd, in simd.hpp, gives the contracts.

#if defined(SPANSIM_MASKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPANSIM_MASKS_INL
#undef SPANSIM_MASKS_INL
#else
#define SPANSIM_MASKS_INL
#endif

#include <numeric>

#include "isa/execute/lanes/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace spansim::HWY_NAMESPACE {
namespace {

HWY_INLINE auto nonzero(const Word* lanes) { return Not(Eq(Load(Words(), lanes), Zero(Words()))); }

template <class T>
void gather(Word* lanes, const void* memory, std::int64_t size, const Word* elements, const Word* mask,
            LaneSpan span) {
    const auto* array = static_cast<const T*>(memory);
    for (std::int64_t at = span.first; at < span.end; at += width) {
        const auto active = nonzero(mask + at);
        if (AllFalse(Words(), active)) continue;
        const Word first = elements[at];
        const WordVector wanted = Load(Words(), elements + at), beyond_first = Sub(wanted, Set(Words(), first));
        if (first < size && AllFalse(Words(), AndNot(Eq(beyond_first, Iota(Words(), 0)), active))) {
            prefetch(array + first, prefetch_bytes);
            Store(load_consecutive(array + first), Words(), lanes + at);
        } else if (first < size && AllFalse(Words(), AndNot(Eq(beyond_first, Zero(Words())), active))) {
            Store(Set(Words(), static_cast<Word>(array[first])), Words(), lanes + at);
        } else {
            HWY_ALIGN Word safe[width];
            Store(IfThenElseZero(active, wanted), Words(), safe);
            load_scattered(lanes + at, array, AllTrue(Words(), active) ? elements + at : safe, width);
        }
    }
}

template <class T>
void scatter(const Word* lanes, void* memory, const Word* elements, const Word* mask, LaneSpan span) {
    auto* array = static_cast<T*>(memory);
    T discarded = 0;  // Inactive lanes store here, which spares a branch on each lane.
    for (std::int64_t at = span.first; at < span.end; at += width) {
        const auto active = nonzero(mask + at);
        if (AllFalse(Words(), active)) continue;
        if constexpr (sizeof(T) > 1) {
            const WordVector consecutive = Add(Set(Words(), elements[at]), Iota(Words(), 0));
            if (AllTrue(Words(), And(active, Eq(Load(Words(), elements + at), consecutive)))) {
                StoreU(Load(Words(), lanes + at), Words(), array + elements[at]);
                continue;
            }
        }
        T* const bases[] = {&discarded, array};
        for (std::int64_t lane = at; lane < at + width; ++lane)
            bases[mask[lane]][elements[lane] * mask[lane]] = static_cast<T>(lanes[lane]);
    }
}

LaneSpan narrow(Word* narrowed, const Word* mask, const Word* test, bool wanted, Word* outcomes, LaneSpan span) {
    LaneSpan found{span.end, 0};
    for (std::int64_t at = span.first; at < span.end; at += width) {
        const WordVector active = Load(Words(), mask + at), holds = IfThenElseZero(nonzero(test + at), active);
        if (outcomes != nullptr) {
            const WordVector earlier = Load(Words(), outcomes + at);
            Store(Add(Add(earlier, holds), IfThenElseZero(nonzero(mask + at), earlier)), Words(), outcomes + at);
        }
        const WordVector kept = wanted ? holds : Xor(holds, active);
        Store(kept, Words(), narrowed + at);
        const bool any = !AllTrue(Words(), Eq(kept, Zero(Words())));
        found = {std::min(found.first, any ? at : span.end), any ? at + width : found.end};
    }
    return {found.first & -lane_multiple, (found.end + lane_multiple - 1) & -lane_multiple};
}

bool active_below(const Word* lanes, Word limit, const Word* mask, LaneSpan span) {
    auto largest = Zero(Words());
    for (std::int64_t at = span.first; at < span.end; at += width)
        largest = Max(largest, IfThenElseZero(nonzero(mask + at), Load(Words(), lanes + at)));
    return AllTrue(Words(), Lt(largest, Set(Words(), limit)));
}

void combine(Word* result, Word constant, std::span<const LaneTerm> terms, LaneSpan span) {
    for (std::int64_t at = span.first; at < span.end; at += width) {
        WordVector sum = Set(Words(), constant);
        for (const LaneTerm& term : terms)
            sum = Add(sum, Mul(Load(Words(), term.lanes + at), Set(Words(), term.coefficient)));
        Store(sum, Words(), result + at);
    }
}

void expand(Word* indices, Word* owners, std::span<const LaneSegment> segments) {
    std::int64_t start = 0;
    for (const auto [lane, first, count] : segments) {
        for (std::int64_t at = 0; at < count; at += width) {
            StoreU(Add(Iota(Words(), 0), Set(Words(), first + static_cast<Word>(at))), Words(),
                   indices + start + at);
            if (owners != nullptr) StoreU(Set(Words(), lane), Words(), owners + start + at);
        }
        start += count;
    }
}

#if HWY_TARGET != HWY_SCALAR
/// In each block of 4 lanes, the 4 floats from one of the starts: the first, the fifth, the ninth, and so on.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const float* floats, const std::int32_t* starts) {
    if constexpr (hn::MaxLanes(Tag()) == 4) {
        return LoadU(tag, floats + *starts);
    } else {
        const hn::Half<Tag> half;
        return Combine(tag, load_blocks(half, floats, starts + hn::MaxLanes(half)),
                       load_blocks(half, floats, starts));
    }
}

/// Gives each lane a segment, and adds its next 4 values at a time for as long as many lanes have some left.
/// Returns how many values of each segment it has dealt with.
HWY_INLINE std::int32_t add_side_by_side(float* sums, const float* values, const std::int32_t* starts,
                                         const std::int32_t* counts) {
    const Floats floats;
    FloatVector sum = Load(floats, sums);
    auto left = Load(Ints(), counts);
    std::int32_t done = 0;
    for (; CountTrue(Ints(), Gt(left, Zero(Ints()))) > 1; done += 4, left = Sub(left, Set(Ints(), 4))) {
        const auto load = [&](int lane) HWY_ATTR { return load_blocks(floats, values + done, starts + lane); };
        const FloatVector low02 = InterleaveLower(floats, load(0), load(2)),
                          low13 = InterleaveLower(floats, load(1), load(3)),
                          high02 = InterleaveUpper(floats, load(0), load(2)),
                          high13 = InterleaveUpper(floats, load(1), load(3));
        // Adding -0 changes no sum.
        const auto add = [&](int at, FloatVector next) HWY_ATTR {
            sum = Add(sum, IfThenElse(RebindMask(floats, Gt(left, Set(Ints(), at))), next, Set(floats, -0.0F)));
        };
        add(0, InterleaveLower(floats, low02, low13));
        add(1, InterleaveUpper(floats, low02, low13));
        add(2, InterleaveLower(floats, high02, high13));
        add(3, InterleaveUpper(floats, high02, high13));
    }
    Store(sum, floats, sums);
    return done;
}
#else
HWY_INLINE std::int32_t add_side_by_side(float*, const float*, const std::int32_t*, const std::int32_t*) {
    return 0;
}
#endif

/// The additions of several segments overlap, and their lengths cause few branches.
void add_segments(float* sums, const float* values, std::span<const LaneSegment> segments) {
    for (std::int32_t start = 0; !segments.empty();) {
        const auto group = segments.first(std::min<std::size_t>(width, segments.size()));
        segments = segments.subspan(group.size());
        HWY_ALIGN std::int32_t starts[width] = {}, counts[width] = {};
        HWY_ALIGN float partial[width] = {};
        for (std::size_t at = 0; at < group.size(); ++at) {
            partial[at] = sums[group[at].lane];
            starts[at] = start;
            start += counts[at] = static_cast<std::int32_t>(group[at].count);
        }
        const std::int32_t done = add_side_by_side(partial, values, starts, counts);
        // At most one segment is left unfinished.
        if (const Word bits = bits_of(Ints(), Gt(Load(Ints(), counts), Set(Ints(), done))); bits != 0) {
            const int at = std::countr_zero(bits);
            partial[at] =
                std::accumulate(values + starts[at] + done, values + starts[at] + counts[at], partial[at]);
        }
        for (std::size_t at = 0; at < group.size(); ++at) sums[group[at].lane] = partial[at];
    }
}

}  // namespace
}  // namespace spansim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
