#include "isa/execute/lanes/native_nests.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace spansim {
namespace {

/// The largest n such that, in both lists, each group of n offsets is that of n rows of `columns` back to back.
std::int64_t rows_in_line(std::span<const std::int32_t> some, std::span<const std::int32_t> others,
                          std::int64_t columns) {
    std::int64_t length = std::ssize(some);
    for (std::int64_t at = 1; at < std::ssize(some); ++at)
        if (some[at] != some[at - 1] + columns || others[at] != others[at - 1] + columns)
            length = std::gcd(length, at);
    return length;
}

}  // namespace

void NativeNests::begin(const LaneJob& job, const WarpLayout& layout) {
    job_ = &job;
    simd_ = chosen_simd();
    offsets_.resize(job.code.accesses.size());
    reuses_b_ = layout.row_warps() > 1 || job.batch.repetitions > 1;
    packed_.begin(job);
}

bool NativeNests::execute(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) {
    switch (method.kind) {
        case NestMethod::Kind::gathered: return multiply_gathered(nest, method, places);
        case NestMethod::Kind::update: return update(nest, method, places);
        case NestMethod::Kind::elementwise: multiply_elementwise(nest, method, places); break;
        case NestMethod::Kind::matrix:
            nest.integers ? multiply_integers(nest, method, places) : multiply_floats(nest, method, places);
            break;
    }
    return true;
}

std::span<const std::int32_t> NativeNests::offsets_of(const SimpleNest& nest, std::size_t access, NestPart part) {
    return offsets_[access].of(nest, job_->code.accesses[access].affine, part);
}

std::span<const std::int32_t> NativeNests::even_offsets(std::int64_t pitch, std::int64_t count) {
    auto& offsets = even_offsets_[pitch];
    while (std::ssize(offsets) < NestPart::longest)
        offsets.push_back(static_cast<std::int32_t>(std::ssize(offsets) * pitch));
    return std::span(offsets).first(count);
}

std::span<const std::int32_t> NativeNests::a_offsets(const SimpleNest& nest, const NestMethod& method,
                                                     NestPart part) {
    return method.a ? offsets_of(nest, method.a->access, part) : even_offsets(0, part.count);
}

/// Adding a zero changes a sum only if that is -0, which it can be only from the start.
bool NativeNests::may_skip_zeros(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) const {
    if (!method.skips_zeros) return false;
    if (nest.start) return meaning::w(*nest.start) != meaning::sign_bit;
    return !simd_->any_matches(places.lanes, std::ssize(places.b.rows) * places.b.pitch, ~Word{0},
                               meaning::sign_bit);
}

bool NativeNests::follow_table(const SimpleNest& nest, const NestElement& element, std::int64_t table_start,
                               NestPart part) {
    const auto offsets = offsets_of(nest, element.access, part),
               table_offsets = offsets_of(nest, *element.table, part);
    const ComputedSubscript& subscript = job_->code.accesses[element.access].computed[0];
    const Word* table = job_->data<Word>(*element.table) + table_start;
    const auto stride = static_cast<Word>(subscript.stride);
    listed_offsets_.resize(NestPart::longest);
    std::int32_t* listed = listed_offsets_.data();
    Word largest = 0;
    for (std::size_t k = 0; k < offsets.size(); ++k) {
        largest = std::max(largest, table[table_offsets[k]]);
        listed[k] = meaning::i(meaning::w(offsets[k]) + table[table_offsets[k]] * stride);
    }
    return largest < subscript_limit(subscript.extent);
}

bool NativeNests::multiply_gathered(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) {
    const WarpAccess& b = places.b;
    const bool keeps_zeros = !may_skip_zeros(nest, method, places);
    strips_.clear();
    for (std::size_t row = 0; row < b.rows.size(); ++row)
        for (std::int64_t column = 0; column < b.columns; column += simd_->width)
            strips_.push_back({reinterpret_cast<float*>(places.lanes) + row * b.pitch + column,
                               job_->data<float>(method.b.access) + (b.start + b.rows[row] + column)});
    const std::size_t strips_a_row = strips_.size() / b.rows.size();
    const auto a_row = [&](std::size_t row) {
        return method.a ? job_->data<float>(method.a->access) + (places.a.start + places.a.rows[row])
                        : missing_factors.data();
    };
    // Rows that share their a and their table also share their factors and offsets, and go as one.
    const auto& table_rows = places.table.rows;
    std::vector<std::size_t> starts;
    for (std::size_t row = 0; row < b.rows.size(); ++row)
        if (row == 0 || table_rows[row] != table_rows[row - 1] || a_row(row) != a_row(row - 1))
            starts.push_back(row);
    const std::size_t groups = starts.size();
    starts.push_back(b.rows.size());

    const ComputedSubscript& subscript = job_->code.accesses[method.b.access].computed[0];
    const Word* table = job_->data<Word>(*method.b.table);
    PickedRows picked{};
    bool in_range = true;
    for_each_part(nest, sparse_depth, [&](NestPart part) {
        TablePart rows{{},
                       {},
                       0,
                       part.count,
                       a_offsets(nest, method, part).data(),
                       offsets_of(nest, *method.b.table, part).data(),
                       offsets_of(nest, method.b.access, part).data(),
                       static_cast<Word>(subscript.stride)};
        for (std::size_t first = 0; in_range && first < groups; first += lane_multiple) {
            rows.rows = std::min<std::int64_t>(lane_multiple, groups - first);
            const std::size_t* start = &starts[first];
            for (std::int64_t row = 0; row < rows.rows; ++row) {
                rows.a[row] = a_row(start[row]);
                rows.table[row] = table + (places.table.start + table_rows[start[row]]);
            }
            in_range = simd_->pick_rows(rows, picked) < subscript_limit(subscript.extent);
            if (keeps_zeros) picked.nonzeros.fill(~std::uint64_t{0} >> (64 - part.count));
            for (std::int64_t row = 0; in_range && row < rows.rows; ++row)
                simd_->multiply_strips(std::span(strips_).subspan(start[row] * strips_a_row,
                                                                  (start[row + 1] - start[row]) * strips_a_row),
                                       picked, row);
        }
    });
    return in_range;
}

