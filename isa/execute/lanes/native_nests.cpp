#include "isa/execute/lanes/native_nests.hpp"

#include <algorithm>
#include <utility>

namespace spansim {
namespace {

/// Iterations taken together. Their part of b must stay in cache for all the rows: in L1 where zeros are skipped,
/// since each load of b then serves only one row.
constexpr std::int64_t sparse_depth = 128, dense_depth = 256;
constexpr std::size_t most_packed_bytes = std::size_t{32} << 20, most_idle_bytes = std::size_t{256} << 10;
constexpr float missing_factor = 1;

/// Copies a few columns at a time, so that both sides use whole cache lines.
template <class T>
void pack_columns(float* into, std::int64_t pitch, const T* corner, std::span<const std::int32_t> offsets,
                  std::int64_t stride, std::int64_t columns, std::int32_t zero_point) {
    constexpr std::int64_t together = 8;
    const auto value = [=](T element) {
        if constexpr (std::is_integral_v<T>)
            return static_cast<float>(element - zero_point);
        else
            return element;
    };
    // Columns that lie close together are read in one pass through memory, and others one after another.
    const std::int64_t stride_bytes = stride * std::int64_t{sizeof(T)};
    const bool close = std::abs(stride_bytes) < 256;
    const std::int64_t ahead = close ? 8192 : together * stride_bytes, block = close ? 64 : std::ssize(offsets);
    for (std::int64_t first_offset = 0; first_offset < std::ssize(offsets); first_offset += block)
        for (std::int64_t first = 0; first < columns; first += together) {
            const std::int64_t count = std::min(together, columns - first);
            for (std::int64_t k = first_offset; k < std::min(first_offset + block, std::ssize(offsets)); ++k) {
                float* to = into + k * pitch + first;
                const T* from = corner + (first * stride + offsets[k]);
                prefetch(from, ahead + k % together * stride_bytes);
                if (count == together)
#pragma GCC unroll 8
                    for (std::int64_t column = 0; column < together; ++column)
                        to[column] = value(from[column * stride]);
                else
                    for (std::int64_t column = 0; column < count; ++column)
                        to[column] = value(from[column * stride]);
            }
        }
}

/// How far an address has moved on from the first iteration of some loops, in `count` iterations from `first`.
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

}  // namespace

void NativeNests::begin(const LaneJob& job, const WarpLayout& layout) {
    job_ = &job;
    simd_ = chosen_simd();
    offsets_.resize(job.code.accesses.size());
    reuses_b_ = layout.row_warps() > 1 || job.batch.repetitions > 1;
    for (auto& [key, entry] : packed_)
        if (!job.batch.follows_another || job.array_of(key[0]).scratch) entry.current = false;
}

void NativeNests::end() {
    if (packed_bytes_ <= most_idle_bytes || job_->batch.repetitions > 1 || job_->batch.follows_another) return;
    packed_.clear();
    packed_bytes_ = 0;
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

/// Calls `visit` on parts of a nest's iterations, in order. They are of about equal length, and at most `most`.
template <class Visit>
void NativeNests::for_each_part(const SimpleNest& nest, std::int64_t most, const Visit& visit) {
    if (nest.depth <= most) return visit(Iterations{0, nest.depth});
    const std::int64_t length =
        divide_up(divide_up(nest.depth, divide_up(nest.depth, most)), lane_multiple) * lane_multiple;
    for (std::int64_t first = 0; first < nest.depth; first += length)
        visit(Iterations{first, std::min(length, nest.depth - first)});
}

std::span<const std::int32_t> NativeNests::offsets_of(const SimpleNest& nest, const Affine& affine, Iterations part,
                                                      Offsets& kept) {
    constexpr std::int64_t most_kept = 8192;
    if (kept.nest != &nest || part.first < kept.first ||
        part.first + part.count > kept.first + std::ssize(kept.offsets))
        kept = {&nest, part.first,
                offsets_through(nest.loops, affine, part.first, std::min(most_kept, nest.depth - part.first))};
    return std::span(kept.offsets).subspan(part.first - kept.first, part.count);
}

std::span<const std::int32_t> NativeNests::offsets_of(const SimpleNest& nest, std::size_t access, Iterations part) {
    return offsets_of(nest, job_->code.accesses[access].affine, part, offsets_[access]);
}

std::span<const std::int32_t> NativeNests::even_offsets(std::int64_t pitch, std::int64_t count) {
    auto& offsets = even_offsets_[pitch];
    while (std::ssize(offsets) < dense_depth)
        offsets.push_back(static_cast<std::int32_t>(std::ssize(offsets) * pitch));
    return std::span(offsets).first(count);
}

float* NativeNests::packed(const NestElement& b, std::int64_t corner, std::int64_t stride, std::int64_t columns,
                           std::span<const std::int32_t> offsets, std::int64_t first, std::int64_t pitch,
                           bool reused) {
    if (packed_bytes_ > most_packed_bytes) {
        packed_.clear();
        packed_bytes_ = 0;
    }
    std::array<std::int64_t, 7> key{
        static_cast<std::int64_t>(b.access), corner, stride, columns, first, std::ssize(offsets), pitch};
    if (!reused) key = {key[0]};
    Packed& entry = packed_[key];
    if (const std::size_t bytes = offsets.size() * pitch * sizeof(float); entry.floats.size() < bytes) {
        entry.floats = Buffer(bytes);
        packed_bytes_ += bytes;
    }
    auto* into = reinterpret_cast<float*>(entry.floats.data());
    if (std::exchange(entry.current, reused)) return into;
    const auto pack = [&](const auto* elements) {
        pack_columns(into, pitch, elements + corner, offsets, stride, columns, b.zero_point);
    };
    if (stride == 1 && job_->array_of(b.access).type == ElementType::float32) {
        const std::vector<std::int64_t> rows(offsets.begin(), offsets.end());
        simd_->words.load(reinterpret_cast<Word*>(into), job_->data<void>(b.access),
                          {corner, rows, columns, 1, pitch});
        return into;
    }
    switch (job_->array_of(b.access).type) {
        case ElementType::byte: pack(job_->data<std::uint8_t>(b.access)); break;
        case ElementType::signed_byte: pack(job_->data<std::int8_t>(b.access)); break;
        default: pack(job_->data<float>(b.access));
    }
    return into;
}

/// Adding a zero changes a sum only if that is -0, which it can be only from the start.
bool NativeNests::may_skip_zeros(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) const {
    return method.skips_zeros && !(nest.may_start_at_negative_zero &&
                                   simd_->any_matches(places.lanes, std::ssize(places.b.rows) * places.b.pitch,
                                                      ~Word{0}, meaning::sign_bit));
}

/// `whole` holds a and the sums for all of the warp's rows.
void NativeNests::multiply_part(const SimpleNest& nest, const NestMethod& method, const WarpAccess& b,
                                Iterations part, bool skips_zeros, const Panel& whole) {
    thread_local SparseRows sparse;
    // Rows of b that lie a multiple of 4 KiB apart share a few cache sets, so many rows of a gain from a copy of
    // them.
    const std::int64_t b_stride = job_->code.accesses[method.b.access].affine.coefficient(nest.loops.back().index);
    const bool strided = nest.integers || (b.stride != 1 && b.columns > 1);
    const bool packs =
        strided || (b_stride != 0 && b_stride % 1024 == 0 && b.rows.size() >= 24 && b.rows[0] == b.rows[23]);
    const std::int64_t panel_columns = simd_->panel_columns, packed_pitch = std::min(panel_columns, b.pitch);
    const auto b_offsets = packs ? even_offsets(packed_pitch, part.count) : offsets_of(nest, method.b.access, part);
    // If the offsets go on evenly, the next part starts this far on.
    const std::int64_t next_part = part.count > 1 ? std::int64_t{b_offsets.back()} - b_offsets[part.count - 2] +
                                                        b_offsets.back() - b_offsets[0]
                                                  : 0;
    Panel panel = whole;
    panel.b_offsets = b_offsets.data();
    for (std::size_t row = 0, end = 0; row < b.rows.size(); row = end) {
        while (end < b.rows.size() && b.rows[end] == b.rows[row]) ++end;
        panel.a_rows = whole.a_rows.subspan(row, end - row);
        const std::int64_t start = b.start + b.rows[row];
        const float* floats = job_->data<float>(method.b.access);
        // The check reads b in order, so it also serves to bring it into the cache.
        const bool sparsely =
            skips_zeros && (!method.checks_b_in_parts ||
                            simd_->all_finite(floats + start, offsets_of(nest, method.b.access, part), b.columns));
        if (sparsely) simd_->drop_zeros(panel, sparse);
        for (std::int64_t column = 0; column < b.columns; column += panel_columns) {
            const std::int64_t corner = start + column * b.stride;
            panel.sums = whole.sums + row * b.pitch + column;
            panel.columns = std::min(panel_columns, b.columns - column);
            panel.b =
                packs ? packed(method.b, corner, b.stride, panel.columns, offsets_of(nest, method.b.access, part),
                               part.first, packed_pitch, strided && reuses_b_)
                      : floats + corner;
            panel.next_b = packs ? 0 : column + panel_columns < b.columns ? panel_columns : next_part - column;
            panel.prefetches_a = column == 0;
            if (sparsely)
                simd_->multiply_sparse(panel, sparse);
            else
                simd_->multiply_dense(panel);
        }
    }
}

void NativeNests::multiply_floats(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) {
    const bool skips_zeros = may_skip_zeros(nest, method, places);
    rows_.assign(places.b.rows.size(), 0);
    for (std::size_t row = 0; method.a && row < rows_.size(); ++row)
        rows_[row] = places.a.start + places.a.rows[row];
    Panel panel;
    panel.sums = reinterpret_cast<float*>(places.lanes);
    panel.pitch = places.b.pitch;
    panel.a = method.a ? job_->data<float>(method.a->access) : &missing_factor;
    panel.a_rows = rows_;
    for_each_part(nest, skips_zeros ? sparse_depth : dense_depth, [&](Iterations part) {
        panel.a_offsets = method.a ? offsets_of(nest, method.a->access, part) : even_offsets(0, part.count);
        multiply_part(nest, method, places.b, part, skips_zeros, panel);
    });
}

/// A part's products are each below 2^16 and at most 2^8 in number, so floats sum them exactly.
void NativeNests::multiply_integers(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) {
    static_assert(dense_depth <= 256);
    constexpr std::int64_t a_pitch = dense_depth + lane_multiple;
    const std::int64_t rows = std::ssize(places.a.rows), lanes = rows * places.b.pitch;
    thread_local Buffer buffer;
    Word* a = buffer.words((rows + 3) * a_pitch + lanes);
    Word *elements = a + rows * a_pitch, *mask = elements + a_pitch, *constant = mask + a_pitch,
         *sums = constant + a_pitch;
    const auto compute = [&](Opcode opcode, Word* result, const Word* other, std::int64_t count) {
        simd_->compute[static_cast<std::size_t>(opcode)](result, result, other, other, count);
    };
    rows_.resize(rows);
    for (std::int64_t row = 0; row < rows; ++row) rows_[row] = row * a_pitch;
    const ArrayInfo& array = job_->array_of(method.a->access);
    simd_->fill(constant, static_cast<Word>(method.a->zero_point), a_pitch);

    for_each_part(nest, dense_depth, [&](Iterations part) {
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
        simd_->fill(sums, 0, lanes);
        multiply_part(nest, method, places.b, part, false,
                      {reinterpret_cast<float*>(sums), places.b.pitch, 0, reinterpret_cast<float*>(a), rows_,
                       even_offsets(1, part.count)});
        compute(Opcode::to_int, sums, sums, lanes);
        compute(Opcode::iadd, places.lanes, sums, lanes);
    });
}

bool NativeNests::follow_table(const SimpleNest& nest, const NestElement& element, std::int64_t table_start,
                               Iterations part) {
    const auto offsets = offsets_of(nest, element.access, part),
               table_offsets = offsets_of(nest, *element.table, part);
    const ComputedSubscript& subscript = job_->code.accesses[element.access].computed[0];
    const Word* table = job_->data<Word>(*element.table) + table_start;
    const auto stride = static_cast<Word>(subscript.stride);
    listed_offsets_.resize(dense_depth);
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
                        : &missing_factor;
    };
    bool in_range = true;
    for_each_part(nest, sparse_depth / 2, [&](Iterations part) {
        const auto a_offsets = method.a ? offsets_of(nest, method.a->access, part) : even_offsets(0, part.count);
        const auto& table_rows = places.table.rows;
        // Rows that share their a and their table also share one list of values and offsets.
        for (std::size_t row = 0, end = 0; in_range && row < table_rows.size(); row = end) {
            const float* factors = a_row(row);
            while (end < table_rows.size() && table_rows[end] == table_rows[row] && a_row(end) == factors) ++end;
            in_range = follow_table(nest, method.b, places.table.start + table_rows[row], part);
            std::array<float, sparse_depth> values;  // NOLINT(*-member-init): only what is written is read.
            std::int32_t* offsets = listed_offsets_.data();
            std::size_t count = 0;
            for (std::int64_t k = 0; k < part.count; ++k) {
                const float value = values[count] = factors[a_offsets[k]];
                offsets[count] = offsets[k];
                count += (meaning::w(value) << 1 | (keeps_zeros ? 1 : 0)) != 0 ? 1 : 0;
            }
            if (in_range)
                simd_->multiply_strips(std::span(strips_).subspan(row * strips_a_row, (end - row) * strips_a_row),
                                       {values.data(), count}, offsets);
        }
    });
    return in_range;
}

void NativeNests::multiply_elementwise(const SimpleNest& nest, const NestMethod& method, const NestPlaces& places) {
    for_each_part(nest, dense_depth, [&](Iterations part) {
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
    update.inner_target_offsets = offsets.inner_target;
    update.inner_b_offsets = offsets.inner_b;
    update.columns = b.columns;
    bool in_range = true;
    for (std::size_t row = 0; in_range && row < b.rows.size(); ++row) {
        update.target = first_element(*nest.target, places.target, row);
        update.a = method.a     ? first_element(*method.a, places.a, row)
                   : nest.scale ? reinterpret_cast<const float*>(places.lanes) + row * b.pitch
                                : &missing_factor;
        if (!packs)
            update.b = first_element(method.b, b, row);
        else if (row == 0 || !rows_share_b)
            update.b = packed(method.b, b.start + b.rows[row], b.stride, b.columns, offsets.b_rows, 0, b.pitch,
                              rows_share_b && b.rows.size() > 1);
        for_each_part(nest, dense_depth, [&](Iterations part) {
            update.target_offsets = offsets_of(nest, nest.target->access, part);
            if (nest.target->table) {
                in_range =
                    in_range && follow_table(nest, *nest.target, places.table.start + places.table.rows[row], part);
                update.target_offsets = std::span(listed_offsets_).first(part.count);
            }
            update.a_offsets = method.a ? offsets_of(nest, method.a->access, part) : even_offsets(0, part.count);
            update.b_offsets = packs ? offsets_of(nest, offsets.packed_b, part, offsets.outer_packed_b)
                                     : offsets_of(nest, method.b.access, part);
            if (in_range) simd_->update(update);
        });
    }
    return in_range;
}

}  // namespace spansim
