#include "isa/execute/lanes/simd.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string>
#include <utility>

#define HWY_DISABLED_TARGETS HWY_SSSE3
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/execute/lanes/simd.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each target.

#include <hwy/highway.h>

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
// A block of 6 rows of sums, one row of b and two temporaries must fit in the registers: 32 on AVX-512, else 16.
constexpr int block_rows = 6;
constexpr int panel_vectors = width == 16 ? 4 : 2;

/// The compiler vectorises the opcode's scalar meaning, so that it is written once.
template <std::size_t Code>
void compute(Word* result, const Word* a, const Word* b, const Word* c, std::int64_t lanes) {
    constexpr auto meaning = meaning::table[Code].compute;
    if constexpr (meaning::table[Code].op != Op::load && meaning::table[Code].op != Op::store) {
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
    for (std::int64_t at = 0; at < count; at += width) Store(Set(Words(), value), Words(), lanes + at);
}

void count_words(Word* lanes, Word first, Word step, std::int64_t count) {
    WordVector next = Add(Set(Words(), first), Mul(Iota(Words(), 0), Set(Words(), step)));
    for (std::int64_t at = 0; at < count; at += width) {
        StoreU(next, Words(), lanes + at);
        next = Add(next, Set(Words(), static_cast<Word>(step * width)));
    }
}

void count_rows(std::int64_t* rows, std::int64_t first, std::int64_t step, std::int64_t count) {
    constexpr std::int64_t together = 8;
    std::int64_t next[together];
    for (std::int64_t at = 0; at < together; ++at) next[at] = first + at * step;
    for (std::int64_t done = 0; done < count; done += together)
        for (std::int64_t at = 0; at < together; ++at) rows[done + at] = next[at] + done * step;
}

/// A warp reads an array in bursts, which hardware prefetchers follow poorly. So each access asks for the bytes
/// this far on, which a later warp is likely to want.
constexpr std::int64_t prefetch_bytes = 8192;

/// Calls `move` with the offset of each row in the register, and its first element in the array.
template <class T, class Move>
HWY_INLINE void for_each_row(T* array, const WarpAccess access, const Move& move) {
    std::int64_t lane = 0;
    for (const std::int64_t row : access.rows) {
        move(lane, array + (access.start + row));
        lane += access.pitch;
    }
}

template <class T>
HWY_INLINE WordVector load_consecutive(const T* from) {
    prefetch(from, prefetch_bytes);
    const auto loaded = LoadU(hn::Rebind<T, Words>(), from);
    if constexpr (sizeof(T) == 1)
        return BitCast(Words(), PromoteTo(Ints(), loaded));
    else
        return loaded;
}

/// Scalar loads are as quick as a gather instruction on some hosts, and much quicker on others.
template <class T>
HWY_INLINE void load_scattered(Word* lanes, const T* from, const Word* elements, std::int64_t count) {
#pragma GCC unroll 16
    for (std::int64_t at = 0; at < count; ++at) lanes[at] = static_cast<Word>(from[meaning::i(elements[at])]);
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
        return for_each_row(array, access, [=](std::int64_t lane, const T* from) HWY_ATTR {
            for (std::int64_t at = 0; at < columns; at += width)
                Store(load_consecutive(from + at), Words(), lanes + lane + at);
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

template <int Rows, int Vectors>
HWY_INLINE void multiply_block(const Panel& panel, std::size_t first_row) {
    float* corner = panel.sums + first_row * panel.pitch;
    FloatVector sums[Rows][Vectors];
    const float* a[Rows];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
        a[r] = panel.a + panel.a_rows[first_row + r];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) sums[r][v] = Load(Floats(), corner + r * panel.pitch + v * width);
    }
    // Successive blocks of rows each prefetch one vector's columns of the next panel, and a for the next block.
    const std::int64_t next_b = (panel.next_b + first_row / Rows % Vectors * width) * sizeof(float);
    if (panel.prefetches_a)
        for (std::size_t row = first_row + Rows; row < std::min(first_row + 2 * Rows, panel.a_rows.size()); ++row)
            for (std::size_t k = 0; k < panel.a_steps.size(); k += lane_multiple)
                prefetch(panel.a + (panel.a_rows[row] + panel.a_steps[k]), 0);
    for (std::size_t k = 0; k < panel.a_steps.size(); ++k) {
        prefetch(panel.b + panel.b_steps[k], next_b);
        FloatVector b[Vectors];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) b[v] = LoadU(Floats(), panel.b + panel.b_steps[k] + v * width);
#pragma GCC unroll 8
        for (int r = 0; r < Rows; ++r) {
            const FloatVector factor = Set(Floats(), a[r][panel.a_steps[k]]);
#pragma GCC unroll 8
            for (int v = 0; v < Vectors; ++v) sums[r][v] = Add(sums[r][v], Mul(factor, b[v]));
        }
    }
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r)
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) Store(sums[r][v], Floats(), corner + r * panel.pitch + v * width);
}

