// The simple nests that are matrix products: a is the same along each row of the warp, and b along many rows.

#include <algorithm>

#include "isa/execute/lanes/native_nests.hpp"

namespace spansim {
namespace {

constexpr std::int64_t most_prefetched_floats = 32 << 10;

/// 0, pitch, 2 x pitch, ...
void count_rows(std::vector<std::int64_t>& rows, std::int64_t count, std::int64_t pitch) {
    rows.resize(count);
    for (std::int64_t row = 0; row < count; ++row) rows[row] = row * pitch;
}

void shift_rows(std::vector<std::int64_t>& rows, const WarpAccess& place) {
    rows.assign(place.rows.begin(), place.rows.end());
    for (std::int64_t& row : rows) row += place.start;
}

std::int64_t innermost_stride(const LaneJob& job, const SimpleNest& nest, const NestElement& element) {
    const auto moves = [](const CountedLoop& loop) { return loop.trips > 1; };
    const auto loop = std::find_if(nest.loops.rbegin(), nest.loops.rend(), moves);
    return loop == nest.loops.rend() ? 0 : job.code.accesses[element.access].affine.coefficient(loop->index);
}

void find_even_iterations(const Panel& panel, std::vector<EvenIterations>& even) {
    even.clear();
    const std::int32_t *a = panel.a_offsets.data(), *b = panel.b_offsets;
    for (std::int32_t first = 0, end = 0, depth = std::ssize(panel.a_offsets); first < depth; first = end) {
        end = first + 1;
        while (end < depth && a[end] == a[end - 1] + panel.a_stride && b[end] == b[end - 1] + panel.b_stride) ++end;
        even.push_back({a[first], b[first], end - first});
    }
}

}  // namespace

/// `panel` has a and the sums, whose rows are `a_rows_` and `sum_rows_`.
void NativeNests::multiply_part(const SimpleNest& nest, const NestMethod& method, const WarpAccess& b,
                                NestPart part, bool skips_zeros, Panel panel) {
    const auto b_offsets = offsets_of(nest, method.b.access, part);
    const std::int64_t b_stride = innermost_stride(*job_, nest, method.b);
    const std::int64_t panel_columns = skips_zeros ? simd_->sparse_columns : simd_->dense_columns;
    const std::int64_t packed_pitch = std::min(panel_columns, b.pitch);
    // Rows of b that lie a large power of two apart share a few cache sets, so many rows of a gain from a copy.
    const bool strided = nest.integers || (b.stride != 1 && b.columns > 1);
    const bool packs = strided || (b_stride != 0 && b_stride % (4 * panel_columns) == 0 && b.rows.size() >= 24 &&
                                   b.rows[0] == b.rows[23]);
    panel.b_offsets = (packs ? even_offsets(packed_pitch, part.count) : b_offsets).data();
    panel.b_stride = packs ? packed_pitch : b_stride;
    find_even_iterations(panel, even_);
    panel.even = even_;
    nonzeros_.resize(b.rows.size() + lane_multiple);

    const float* floats = panel.next_array = job_->data<float>(method.b.access);
    // Memory is quickest when read in order. So each panel prefetches some whole rows of the next part if the cache
    // has room for that part, and otherwise only the next panel.
    const bool prefetches_rows = part.count * b.columns <= most_prefetched_floats;
    const std::int64_t rows_a_panel = divide_up(part.count, divide_up(b.columns, panel_columns));
    // If the offsets go on evenly, the next part starts this far on.
    const std::int64_t next_part = std::int64_t{b_offsets.back()} + b_stride - b_offsets.front();
    float* sums = panel.sums;
    for (std::size_t row = 0, end = 0; row < b.rows.size(); row = end) {
        while (end < b.rows.size() && b.rows[end] == b.rows[row]) ++end;
        panel.a_rows = std::span(a_rows_).subspan(row, end - row);
        panel.sum_rows = &sum_rows_[row];
        if (skips_zeros) simd_->find_nonzeros(panel, nonzeros_.data());
        const std::int64_t start = b.start + b.rows[row];
        for (std::int64_t column = 0; column < b.columns; column += panel_columns) {
            const std::int64_t corner = start + column * b.stride;
            panel.sums = sums + column;
            panel.columns = std::min(panel_columns, b.columns - column);
            panel.b = packs ? packed_.pack({method.b, corner, b.stride, panel.columns, b_offsets, part.first},
                                           packed_pitch, strided && reuses_b_)
                            : floats + corner;
            panel.next =
                prefetches_rows || column + panel_columns >= b.columns ? start + next_part : corner + panel_columns;
            panel.next_columns = prefetches_rows ? b.columns : panel_columns;
            const std::int64_t first = std::min(part.count, column / panel_columns * rows_a_panel);
            panel.next_offsets =
                prefetches_rows ? b_offsets.subspan(first, std::min(rows_a_panel, part.count - first)) : b_offsets;
            // One part alone is all of b, which the next warp will find in the cache.
            if (strided || (prefetches_rows && part.count == nest.depth && reuses_b_)) panel.next_offsets = {};
            panel.prefetches_a = column == 0;
            if (skips_zeros &&
                (!method.checks_b_in_parts || simd_->all_finite(floats + corner, b_offsets, panel.columns)))
                simd_->multiply_sparse(panel, nonzeros_.data());
            else
                simd_->multiply_dense(panel);
        }
    }
}

void NativeNests::multiply_floats(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) {
    const bool skips_zeros = may_skip_zeros(nest, method, places);
    const auto rows = std::ssize(places.b.rows);
    method.a ? shift_rows(a_rows_, places.a) : count_rows(a_rows_, rows, 0);
    places.stored != nullptr ? shift_rows(sum_rows_, places.target) : count_rows(sum_rows_, rows, places.b.pitch);
    Panel panel;
    panel.sums = places.stored != nullptr ? places.stored : reinterpret_cast<float*>(places.lanes);
    panel.a = method.a ? job_->data<float>(method.a->access) : missing_factors.data();
    panel.a_stride = method.a ? innermost_stride(*job_, nest, *method.a) : 0;
    for_each_part(nest, skips_zeros ? sparse_depth : NestPart::longest, [&](NestPart part) {
        panel.start = part.first == 0 && places.starts_at_constant ? nest.start : std::nullopt;
        panel.a_offsets = a_offsets(nest, method, part);
        multiply_part(nest, method, places.b, part, skips_zeros, panel);
    });
}

/// A part's products are each below 2^16 and at most 2^8 in number, so floats sum them exactly.
void NativeNests::multiply_integers(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) {
    constexpr std::int64_t depth = 256;
    static_assert(depth <= NestPart::longest);
    constexpr std::int64_t a_pitch = depth + lane_multiple;
    const std::int64_t rows = std::ssize(places.a.rows), lanes = rows * places.b.pitch;
    thread_local Buffer buffer;
    Word* a = buffer.words((rows + 3) * a_pitch + lanes);
    Word *elements = a + rows * a_pitch, *mask = elements + a_pitch, *constant = mask + a_pitch,
         *sums = constant + a_pitch;
    const auto compute = [&](Opcode opcode, Word* result, const Word* other, std::int64_t count) {
        simd_->compute[static_cast<std::size_t>(opcode)](result, result, other, other, count);
    };
    count_rows(a_rows_, rows, a_pitch);
    count_rows(sum_rows_, rows, places.b.pitch);
    const ArrayInfo& array = job_->array_of(method.a->access);
    simd_->fill(constant, static_cast<Word>(method.a->zero_point), a_pitch);

    for_each_part(nest, depth, [&](NestPart part) {
        const LaneSpan span{0, divide_up(part.count, lane_multiple) * lane_multiple};
        const auto offsets = offsets_of(nest, method.a->access, part);
        const auto [least, most] = std::ranges::minmax(offsets);
        for (std::int64_t k = 0; k < span.end; ++k) {
            mask[k] = k < part.count ? 1 : 0;
            elements[k] = k < part.count ? offsets[k] - least : 0;
        }
        for (std::int64_t row = 0; row < rows; ++row) {
            Word* into = a + row * a_pitch;
            const auto* from =
                job_->data<std::byte>(method.a->access) + (places.a.start + places.a.rows[row] + least);
            simd_->moves(array.type).gather(into, from, std::int64_t{most} - least + 1, elements, mask, span);
            compute(Opcode::isub, into, constant, span.end);
            compute(Opcode::to_float, into, into, span.end);
        }
        Panel panel;
        panel.sums = reinterpret_cast<float*>(sums);
        panel.start = 0.0F;
        panel.a = reinterpret_cast<float*>(a);
        panel.a_offsets = even_offsets(1, part.count);
        panel.a_stride = 1;
        multiply_part(nest, method, places.b, part, false, panel);
        compute(Opcode::to_int, sums, sums, lanes);
        compute(Opcode::iadd, places.lanes, sums, lanes);
    });
}

}  // namespace spansim
