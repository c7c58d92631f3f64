#include "workloads/data/number_array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "isa/support/error.hpp"

namespace spansim {
namespace {

static_assert(std::endian::native == std::endian::little, "an array's bytes are copied straight into numbers");

/// IEEE half precision has a sign, 5 bits of exponent and 10 of fraction.
float float_of_half(std::uint16_t half) {
    const int exponent = half >> 10 & 0x1f;
    const auto fraction = static_cast<float>(half & 0x3ff);
    const float special = fraction == 0 ? INFINITY : NAN;
    const float magnitude = exponent == 0      ? std::ldexp(fraction, -24)
                            : exponent == 0x1f ? special
                                               : std::ldexp(1024 + fraction, exponent - 25);
    return (half & 0x8000) != 0 ? -magnitude : magnitude;
}

template <class Stored, class Visit>
void for_each_stored(const std::string& bytes, const Visit& visit) {
    for (std::size_t i = 0; i < bytes.size() / sizeof(Stored); ++i) {
        Stored number;
        std::memcpy(&number, bytes.data() + i * sizeof number, sizeof number);
        visit(i, number);
    }
}

/// Calls visit(index, number) with each number in the nearest C++ type.
template <class Visit>
void for_each_number(const NumberArray& array, const Visit& visit) {
    switch (array.type) {
        case NumberType::boolean:
        case NumberType::uint8: return for_each_stored<std::uint8_t>(array.bytes, visit);
        case NumberType::int8: return for_each_stored<std::int8_t>(array.bytes, visit);
        case NumberType::int16: return for_each_stored<std::int16_t>(array.bytes, visit);
        case NumberType::uint16: return for_each_stored<std::uint16_t>(array.bytes, visit);
        case NumberType::int32: return for_each_stored<std::int32_t>(array.bytes, visit);
        case NumberType::uint32: return for_each_stored<std::uint32_t>(array.bytes, visit);
        case NumberType::int64: return for_each_stored<std::int64_t>(array.bytes, visit);
        case NumberType::uint64: return for_each_stored<std::uint64_t>(array.bytes, visit);
        case NumberType::float32: return for_each_stored<float>(array.bytes, visit);
        case NumberType::float64: return for_each_stored<double>(array.bytes, visit);
        case NumberType::float16:
            return for_each_stored<std::uint16_t>(
                array.bytes, [&](std::size_t i, std::uint16_t half) { visit(i, float_of_half(half)); });
    }
}

template <class Whole, class Number>
bool is_exactly(Number number) {
    if constexpr (std::is_integral_v<Number>) {
        return std::in_range<Whole>(number);
    } else {
        return number == std::floor(number) && std::abs(number) < 0x1p63 &&
               std::in_range<Whole>(static_cast<std::int64_t>(number));
    }
}

template <class Whole>
[[noreturn]] void refuse_number(const std::string& source, double number) {
    throw InputError(fmt::format("{}: found the value {:g}; expected whole numbers{}", source, number,
                                 sizeof(Whole) == 1 ? " from 0 to 255" : ""));
}

}  // namespace

std::size_t size_of(NumberType type) {
    constexpr std::array<std::size_t, 12> sizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
    return sizes[static_cast<std::size_t>(type)];
}

std::vector<float> NumberArray::floats() const {
    std::vector<float> values(size());
    for_each_number(*this, [&](std::size_t i, auto number) { values[i] = static_cast<float>(number); });
    return values;
}

template <class Whole>
std::vector<Whole> NumberArray::whole_numbers(const std::string& source) const {
    std::vector<Whole> values(size());
    for_each_number(*this, [&](std::size_t i, auto number) {
        if (!is_exactly<Whole>(number)) refuse_number<Whole>(source, static_cast<double>(number));
        values[i] = static_cast<Whole>(+number);
    });
    return values;
}

template std::vector<std::uint8_t> NumberArray::whole_numbers(const std::string&) const;
template std::vector<std::int64_t> NumberArray::whole_numbers(const std::string&) const;

void NumberArray::transpose(std::span<const std::size_t> axes) {
    const std::size_t width = size_of(type);
    std::vector<std::size_t> old_strides(shape.size(), width);
    for (std::size_t axis = shape.size(); axis > 1; --axis)
        old_strides[axis - 2] = old_strides[axis - 1] * shape[axis - 1];
    std::vector<std::int64_t> new_shape;
    new_shape.reserve(axes.size());
    for (const std::size_t axis : axes) new_shape.push_back(shape[axis]);

    std::string moved(bytes.size(), '\0');
    std::vector<std::int64_t> index(axes.size());
    for (std::size_t to = 0, from = 0; to < moved.size(); to += width) {
        std::memcpy(&moved[to], &bytes[from], width);
        for (std::size_t axis = axes.size(); axis-- > 0;) {
            from += old_strides[axes[axis]];
            if (++index[axis] < new_shape[axis]) break;
            from -= old_strides[axes[axis]] * std::exchange(index[axis], 0);
        }
    }
    shape = std::move(new_shape);
    bytes = std::move(moved);
}

std::string shape_text(std::span<const std::int64_t> shape) {
    return shape.empty() ? "a single number" : fmt::format("{}", fmt::join(shape, " x "));
}

}  // namespace spansim
