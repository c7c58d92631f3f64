#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

/// Calls `place` with each array's byte address, in declaration order, and gives the footprint: the address past
/// the last array. Arrays are packed from address 0, 4-byte aligned, at least `padding` bytes apart.
template <class Place>
std::uint64_t place_arrays(std::span<const ArrayInfo> arrays, std::uint64_t padding, const Place& place) {
    std::uint64_t end = 0;
    for (const ArrayInfo& array : arrays) {
        const std::uint64_t base = &array == arrays.data() ? 0 : checked_add(end, padding + 3) / 4 * 4;
        place(base);
        end = checked_add(base, static_cast<std::uint64_t>(array.bytes()));
    }
    return end;
}

inline std::vector<std::uint64_t> base_addresses(std::span<const ArrayInfo> arrays, std::uint64_t padding) {
    std::vector<std::uint64_t> bases;
    place_arrays(arrays, padding, [&](std::uint64_t base) { bases.push_back(base); });
    return bases;
}

inline std::uint64_t footprint(std::span<const ArrayInfo> arrays, std::uint64_t padding) {
    return place_arrays(arrays, padding, [](std::uint64_t) {});
}

}  // namespace spansim
