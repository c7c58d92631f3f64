// Computing, loading and storing all the lanes of a warp. Simd, in simd.hpp, gives the contracts.

#if defined(SPANSIM_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SPANSIM_LANES_INL
#undef SPANSIM_LANES_INL
#else
#define SPANSIM_LANES_INL
#endif

#include "isa/execute/lanes/simd/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace spansim::HWY_NAMESPACE {
namespace {

/// The compiler vectorises the opcode's scalar meaning, so that it is written once.
template <std::size_t Code>
void compute(Word* result, const Word* a, const Word* b, const Word* c, std::int64_t lanes) {
    constexpr auto meaning = meaning::table[Code].compute;
    constexpr Opcode opcode = meaning::table[Code].opcode;
    if constexpr (opcode == Opcode::fmove || opcode == Opcode::imove || opcode == Opcode::from_bits) {
        // Compilers would copy a chunk in pieces narrower than the load that follows, which stalls that load.
        for (std::int64_t at = 0; at < lanes; at += width) Store(LoadU(Words(), a + at), Words(), result + at);
    } else if constexpr (meaning::table[Code].op != Op::load && meaning::table[Code].op != Op::store) {
        for (std::int64_t at = 0; at < lanes; at += lane_multiple) {
            HWY_ALIGN Word chunk[lane_multiple];
            for (int lane = 0; lane < lane_multiple; ++lane)
                chunk[lane] = meaning(a[at + lane], b[at + lane], c[at + lane]);
            for (int lane = 0; lane < lane_multiple; lane += width)
                Store(Load(Words(), chunk + lane), Words(), result + at + lane);
        }
    }
}

void fill(Word* lanes, Word value, std::int64_t count) {
    for (std::int64_t first = 0; first < count; first += lane_multiple)
#pragma GCC unroll 4
        for (std::int64_t at = 0; at < lane_multiple; at += width)
            Store(Set(Words(), value), Words(), lanes + first + at);
}

void count_words(Word* lanes, Word first, Word stride, std::int64_t count) {
    WordVector next = Add(Set(Words(), first), Mul(Iota(Words(), 0), Set(Words(), stride)));
    for (std::int64_t at = 0; at < count; at += width) {
        StoreU(next, Words(), lanes + at);
        next = Add(next, Set(Words(), static_cast<Word>(stride * width)));
    }
}

void count_rows(std::int64_t* rows, std::int64_t first, std::int64_t stride, std::int64_t count) {
    constexpr std::int64_t together = 8;
    std::int64_t next[together];
    for (std::int64_t at = 0; at < together; ++at) next[at] = first + at * stride;
    for (std::int64_t done = 0; done < count; done += together)
        for (std::int64_t at = 0; at < together; ++at) rows[done + at] = next[at] + done * stride;
}

/// Calls `move` with the offset of each row in the register, and its first element in the array.
template <class T, class Move>
HWY_INLINE void for_each_row(T* array, const WarpAccess access, const Move& move) {
    std::int64_t lane = 0;
    for (const std::int64_t row : access.rows) {
        move(lane, array + (access.start + row));
        lane += access.pitch;
    }
}

/// Calls `move` with the first lane of each vector in `chunks` x `lane_multiple` lanes, and prefetches beyond them.
template <class T, class Count, class Move>
HWY_INLINE void for_each_vector(const T* elements, Count chunks, const Move& move) {
    const std::int64_t end = chunks * lane_multiple;
#pragma GCC unroll 4
    for (std::int64_t first = 0; first < end; first += lane_multiple) {
        prefetch(elements + first, prefetch_bytes);
#pragma GCC unroll 4
        for (std::int64_t at = 0; at < lane_multiple; at += width) move(first + at);
    }
}

template <class T>
void load(Word* lanes, const void* elements, const WarpAccess& access) {
    const auto* array = static_cast<const T*>(elements);
    const std::int64_t columns = access.columns, stride = access.stride;
    const Word* offsets = access.offsets;
    if (offsets == nullptr && stride == 0)
        return for_each_row(array, access, [=](std::int64_t lane, const T* from) HWY_ATTR {
            fill(lanes + lane, static_cast<Word>(*from), columns);
        });
    if (offsets == nullptr && stride == 1)
        return with_count(divide_up(columns, lane_multiple), [&](auto chunks) HWY_ATTR {
            for_each_row(array, access, [=](std::int64_t lane, const T* from) HWY_ATTR {
                for_each_vector(from, chunks, [=](std::int64_t at) HWY_ATTR {
                    Store(load_consecutive(from + at), Words(), lanes + lane + at);
                });
            });
        });
    if (offsets != nullptr)
        return for_each_row(array, access, [=](std::int64_t lane, const T* from) HWY_ATTR {
            if (stride == 0) return load_scattered(lanes + lane, from, offsets + lane, columns);
            for (std::int64_t at = 0; at < columns; ++at)
                lanes[lane + at] = static_cast<Word>(from[at * stride + meaning::i(offsets[lane + at])]);
        });
    const T* previous = nullptr;
    for_each_row(array, access, [=, &previous, pitch = access.pitch](std::int64_t lane, const T* from) HWY_ATTR {
        Word* to = lanes + lane;
        // Rows often share a strided operand, such as a weight, and a copy is far cheaper than gathering it again.
        if (std::exchange(previous, from) == from) {
            for (std::int64_t at = 0; at < columns; at += width)
                Store(Load(Words(), to - pitch + at), Words(), to + at);
            return;
        }
#pragma GCC unroll 8
        for (std::int64_t at = 0; at < columns; ++at) to[at] = static_cast<Word>(from[at * stride]);
    });
}

template <class T>
void store(const Word* lanes, void* elements, const WarpAccess& access) {
    auto* array = static_cast<T*>(elements);
    const std::int64_t columns = access.columns, stride = access.stride;
    const Word* offsets = access.offsets;
    if constexpr (sizeof(T) > 1)
        if (stride == 1 && offsets == nullptr && columns % lane_multiple == 0)
            return with_count(columns / lane_multiple, [&](auto chunks) HWY_ATTR {
                for_each_row(array, access, [=](std::int64_t lane, T* to) HWY_ATTR {
                    for_each_vector(to, chunks, [=](std::int64_t at) HWY_ATTR {
                        StoreU(Load(Words(), lanes + lane + at), Words(), to + at);
                    });
                });
            });
    if (stride == 1 && offsets == nullptr)
        return for_each_row(array, access, [=](std::int64_t lane, T* to) HWY_ATTR {
            std::int64_t at = 0;
            if constexpr (sizeof(T) == 1) {
                const hn::Rebind<T, Words> bytes;
                for (; at + width <= columns; at += width)
                    StoreU(
                        DemoteTo(bytes, BitCast(Ints(), And(Load(Words(), lanes + lane + at), Set(Words(), 255)))),
                        bytes, to + at);
                for (; at < columns; ++at) to[at] = static_cast<T>(lanes[lane + at]);
            } else {
                for (; at + width <= columns; at += width) {
                    prefetch(to + at, prefetch_bytes);
                    StoreU(Load(Words(), lanes + lane + at), Words(), to + at);
                }
                if (at < columns) SafeCopyN(columns - at, Words(), lanes + lane + at, to + at);
            }
        });
    for_each_row(array, access, [=](std::int64_t lane, T* to) HWY_ATTR {
        for (std::int64_t at = 0; at < columns; ++at)
            to[at * stride + (offsets != nullptr ? meaning::i(offsets[lane + at]) : 0)] =
                static_cast<T>(lanes[lane + at]);
    });
}

bool all_below(const Word* lanes, std::int64_t rows, std::int64_t columns, std::int64_t pitch, Word limit) {
    const std::int64_t whole = columns / width * width;
    const auto tail = FirstN(Words(), columns - whole);
    auto largest = Zero(Words());
    for (const Word* end = lanes + rows * pitch; lanes != end; lanes += pitch) {
        for (std::int64_t at = 0; at < whole; at += width) largest = Max(largest, Load(Words(), lanes + at));
        if (whole < columns) largest = Max(largest, IfThenElseZero(tail, Load(Words(), lanes + whole)));
    }
    return AllTrue(Words(), Lt(largest, Set(Words(), limit)));
}

}  // namespace
}  // namespace spansim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