template <int Vectors = panel_vectors>
void multiply_dense(const Panel& panel) {
    if constexpr (Vectors > 1)
        if (panel.columns <= (Vectors - 1) * width) return multiply_dense<Vectors - 1>(panel);
    std::size_t row = 0;
    for (; row + block_rows <= panel.a_rows.size(); row += block_rows)
        multiply_block<block_rows, Vectors>(panel, row);
    for (; row + 2 <= panel.a_rows.size(); row += 2) multiply_block<2, Vectors>(panel, row);
    if (row < panel.a_rows.size()) multiply_block<1, Vectors>(panel, row);
}

template <int Vectors = panel_vectors>
void multiply_sparse(const Panel& panel, const SparseRows& rows) {
    if constexpr (Vectors > 1)
        if (panel.columns <= (Vectors - 1) * width) return multiply_sparse<Vectors - 1>(panel, rows);
    for (std::size_t row = 0; row < panel.a_rows.size(); ++row) {
        const std::int32_t count = rows.counts[row];
        if (count == 0) continue;
        const float* values = rows.values.data() + row * rows.pitch;
        const std::int32_t* b_steps = rows.b_steps.data() + row * rows.pitch;
        float* place = panel.sums + row * panel.pitch;
        FloatVector sums[Vectors];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) sums[v] = Load(Floats(), place + v * width);
        for (std::int32_t k = 0; k < count; ++k) {
            const FloatVector factor = Set(Floats(), values[k]);
            const float* b = panel.b + b_steps[k];
#pragma GCC unroll 8
            for (int v = 0; v < Vectors; ++v) sums[v] = Add(sums[v], Mul(factor, LoadU(Floats(), b + v * width)));
        }
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) Store(sums[v], Floats(), place + v * width);
    }
}

/// Enough independent sums to hide the latency of an addition.
template <int Vectors = 6>
void multiply_strips(std::span<const Strip> strips, std::span<const float> values, const std::int32_t* steps) {
    for (; strips.size() >= Vectors; strips = strips.subspan(Vectors)) {
        FloatVector sums[Vectors];
        const float* b[Vectors];
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) {
            sums[v] = Load(Floats(), strips[v].sums);
            b[v] = strips[v].b;
        }
        for (std::size_t k = 0; k < values.size(); ++k) {
            const FloatVector factor = Set(Floats(), values[k]);
#pragma GCC unroll 8
            for (int v = 0; v < Vectors; ++v) sums[v] = Add(sums[v], Mul(factor, LoadU(Floats(), b[v] + steps[k])));
        }
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v) Store(sums[v], Floats(), strips[v].sums);
    }
    if constexpr (Vectors > 1)
        if (!strips.empty()) multiply_strips<Vectors - 1>(strips, values, steps);
}

HWY_INLINE float* row_of(const NestOperand& operand, std::size_t row) {
    return operand.data + (operand.place.start + operand.place.rows[row]);
}

template <int Vectors>
HWY_INLINE void multiply_vectors(float* place, const float* a, std::span<const std::int32_t> a_steps,
                                 const float* b, const std::int32_t* b_steps) {
    FloatVector sums[Vectors];
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) sums[v] = Load(Floats(), place + v * width);
    for (std::size_t k = 0; k < a_steps.size(); ++k)
