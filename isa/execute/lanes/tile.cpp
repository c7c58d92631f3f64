#include "isa/execute/lanes/tile.hpp"

#include <algorithm>
#include <numeric>

namespace spansim {
namespace {

/// All tasks share a thread's slots, which so stay in its cache.
Word* thread_slots(std::size_t words) {
    thread_local Buffer buffer;
    if (buffer.size() < words * sizeof(Word)) buffer = Buffer(words * sizeof(Word));
    return reinterpret_cast<Word*>(buffer.data());
}

}  // namespace

TileRunner::TileRunner(const LaneJob& job, const TileLayout& layout, Multiplier& multiplier)
    : job_(job),
      layout_(layout),
      multiplier_(multiplier),
      // The extra vector keeps slots from falling into the same cache sets.
      slot_size_(layout.tile_rows * pitch_ + lane_multiple),
      slots_(thread_slots((job.code.slot_count + 1) * slot_size_)),
      indices_(job.code.index_slots.size()),
      row_starts_(job.code.accesses.size() * layout.tile_rows) {
    for (const auto& [slot, value] : job.code.literals) simd_.fill(lanes(slot), value, slot_size_);
}

bool TileRunner::run(std::int64_t tile) {
    const std::int64_t first_row = tile / layout_.column_tiles() * layout_.tile_rows;
    const std::int64_t first_column = tile % layout_.column_tiles() * layout_.tile_columns;
    rows_ = std::min(layout_.tile_rows, layout_.rows - first_row);
    columns_ = std::min(layout_.tile_columns, layout_.columns - first_column);
    place_rows(first_row, first_column);
    return run(job_.code.steps);
}

void TileRunner::place_rows(std::int64_t first_row, std::int64_t first_column) {
    const std::size_t accesses = job_.code.accesses.size();
    const auto starts_of = [&](std::size_t access) { return &row_starts_[access * layout_.tile_rows]; };
    for (std::size_t access = 0; access < accesses; ++access)
        std::fill_n(
            starts_of(access), rows_,
            job_.code.accesses[access].affine.constant + first_column * job_.stride(access, layout_.column_axis));
    if (const auto slot = job_.index_slot(layout_.column_axis))
        for (std::int64_t row = 0; row < rows_; ++row)
            std::iota(lanes(*slot) + row * pitch_, lanes(*slot) + (row + 1) * pitch_,
                      static_cast<Word>(first_column));

    auto& places = shifted_rows_[0];
    places.resize(rows_);
    std::int64_t period = 1;  // Rows for which the axis keeps its index.
    for (auto axis = layout_.row_axes.rbegin(); axis != layout_.row_axes.rend(); ++axis) {
        const std::int64_t extent = job_.extent(*axis);
        if (extent == 1 && !job_.index_slot(*axis)) continue;
        std::int64_t index = first_row / period % extent, held = first_row % period;
        for (auto& place : places) {
            place = index;
            if (++held < period) continue;
            held = 0;
            index = index + 1 == extent ? 0 : index + 1;
        }
        period *= extent;
        for (std::size_t access = 0; access < accesses; ++access)
            if (const std::int64_t stride = job_.stride(access, *axis); stride != 0)
                for (std::int64_t row = 0, *starts = starts_of(access); row < std::ssize(places); ++row)
                    starts[row] += places[row] * stride;
        if (const auto slot = job_.index_slot(*axis))
            for (std::int64_t row = 0; row < rows_; ++row)
                simd_.fill(lanes(*slot) + row * pitch_, static_cast<Word>(places[row]), pitch_);
    }
}

bool TileRunner::run(const std::vector<LaneStep>& steps) {
    for (const LaneStep& step : steps) {
        if (step.kind == LaneStep::Kind::compute)
            simd_.compute[static_cast<std::size_t>(step.opcode)](lanes(step.result), lanes(step.operands[0]),
                                                                 lanes(step.operands[1]), lanes(step.operands[2]),
                                                                 rows_ * pitch_);
        else if (!(step.kind == LaneStep::Kind::loop ? run_loop(step) : move(step)))
            return false;
    }
    return true;
}

bool TileRunner::run_loop(const LaneStep& step) {
    if (step.contraction && layout_.products[*step.contraction]) {
        const Contraction& contraction = job_.code.contractions[*step.contraction];
        const Product& product = *layout_.products[*step.contraction];
        for (const auto factor : contraction.factors)
            if (!in_range(job_.code.accesses[factor])) return false;
        multiplier_.multiply(contraction, product, product.a ? locate(*product.a, shifted_rows_[0]) : TileAccess{},
                             locate(product.b, shifted_rows_[1]), reinterpret_cast<float*>(lanes(contraction.sum)));
        return true;
    }
    std::int64_t& index = indices_[step.loop.index];
    for (; index < step.loop.trips; ++index) {
        if (const auto slot = job_.code.index_slots[step.loop.index])
            simd_.fill(lanes(*slot), static_cast<Word>(index), rows_ * pitch_);
        if (!run(step.body)) return false;
    }
    index = 0;
    return true;
}

bool TileRunner::in_range(const Access& access) const {
    return std::ranges::all_of(access.computed, [&](const ComputedSubscript& subscript) {
        const auto limit = static_cast<Word>(std::clamp<std::int64_t>(subscript.extent, 0, meaning::sign_bit));
        return simd_.all_below(lanes(subscript.reg), rows_, layout_.varies[subscript.reg] ? columns_ : 1, pitch_,
                               limit);
    });
}

TileAccess TileRunner::locate(std::size_t access, std::vector<std::int64_t>& shifted_rows) const {
    const Access& definition = job_.code.accesses[access];
    TileAccess place{0, std::span(row_starts_).subspan(access * layout_.tile_rows, rows_), columns_,
                     job_.stride(access, layout_.column_axis), pitch_};
    for (std::size_t index = job_.code.extents.size(); index < definition.affine.coefficients.size(); ++index)
        place.start += definition.affine.coefficients[index] * indices_[index];
    if (!definition.offset) return place;
    const Word* offsets = lanes(*definition.offset);
    if (layout_.varies[*definition.offset]) {
        place.offsets = offsets;
    } else {
        shifted_rows.resize(rows_);
        for (std::size_t row = 0; row < place.rows.size(); ++row)
            shifted_rows[row] = place.rows[row] + meaning::i(offsets[row * place.pitch]);
        place.rows = shifted_rows;
    }
    return place;
}

bool TileRunner::move(const LaneStep& step) {
    if (!in_range(job_.code.accesses[step.access])) return false;
    const TileAccess place = locate(step.access, shifted_rows_[0]);
    const auto move_elements = [&](auto* array, auto load, auto store) {
        step.kind == LaneStep::Kind::load ? load(lanes(step.result), array, place)
                                          : store(lanes(step.operands[0]), array, place);
    };
    if (job_.array_of(step.access).type == ElementType::signed_byte && step.kind == LaneStep::Kind::load)
        simd_.load_signed_bytes(lanes(step.result), job_.data<std::int8_t>(step.access), place);
    else if (job_.array_of(step.access).element_bytes() == 1)
        move_elements(job_.data<std::uint8_t>(step.access), simd_.load_bytes, simd_.store_bytes);
    else
        move_elements(job_.data<Word>(step.access), simd_.load_words, simd_.store_words);
    return true;
}

}  // namespace spansim
