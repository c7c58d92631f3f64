#pragma once

#include <cstdint>
#include <cstring>

namespace spansim {

/// Transposes a block of 4 x 4 elements of 4 bytes each: from(i) and into(i) give the address of row i.
template <class From, class Into>
[[gnu::always_inline]] inline void transpose_4x4(const From& from, const Into& into) {
    using Row = std::uint32_t __attribute__((vector_size(16)));
    const auto get = [&](int i) {
        Row row;
        std::memcpy(&row, from(i), sizeof row);
        return row;
    };
    const auto put = [&](int i, Row row) { std::memcpy(into(i), &row, sizeof row); };
    const auto low = [](Row a, Row b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
    const auto high = [](Row a, Row b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
    const Row a = get(0), b = get(1), c = get(2), d = get(3);
    put(0, low(low(a, c), low(b, d)));
    put(1, high(low(a, c), low(b, d)));
    put(2, low(high(a, c), high(b, d)));
    put(3, high(high(a, c), high(b, d)));
}

}  // namespace spansim
