#pragma once

#include <bit>
#include <cstdint>

namespace spansim {

/// Divides addresses by a size that is fixed for a run. It is usually a power of two, and a shift is then many
/// times faster than a division.
class Divisor {
public:
    explicit Divisor(std::uint64_t value)
        : value_(value), shift_(std::countr_zero(value)), is_power_of_two_(std::has_single_bit(value)) {}

    std::uint64_t value() const { return value_; }
    std::uint64_t quotient(std::uint64_t number) const {
        return is_power_of_two_ ? number >> shift_ : number / value_;
    }
    std::uint64_t remainder(std::uint64_t number) const {
        return is_power_of_two_ ? number & (value_ - 1) : number % value_;
    }

private:
    std::uint64_t value_;
    int shift_;
    bool is_power_of_two_;
};

}  // namespace spansim
