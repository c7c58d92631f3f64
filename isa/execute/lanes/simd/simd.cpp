// Builds the table of inner loops for each instruction set, and chooses among them.

#include "isa/execute/lanes/simd/simd.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

// Only the targets that simd_targets() can choose are compiled. Highway gives better targets lower bits, and the
// vectors of SVE and RVV have no fixed width.
#ifndef __x86_64__
#define HWY_COMPILE_ONLY_STATIC
#endif
#define HWY_DISABLED_TARGETS \
    ((HWY_AVX3 - 1) | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "isa/execute/lanes/simd/simd.cpp"
#include <hwy/foreach_target.h>  // Includes this file again for each target.

#include "isa/execute/lanes/simd/lanes-inl.hpp"
#include "isa/execute/lanes/simd/masks-inl.hpp"
#include "isa/execute/lanes/simd/products-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace spansim::HWY_NAMESPACE {
namespace {

template <std::size_t... Codes>
constexpr Simd table_for(std::string_view name, std::index_sequence<Codes...>) {
    return {name,
            width,
            dense_vectors * width,
            sparse_vectors * width,
            {compute<Codes>...},
            {load<Word>, store<Word>, gather<Word>, scatter<Word>},
            {load<std::uint8_t>, store<std::uint8_t>, gather<std::uint8_t>, scatter<std::uint8_t>},
            {load<std::int8_t>, store<std::uint8_t>, gather<std::int8_t>, scatter<std::uint8_t>},
            fill,
            count_words,
            count_rows,
            all_below,
            any_matches,
            multiply_dense,
            find_nonzeros,
            multiply_sparse<>,
            pick_rows,
            multiply_strips<>,
            multiply_elementwise,
            update,
            copy_rows,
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
