#include "isa/execute/lanes/multiplier.hpp"

#include <algorithm>

namespace spansim {
namespace {

/// Iterations taken together. Their part of b must stay in cache for all the rows: in L1 where zeros are skipped,
/// since each load of b then serves only one row.
constexpr std::int64_t sparse_depth = 128, dense_depth = 256;
constexpr std::size_t most_packed_bytes = std::size_t{32} << 20;

}  // namespace

void Multiplier::begin(const LaneJob& job, const TileLayout& layout) {
    job_ = &job;
    reuses_b_ = layout.row_tiles() > 1 || job.batch.repetitions > 1;
    for (auto& [key, entry] : packed_)
        if (!job.batch.follows_another || job.array_of(key[0]).scratch) entry.current = false;
}

/// How far a factor has moved in each of the iterations from `first` on.
void Multiplier::fill_steps(const Contraction& contraction, std::optional<std::size_t> factor, std::int64_t first,
                            std::int64_t depth, std::vector<std::int32_t>& steps) const {
    steps.assign(depth, 0);
    if (!factor) return;
    const Affine& affine = job_->code.accesses[*factor].affine;
    const CountedLoop& inner = contraction.loops.back();
    const std::int64_t inner_stride = affine.coefficient(inner.index);
    for (std::int64_t at = 0; at < depth;) {
        std::int64_t step = 0, rest = first + at;
        const std::int64_t end = std::min(depth, at + inner.trips - rest % inner.trips);
        for (auto loop = contraction.loops.rbegin(); loop != contraction.loops.rend(); rest /= loop->trips, ++loop)
            step += rest % loop->trips * affine.coefficient(loop->index);
        for (; at < end; ++at, step += inner_stride) steps[at] = static_cast<std::int32_t>(step);
    }
}

const float* Multiplier::packed(std::size_t access, const TileAccess& b, std::int64_t corner, std::int64_t columns,
                                std::int64_t first_step, std::int64_t pitch) {
    if (packed_bytes_ > most_packed_bytes) {
        packed_.clear();
        packed_bytes_ = 0;
    }
    std::array<std::int64_t, 7> key{
        static_cast<std::int64_t>(access), corner, b.stride, columns, first_step, std::ssize(b_steps_), pitch};
    if (!reuses_b_) key = {key[0]};
    Packed& entry = packed_[key];
    if (const std::size_t bytes = b_steps_.size() * pitch * sizeof(float); entry.floats.size() < bytes) {
        entry.floats = Buffer(bytes);
        packed_bytes_ += bytes;
    }
    auto* into = reinterpret_cast<float*>(entry.floats.data());
    if (entry.current) return into;
    // A few columns at a time, so that both sides use whole cache lines.
    constexpr std::int64_t together = 8;
    for (std::int64_t first = 0; first < columns; first += together) {
        const float* from = job_->data<float>(access) + (corner + first * b.stride);
        const std::int64_t count = std::min(together, columns - first);
        for (std::size_t k = 0; k < b_steps_.size(); ++k) {
            float* to = into + k * pitch + first;
            const float* step = from + b_steps_[k];
            if (count == together)
#pragma GCC unroll 8
                for (std::int64_t column = 0; column < together; ++column) to[column] = step[column * b.stride];
            else
                for (std::int64_t column = 0; column < count; ++column) to[column] = step[column * b.stride];
        }
    }
    entry.current = reuses_b_;
    return into;
}

void Multiplier::multiply(const Contraction& contraction, const Product& product, const TileAccess& a,
                          const TileAccess& b, float* sums) {
    static constexpr float one = 1;
    const Simd& simd = *chosen_simd();
    const bool packs = b.stride != 1 && b.columns > 1;
    const std::int64_t packed_pitch = std::min(simd.panel_columns, b.pitch);
    // Adding a zero changes a sum only if that is -0, which it can be only from the start.
    const bool skips_zeros =
        product.skips_zeros && !simd.any_matches(reinterpret_cast<const Word*>(sums), std::ssize(b.rows) * b.pitch,
                                                 ~Word{0}, meaning::sign_bit);

    std::vector<std::int64_t> a_rows(b.rows.size());
    for (std::size_t row = 0; product.a && row < a_rows.size(); ++row) a_rows[row] = a.start + a.rows[row];
    Panel panel;
    panel.pitch = b.pitch;
    panel.a = product.a ? job_->data<float>(*product.a) : &one;
    const std::int64_t blocks = divide_up(contraction.depth, skips_zeros ? sparse_depth : dense_depth);
    const std::int64_t even_depth = divide_up(divide_up(contraction.depth, blocks), lane_multiple) * lane_multiple;
    for (std::int64_t first_step = 0; first_step < contraction.depth; first_step += even_depth) {
        const std::int64_t depth = std::min(even_depth, contraction.depth - first_step);
        fill_steps(contraction, product.a, first_step, depth, a_steps_);
        fill_steps(contraction, product.b, first_step, depth, b_steps_);
        packed_steps_.resize(depth);
        for (std::int64_t k = 0; packs && k < depth; ++k)
            packed_steps_[k] = static_cast<std::int32_t>(k * packed_pitch);
        panel.a_steps = a_steps_;
        panel.b_steps = (packs ? packed_steps_ : b_steps_).data();

        for (std::size_t row = 0, end = 0; row < b.rows.size(); row = end) {
            while (end < b.rows.size() && b.rows[end] == b.rows[row]) ++end;
            panel.a_rows = std::span(a_rows).subspan(row, end - row);
            if (skips_zeros) simd.drop_zeros(panel, sparse_);
            for (std::int64_t column = 0; column < b.columns; column += simd.panel_columns) {
                const std::int64_t corner = b.start + b.rows[row] + column * b.stride;
                panel.sums = sums + row * b.pitch + column;
                panel.columns = std::min(simd.panel_columns, b.columns - column);
                panel.b = packs ? packed(product.b, b, corner, panel.columns, first_step, packed_pitch)
                                : job_->data<float>(product.b) + corner;
                if (skips_zeros)
                    simd.multiply_sparse(panel, sparse_);
                else
                    simd.multiply_dense(panel);
            }
        }
    }
}

}  // namespace spansim
