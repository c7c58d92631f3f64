#include "isa/execute/lanes/nest_offsets.hpp"

#include <algorithm>

namespace spansim {

std::vector<std::int32_t> offsets_through(std::span<const CountedLoop> loops, const Affine& affine,
                                          std::int64_t first, std::int64_t count) {
    std::vector<std::int32_t> offsets(count);
    if (loops.empty()) return offsets;
    const std::int64_t inner_trips = loops.back().trips, inner_stride = affine.coefficient(loops.back().index);
    for (std::int64_t at = 0; at < count;) {
        std::int64_t offset = 0, rest = first + at;
        const std::int64_t end = std::min(count, at + inner_trips - rest % inner_trips);
        for (auto loop = loops.rbegin(); loop != loops.rend(); rest /= loop->trips, ++loop)
            offset += rest % loop->trips * affine.coefficient(loop->index);
        for (; at < end; ++at, offset += inner_stride) offsets[at] = static_cast<std::int32_t>(offset);
    }
    return offsets;
}

std::span<const std::int32_t> NestOffsets::of(const SimpleNest& nest, const Affine& affine, NestPart part) {
    constexpr std::int64_t most_kept = 8192;
    if (nest_ != &nest || part.first < first_ || part.first + part.count > first_ + std::ssize(offsets_)) {
        nest_ = &nest;
        first_ = part.first;
        offsets_ = offsets_through(nest.loops, affine, first_, std::min(most_kept, nest.depth - first_));
    }
    return std::span(offsets_).subspan(part.first - first_, part.count);
}

}  // namespace spansim