void NativeNests::multiply_elementwise(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) {
    for_each_part(nest, NestPart::longest, [&](NestPart part) {
        const std::size_t a = method.a->access, b = method.b.access;
        simd_->multiply_elementwise(reinterpret_cast<float*>(places.lanes),
                                    {job_->data<float>(a), places.a, offsets_of(nest, a, part)},
                                    {job_->data<float>(b), places.b, offsets_of(nest, b, part)});
    });
}

/// A pitch of 0 means that b is not packed.
NativeNests::UpdateOffsets& NativeNests::update_offsets(const SimpleNest& nest, std::size_t b,
                                                        std::int64_t packed_pitch) {
    const auto [entry, added] = update_offsets_.try_emplace({&nest, b, packed_pitch});
    UpdateOffsets& offsets = entry->second;
    if (!added) return offsets;
    const Affine& b_affine = job_->code.accesses[b].affine;
    if (packed_pitch != 0) {
        const std::vector<CountedLoop> loops = loops_moving(nest, b_affine);
        offsets.b_rows = offsets_through(loops, b_affine, 0, iterations_of(loops));
        offsets.packed_b.coefficients.resize(b_affine.coefficients.size());
        std::int64_t stride = packed_pitch;
        for (auto loop = loops.rbegin(); loop != loops.rend(); stride *= loop->trips, ++loop)
            offsets.packed_b.coefficients[loop->index] = stride;
    }
    const std::int64_t count = iterations_of(nest.inner_loops);
    offsets.inner_target =
        offsets_through(nest.inner_loops, job_->code.accesses[nest.target->access].affine, 0, count);
    offsets.inner_b = offsets_through(nest.inner_loops, packed_pitch != 0 ? offsets.packed_b : b_affine, 0, count);
    return offsets;
}

bool NativeNests::update(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) {
    const WarpAccess& b = places.b;
    const bool packs = b.stride != 1, rows_share_b = std::ranges::count(b.rows, b.rows[0]) == std::ssize(b.rows);
    UpdateOffsets& offsets = update_offsets(nest, method.b.access, packs ? b.pitch : 0);
    const auto first_element = [&](const NestElement& element, const WarpAccess& place, std::size_t row) {
        return job_->data<float>(element.access) + (place.start + place.rows[row]);
    };
    RowUpdate update;
    // Inner iterations that continue each other's rows, in both the target and b, make one longer row.
    const std::int64_t joined = rows_in_line(offsets.inner_target, offsets.inner_b, b.columns);
    const auto every = [&](const std::vector<std::int32_t>& all, std::vector<std::int32_t>& firsts) {
        firsts.clear();
        for (std::size_t at = 0; at < all.size(); at += joined) firsts.push_back(all[at]);
        return std::span(firsts);
    };
    update.inner_target_offsets = every(offsets.inner_target, offsets.joined_target);
    update.inner_b_offsets = every(offsets.inner_b, offsets.joined_b);
    update.columns = b.columns * joined;
    bool in_range = true;
    for (std::size_t row = 0; in_range && row < b.rows.size(); ++row) {
        update.target = first_element(*nest.target, places.target, row);
        update.a = method.a     ? first_element(*method.a, places.a, row)
                   : nest.scale ? reinterpret_cast<const float*>(places.lanes) + row * b.pitch
                                : missing_factors.data();
        if (!packs)
            update.b = first_element(method.b, b, row);
        else if (row == 0 || !rows_share_b)
            update.b = packed_.pack({method.b, b.start + b.rows[row], b.stride, b.columns, offsets.b_rows}, b.pitch,
                                    rows_share_b && b.rows.size() > 1);
        for_each_part(nest, NestPart::longest, [&](NestPart part) {
            update.target_offsets = offsets_of(nest, nest.target->access, part);
            if (nest.target->table) {
                in_range =
                    in_range && follow_table(nest, *nest.target, places.table.start + places.table.rows[row], part);
                update.target_offsets = std::span(listed_offsets_).first(part.count);
            }
            update.a_offsets = a_offsets(nest, method, part);
            update.b_offsets = packs ? offsets.outer_packed_b.of(nest, offsets.packed_b, part)
                                     : offsets_of(nest, method.b.access, part);
            if (in_range) simd_->update(update);
        });
    }
    return in_range;
}

}  // namespace spansim
