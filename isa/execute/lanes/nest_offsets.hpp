#pragma once

// An offset is how far an element has moved on, in some iteration of a nest, from where it lay in the first.

#include "isa/execute/lanes/simple_nest.hpp"

namespace spansim {

/// Consecutive iterations of a nest, which native code takes together.
struct NestPart {
    /// Its rows of b must stay in the cache while all the rows of a warp use them.
    static constexpr std::int64_t longest = 320;

    std::int64_t first = 0, count = 0;
};

/// Calls `visit` on the parts of a nest in order. They are of about equal length, and none is longer than `most`.
template <class Visit>
void for_each_part(const SimpleNest& nest, std::int64_t most, const Visit& visit) {
    const std::int64_t even = divide_up(nest.depth, divide_up(nest.depth, most));
    const std::int64_t length = std::min(most, divide_up<std::int64_t>(even, 16) * 16);
    for (std::int64_t first = 0; first < nest.depth; first += length)
        visit(NestPart{first, std::min(length, nest.depth - first)});
}

/// The offsets of an address in `count` iterations of some loops, from `first`.
std::vector<std::int32_t> offsets_through(std::span<const CountedLoop> loops, const Affine& affine,
                                          std::int64_t first, std::int64_t count);

/// The offsets of one address, kept for many parts at a time.
class NestOffsets {
public:
    /// The result is good until the next call.
    std::span<const std::int32_t> of(const SimpleNest& nest, const Affine& affine, NestPart part);

private:
    const SimpleNest* nest_ = nullptr;
    std::int64_t first_ = 0;
    std::vector<std::int32_t> offsets_;
};

}  // namespace spansim
