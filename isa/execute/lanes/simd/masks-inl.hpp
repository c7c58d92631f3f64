// The loops for warps in which only some lanes are active. Simd, in simd.hpp, gives the contracts.

#if defined(SPANSIM_MASKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPANSIM_MASKS_INL
#undef SPANSIM_MASKS_INL
#else
#define SPANSIM_MASKS_INL
#endif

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

/// A lane of a vector takes a segment, so that the additions of several overlap and their lengths cause few
/// branches.
void add_segments(float* sums, const float* values, std::span<const LaneSegment> segments) {
    for (std::int32_t start = 0; !segments.empty();) {
        const auto group = segments.first(std::min<std::size_t>(width, segments.size()));
        segments = segments.subspan(group.size());
        HWY_ALIGN std::int32_t starts[width] = {}, ends[width] = {};
        HWY_ALIGN float partial[width] = {};
        for (std::size_t at = 0; at < group.size(); ++at) {
            partial[at] = sums[group[at].lane];
            starts[at] = start;
            ends[at] = start += static_cast<std::int32_t>(group[at].count);
        }
        FloatVector sum = Load(Floats(), partial);
        auto next = Load(Ints(), starts);
        const auto end = Load(Ints(), ends);
        // Once few segments are left, they are quicker to finish one at a time.
        for (auto active = Lt(next, end); CountTrue(Ints(), active) > std::max<std::size_t>(1, width / 4);
             active = Lt(next, end)) {
            sum = IfThenElse(RebindMask(Floats(), active), Add(sum, GatherIndex(Floats(), values, next)), sum);
            next = Min(Add(next, Set(Ints(), 1)), end);
        }
        Store(sum, Floats(), partial);
        Store(next, Ints(), starts);
        for (std::size_t at = 0; at < group.size(); ++at) sums[group[at].lane] = partial[at];
        std::uint8_t bytes[8] = {};
        StoreMaskBits(Ints(), Lt(next, end), bytes);
        for (unsigned bits = bytes[0] | bytes[1] << 8; bits != 0; bits &= bits - 1) {
            const int at = std::countr_zero(bits);
            sums[group[at].lane] = std::accumulate(values + starts[at], values + ends[at], partial[at]);
        }
    }
}

}  // namespace
}  // namespace spansim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
