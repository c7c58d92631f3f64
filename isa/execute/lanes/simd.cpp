#include "isa/execute/lanes/simd.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

// Only x86 has several targets to choose from at run time. Elsewhere the compiler's baseline is used, unless its
// vectors have no fixed length, which the tables below need.
#ifdef __x86_64__
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | (HWY_AVX3 - 1))  // Lower bits are the targets newer than AVX3.
#else
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif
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

/// Calls `move` with the offset of each row in the register, and its first element in the array.
template <class T, class Move>
HWY_INLINE void for_each_row(T* array, const TileAccess access, const Move& move) {
    std::int64_t lane = 0;
    for (const std::int64_t row : access.rows) {
        move(lane, array + (access.start + row));
        lane += access.pitch;
    }
}

template <class T>
void load(Word* lanes, const T* array, const TileAccess& access) {
    const std::int64_t columns = access.columns, stride = access.stride;
    if (const Word* offsets = access.offsets) {
        for_each_row(array, access, [=](std::int64_t lane, const T* from) HWY_ATTR {
#pragma GCC unroll 8
            for (std::int64_t at = lane; at < lane + columns; ++at)
                lanes[at] = from[(at - lane) * stride + meaning::i(offsets[at])];
        });
    } else if (stride == 0) {
        for_each_row(array, access,
                     [=](std::int64_t lane, const T* from) HWY_ATTR { fill(lanes + lane, *from, columns); });
    } else if (stride == 1) {
        for_each_row(array, access, [=](std::int64_t lane, const T* from) HWY_ATTR {
            for (std::int64_t at = 0; at < columns; at += width) {
                const auto loaded = LoadU(hn::Rebind<T, Words>(), from + at);
                if constexpr (sizeof(T) == 1)
                    Store(BitCast(Words(), PromoteTo(Ints(), loaded)), Words(), lanes + lane + at);
                else
                    Store(loaded, Words(), lanes + lane + at);
            }
        });
    } else {
        // Rows often share a strided operand, such as a weight, and a copy is far cheaper than gathering it again.
        const T* previous = nullptr;
        for_each_row(array, access,
                     [=, &previous, pitch = access.pitch](std::int64_t lane, const T* from) HWY_ATTR {
                         Word* to = lanes + lane;
                         if (std::exchange(previous, from) == from) {
                             for (std::int64_t at = 0; at < columns; at += width)
                                 Store(Load(Words(), to - pitch + at), Words(), to + at);
                             return;
                         }
#pragma GCC unroll 4
                         for (std::int64_t at = 0; at < columns; ++at) to[at] = from[at * stride];
                     });
    }
}

template <class T>
void store(const Word* lanes, T* array, const TileAccess& access) {
    const std::int64_t columns = access.columns, stride = access.stride;
    const Word* offsets = access.offsets;
    if constexpr (sizeof(T) == sizeof(Word)) {
        if (stride == 1 && offsets == nullptr)
            return for_each_row(array, access, [=](std::int64_t lane, T* to) HWY_ATTR {
                std::int64_t at = 0;
                for (; at + width <= columns; at += width)
                    StoreU(Load(Words(), lanes + lane + at), Words(), to + at);
                if (at < columns) SafeCopyN(columns - at, Words(), lanes + lane + at, to + at);
            });
    }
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
    for (std::size_t k = 0; k < panel.a_steps.size(); ++k) {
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
            panel_vectors * width,
            {compute<Codes>...},
            fill,
            load<Word>,
            load<std::uint8_t>,
            load<std::int8_t>,
            store<Word>,
            store<std::uint8_t>,
            all_below,
            multiply_dense<>,
            drop_zeros,
            multiply_sparse<>,
            any_matches};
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
