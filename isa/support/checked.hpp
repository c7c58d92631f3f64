#pragma once

#include <cstdint>

#include "isa/support/error.hpp"

namespace spansim {

using Cycles = std::uint64_t;

[[noreturn]] inline void throw_overflow() {
    throw InputError("a count of cycles or operations does not fit in 64 bits; use a smaller job or machine");
}

// These throw InputError where the result would wrap around.

inline std::uint64_t checked_add(std::uint64_t a, std::uint64_t b) {
    std::uint64_t sum = 0;
    if (__builtin_add_overflow(a, b, &sum)) throw_overflow();
    return sum;
}

inline std::uint64_t checked_multiply(std::uint64_t a, std::uint64_t b) {
    std::uint64_t product = 0;
    if (__builtin_mul_overflow(a, b, &product)) throw_overflow();
    return product;
}

/// a / b rounded up, for a >= 0 and b > 0.
template <class T>
constexpr T divide_up(T a, T b) {
    return a / b + (a % b != 0 ? 1 : 0);
}

}  // namespace spansim