#pragma GCC unroll 8
        for (int v = 0; v < Vectors; ++v)
            sums[v] = Add(sums[v], Mul(LoadU(Floats(), a + a_steps[k] + v * width),
                                       LoadU(Floats(), b + b_steps[k] + v * width)));
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) Store(sums[v], Floats(), place + v * width);
}

void multiply_elementwise(float* sums, const NestOperand& a, const NestOperand& b) {
    for (std::size_t row = 0; row < a.place.rows.size(); ++row, sums += a.place.pitch) {
        const float *left = row_of(a, row), *right = row_of(b, row);
        std::int64_t at = 0;
        for (; at + 3 * width < a.place.columns; at += 4 * width)
            multiply_vectors<4>(sums + at, left + at, a.steps, right + at, b.steps.data());
        for (; at < a.place.columns; at += width)
            multiply_vectors<1>(sums + at, left + at, a.steps, right + at, b.steps.data());
    }
}

/// `Vectors` is the row's length, or 0 for any length.
template <int Vectors>
void update_row(const RowUpdate& shared) {
    const RowUpdate row = shared;  // The compiler knows that no store changes a copy.
    const std::int64_t columns = Vectors > 0 ? Vectors * width : row.columns;
    for (std::size_t k = 0; k < row.target_steps.size(); ++k) {
        const float factor = row.a[row.a_steps[k]];
        float* target = row.target + row.target_steps[k];
        const float* b = row.b + row.b_steps[k];
        for (std::size_t j = 0; j < row.inner_target_steps.size(); ++j) {
            float* to = target + row.inner_target_steps[j];
            const float* from = b + row.inner_b_steps[j];
            std::int64_t at = 0;
#pragma GCC unroll 4
            for (; at + width <= columns; at += width)
                StoreU(Add(LoadU(Floats(), to + at), Mul(Set(Floats(), factor), LoadU(Floats(), from + at))),
                       Floats(), to + at);
            for (; at < columns; ++at) to[at] += factor * from[at];
        }
    }
}

void update(const RowUpdate& row) {
    const std::int64_t vectors = row.columns % width == 0 ? row.columns / width : 0;
    (vectors == 1   ? update_row<1>
     : vectors == 2 ? update_row<2>
     : vectors == 4 ? update_row<4>
                    : update_row<0>)(row);
}

bool all_finite(const float* floats, std::span<const std::int32_t> steps, std::int64_t columns) {
    const WordVector exponent = Set(Words(), 0x7f800000);
    WordVector largest = Zero(Words());
    for (const std::int32_t step : steps)
        for (std::int64_t at = 0; at < columns; at += width)
            largest =
                Max(largest, And(load_consecutive(reinterpret_cast<const Word*>(floats) + step + at), exponent));
    return AllTrue(Words(), Lt(largest, exponent));
}

template <class T>
bool consecutive(std::span<const T> numbers) {
    return std::ranges::adjacent_find(numbers, [](T a, T b) { return b != a + 1; }) == numbers.end();
}

/// Reads a(r, k) along whichever of r and k is contiguous.
void drop_zeros(const Panel& panel, SparseRows& rows) {
    const auto row_count = std::ssize(panel.a_rows), depth = std::ssize(panel.a_steps);
    rows.pitch = depth + lane_multiple;
    rows.values.resize(std::max<std::size_t>(rows.values.size(), row_count * rows.pitch));
    rows.b_steps.resize(rows.values.size());
    rows.counts.assign(row_count, 0);
    const auto keep = [&](std::int64_t row, std::int64_t k) {
        const float value = panel.a[panel.a_rows[row] + panel.a_steps[k]];
        const std::int64_t at = row * rows.pitch + rows.counts[row];
        rows.values[at] = value;
        rows.b_steps[at] = panel.b_steps[k];
        rows.counts[row] += value != 0 ? 1 : 0;
    };

    const bool along_k = consecutive(panel.a_steps);
    std::int64_t row = 0;
    if (!along_k && consecutive(panel.a_rows)) {
        row = row_count / width * width;
        for (std::int64_t k = 0; k < depth; ++k) {
            const float* values = panel.a + (panel.a_rows[0] + panel.a_steps[k]);
            for (std::int64_t first = 0; first < row; first += width) {
                prefetch(values + first, prefetch_bytes);
                std::uint8_t bytes[8] = {};
                StoreMaskBits(Floats(), Not(Eq(LoadU(Floats(), values + first), Zero(Floats()))), bytes);
                for (unsigned bits = bytes[0] | bytes[1] << 8; bits != 0; bits &= bits - 1)
                    keep(first + std::countr_zero(bits), k);
            }
        }
    }
    for (; row < row_count; ++row) {
        std::int64_t k = 0, at = row * rows.pitch;
        for (; along_k && k + width <= depth; k += width) {
            const FloatVector values = LoadU(Floats(), panel.a + (panel.a_rows[row] + panel.a_steps[k]));
            const auto kept = Not(Eq(values, Zero(Floats())));
            StoreU(Compress(values, kept), Floats(), &rows.values[at]);
            StoreU(Compress(LoadU(Ints(), panel.b_steps + k), RebindMask(Ints(), kept)), Ints(), &rows.b_steps[at]);
            at += static_cast<std::int64_t>(CountTrue(Floats(), kept));
        }
        rows.counts[row] = static_cast<std::int32_t>(at - row * rows.pitch);
        for (; k < depth; ++k) keep(row, k);
    }
}

