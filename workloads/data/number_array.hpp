#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace spansim {

enum class NumberType : std::uint8_t {
    boolean,
    int8,
    uint8,
    int16,
    uint16,
    int32,
    uint32,
    int64,
    uint64,
    float16,
    float32,
    float64
};

/// The bytes of one number.
std::size_t size_of(NumberType type);
constexpr bool is_float(NumberType type) { return type >= NumberType::float16; }

/// An array of numbers as a data file holds it.
struct NumberArray {
    NumberType type = NumberType::uint8;
    std::vector<std::int64_t> shape;  ///< empty for a single number
    std::string bytes;                ///< the numbers, little-endian and in row-major order

    template <class Number>
    static NumberArray of(NumberType type, std::vector<std::int64_t> shape, std::span<const Number> values) {
        return {type, std::move(shape), {reinterpret_cast<const char*>(values.data()), values.size_bytes()}};
    }

    std::int64_t size() const { return static_cast<std::int64_t>(bytes.size() / size_of(type)); }

    /// The numbers, each rounded to the nearest float.
    std::vector<float> floats() const;

    /// The numbers as `std::uint8_t` or `std::int64_t`. Throws InputError, which calls the array `source`, for one
    /// that has a fraction or does not fit.
    template <class Whole>
    std::vector<Whole> whole_numbers(const std::string& source) const;

    /// Reorders the axes: the new axis i is the old axis `axes[i]`.
    void transpose(std::span<const std::size_t> axes);
};

/// A shape for a message, such as "10 x 28 x 28".
std::string shape_text(std::span<const std::int64_t> shape);

}  // namespace spansim
