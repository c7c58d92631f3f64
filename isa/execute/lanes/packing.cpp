#include "isa/execute/lanes/packing.hpp"

#include <utility>

#include "isa/execute/lanes/simd/simd.hpp"
#include "isa/support/transpose.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_packed_bytes = std::size_t{32} << 20, most_idle_bytes = std::size_t{256} << 10;
constexpr std::int64_t columns_together = 8;

/// Copies the columns that start at `from`, for the iteration k and if it can for the next three too. Gives the
/// number of iterations.
template <class T>
std::int64_t pack_rows(float* to, std::int64_t pitch, const T* from, std::int64_t columns, const FactorBlock& block,
                       std::int64_t k) {
    const std::int64_t stride = block.stride;
    if constexpr (std::same_as<T, float>) {
        const auto follows = [&](int next) { return block.offsets[k + next] == block.offsets[k] + next; };
        if (columns == columns_together && k + 3 < std::ssize(block.offsets) && follows(1) && follows(2) &&
            follows(3)) {
#pragma GCC unroll 2
            for (std::int64_t first = 0; first < columns_together; first += 4)
                transpose_4x4([=](int column) { return from + (first + column) * stride; },
                              [=](int row) { return to + row * pitch + first; });
            return 4;
        }
    }
    const std::int32_t zero_point = block.b.zero_point;
    const auto copy = [=](std::int64_t column) {
        if constexpr (std::is_integral_v<T>)
            to[column] = static_cast<float>(from[column * stride] - zero_point);
        else
            to[column] = from[column * stride];
    };
    if (columns == columns_together)
#pragma GCC unroll 8
        for (std::int64_t column = 0; column < columns_together; ++column) copy(column);
    else
        for (std::int64_t column = 0; column < columns; ++column) copy(column);
    return 1;
}

/// Copies a few columns at a time, so that both sides use whole cache lines.
template <class T>
void pack_columns(float* into, std::int64_t pitch, const T* array, const FactorBlock block) {
    // Columns that lie close together are read in one pass through memory, and others one after another.
    const std::int64_t stride_bytes = block.stride * std::int64_t{sizeof(T)}, depth = std::ssize(block.offsets);
    const bool close = std::abs(stride_bytes) < 256;
    const std::int64_t ahead = close ? 8192 : columns_together * stride_bytes, band = close ? 36 : depth;
    std::int64_t turn = 0;
    for (std::int64_t first_k = 0; first_k < depth; first_k += band)
        for (std::int64_t first = 0; first < block.columns; first += columns_together)
            for (std::int64_t k = first_k; k < std::min(first_k + band, depth);) {
                const T* from = array + (block.corner + first * block.stride + block.offsets[k]);
                for (int line = 0; line < 2; ++line) prefetch(from, ahead + (turn++ & 7) * stride_bytes);
                k += pack_rows(into + k * pitch + first, pitch, from,
                               std::min(columns_together, block.columns - first), block, k);
            }
}

}  // namespace

void PackedBlocks::begin(const LaneJob& job) {
    job_ = &job;
    for (auto& [key, copy] : copies_)
        if (!job.batch.follows_another || job.array_of(key[0]).scratch) copy.current = false;
}

void PackedBlocks::end() {
    if (bytes_ > most_idle_bytes && job_->batch.repetitions == 1 && !job_->batch.follows_another) clear();
}

void PackedBlocks::clear() {
    copies_.clear();
    bytes_ = 0;
}

const float* PackedBlocks::pack(const FactorBlock& block, std::int64_t pitch, bool reused) {
    if (bytes_ > most_packed_bytes) clear();
    const std::size_t access = block.b.access;
    std::array<std::int64_t, 7> key{
        static_cast<std::int64_t>(access), block.corner, block.stride, block.columns, block.first_iteration,
        std::ssize(block.offsets),         pitch};
    if (!reused) key = {key[0]};
    Copy& copy = copies_[key];
    if (const std::size_t bytes = block.offsets.size() * pitch * sizeof(float); copy.floats.size() < bytes) {
        copy.floats = Buffer(bytes);
        bytes_ += bytes;
    }
    auto* into = reinterpret_cast<float*>(copy.floats.data());
    if (std::exchange(copy.current, reused)) return into;
    const ElementType type = job_->array_of(access).type;
    if (type == ElementType::byte)
        pack_columns(into, pitch, job_->data<std::uint8_t>(access), block);
    else if (type == ElementType::signed_byte)
        pack_columns(into, pitch, job_->data<std::int8_t>(access), block);
    else if (block.stride != 1)
        pack_columns(into, pitch, job_->data<float>(access), block);
    else
        chosen_simd()->copy_rows(into, pitch, job_->data<float>(access) + block.corner, block.offsets,
                                 block.columns);
    return into;
}

}  // namespace spansim