bool any_matches(const Word* words, std::int64_t count, Word mask, Word pattern) {
    std::int64_t at = 0;
    for (; at + width <= count; at += width)
        if (!AllFalse(Words(), Eq(And(LoadU(Words(), words + at), Set(Words(), mask)), Set(Words(), pattern))))
            return true;
    for (; at < count; ++at)
        if ((words[at] & mask) == pattern) return true;
    return false;
}

template <std::size_t... Codes>
constexpr Simd table_for(std::string_view name, std::index_sequence<Codes...>) {
    return {name,
            width,
            panel_vectors * width,
            {compute<Codes>...},
            {load<Word>, store<Word>, gather<Word>, scatter<Word>},
            {load<std::uint8_t>, store<std::uint8_t>, gather<std::uint8_t>, scatter<std::uint8_t>},
            {load<std::int8_t>, store<std::uint8_t>, gather<std::int8_t>, scatter<std::uint8_t>},
            fill,
            count_words,
            count_rows,
            all_below,
            any_matches,
            multiply_dense<>,
            drop_zeros,
            multiply_sparse<>,
            multiply_strips<>,
            multiply_elementwise,
            update,
            all_finite,
            narrow,
            active_below,
            combine,
            expand,
            add_segments};
}

}  // namespace

constexpr Simd table = table_for(HWY_TARGET == HWY_AVX3   ? "avx512"
                                 : HWY_TARGET == HWY_AVX2 ? "avx2"
                                 : HWY_TARGET == HWY_SSE4 ? "sse4"
                                                          : "baseline",
                                 std::make_index_sequence<meaning::table.size()>{});

}  // namespace spansim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace spansim {

// Highway's own dispatch lives in its shared library, whose start-up calibrates a timer for 5 ms on every run.
std::vector<const Simd*> simd_targets() {
    std::vector<const Simd*> targets;
    const auto add = [&](const Simd* target, bool supported) {
        if (target != nullptr && supported && std::ranges::count(targets, target) == 0) targets.push_back(target);
    };
#if HWY_ARCH_X86
    const bool sse4 =
        __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("aes") && __builtin_cpu_supports("pclmul");
    const bool avx2 =
        sse4 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                        __builtin_cpu_supports("avx512bw");
    add(HWY_CHOOSE_AVX3(table), avx512);
    add(HWY_CHOOSE_AVX2(table), avx2);
    add(HWY_CHOOSE_SSE4(table), sse4);
#endif
    add(&HWY_STATIC_DISPATCH(table), true);
    return targets;
}

const Simd*& chosen_simd() {
    static const Simd* chosen = [] {
        const char* wanted = std::getenv("SPANSIM_SIMD");
        std::string names;
        for (const Simd* target : simd_targets()) {
            if (wanted == nullptr || target->name == wanted) return target;
            names += " " + std::string(target->name);
        }
        throw InputError("SPANSIM_SIMD: found '" + std::string(wanted) +
                         "', expected one that this host has:" + names);
    }();
    return chosen;
}

}  // namespace spansim
#endif
