#include "isa/execute/lanes/static_warp.hpp"

#include <algorithm>

namespace spansim {
namespace {

/// All tasks share a thread's registers, which so stay in its cache.
Word* thread_registers(std::size_t words) {
    thread_local Buffer buffer;
    return buffer.words(words);
}

}  // namespace

StaticWarp::StaticWarp(const LaneJob& job, const WarpLayout& layout, NativeNests& nests)
    : job_(job),
      layout_(layout),
      nests_(nests),
      // The extra vector keeps registers from falling into the same cache sets.
      register_words_(layout.warp_rows * pitch_ + lane_multiple),
      registers_(thread_registers((job.code.register_count + 1) * register_words_)),
      indices_(job.code.index_registers.size()),
      row_starts_(job.code.accesses.size() * row_pitch_),
      place_(layout.row_axes.size()) {
    for (std::size_t axis = 0; axis < job.axis_count(); ++axis)
        if (const auto reg = job.index_register(axis); reg && job.extent(axis) == 1)
            simd_.fill(lanes(*reg), 0, register_words_);
    for (const auto& [reg, value] : job.code.literals) simd_.fill(lanes(reg), value, register_words_);
}

bool StaticWarp::execute(std::int64_t warp) {
    const std::int64_t first_row = warp / layout_.column_warps() * layout_.warp_rows;
    const std::int64_t first_column = warp % layout_.column_warps() * layout_.warp_columns;
    rows_ = std::min(layout_.warp_rows, layout_.rows - first_row);
    columns_ = std::min(layout_.warp_columns, layout_.columns - first_column);
    place_rows(first_row, first_column);
    return execute(job_.code.statements);
}

void StaticWarp::place_rows(std::int64_t first_row, std::int64_t first_column) {
    const auto& axes = layout_.row_axes;
    for (std::size_t at = axes.size(); at-- > 0; first_row /= job_.extent(axes[at]))
        place_[at] = first_row % job_.extent(axes[at]);
    if (const auto reg = job_.index_register(layout_.column_axis))
        for (std::int64_t row = 0; row < rows_; ++row)
            simd_.count_words(lanes(*reg) + row * pitch_, static_cast<Word>(first_column), 1, pitch_);

    // Each pass places the rows up to the end of the fastest axis.
    for (std::int64_t row = 0, count = 1; row < rows_; row += count) {
        if (!axes.empty()) count = std::min(rows_ - row, job_.extent(axes.back()) - place_.back());
        for (std::size_t access = 0; access < job_.code.accesses.size(); ++access) {
            std::int64_t start = job_.code.accesses[access].affine.constant +
                                 first_column * job_.stride(access, layout_.column_axis);
            std::int64_t stride = 0;
            for (std::size_t at = 0; at < axes.size(); ++at)
                start += place_[at] * (stride = job_.stride(access, axes[at]));
            simd_.count_rows(&row_starts_[access * row_pitch_ + row], start, stride, count);
        }
        for (std::size_t at = 0; at < axes.size(); ++at)
            if (const auto reg = job_.index_register(axes[at]))
                for (std::int64_t next = 0; next < count; ++next)
                    simd_.fill(lanes(*reg) + (row + next) * pitch_,
                               static_cast<Word>(place_[at] + (at + 1 == axes.size() ? next : 0)), pitch_);
        for (std::size_t at = axes.size(); at-- > 0; place_[at] = 0)
            if ((place_[at] += at + 1 == axes.size() ? count : 1) < job_.extent(axes[at])) break;
    }
}

bool StaticWarp::execute(const std::vector<LaneStatement>& statements) {
    for (auto statement = statements.begin(); statement != statements.end(); ++statement) {
        const auto first = statement;
        while (statement != statements.end() && statement->kind == LaneStatement::Kind::compute) ++statement;
        if (statement != first) compute({first, statement});
        if (statement == statements.end()) break;
        if (!(statement->kind == LaneStatement::Kind::loop ? execute_loop(*statement) : move(*statement)))
            return false;
    }
    return true;
}

/// A piece of the warp at a time, so that intermediate results stay in the L1 cache.
void StaticWarp::compute(std::span<const LaneStatement> statements) {
    constexpr std::int64_t piece = 1024;
    for (std::int64_t at = 0, end = rows_ * pitch_; at < end; at += piece)
        for (const LaneStatement& statement : statements) {
            const auto& [a, b, c] = statement.operands;
            simd_.compute[static_cast<std::size_t>(statement.opcode)](lanes(statement.result) + at, lanes(a) + at,
                                                                      lanes(b) + at, lanes(c) + at,
                                                                      std::min(piece, end - at));
        }
}

bool StaticWarp::execute_nest(const SimpleNest& nest, const NestMethod& method) {
    NestPlaces places;
    bool subscripts_in_range = true;
    const auto place = [&](const NestElement& element, std::vector<std::int64_t>& shifted_rows) {
        if (element.table) {
            places.table = locate_affine(*element.table);
            return locate_affine(element.access);
        }
        subscripts_in_range = subscripts_in_range && in_range(job_.code.accesses[element.access]);
        return locate(element.access, shifted_rows);
    };
    if (method.a) places.a = place(*method.a, shifted_rows_[0]);
    places.b = place(method.b, shifted_rows_[1]);
    if (nest.target) places.target = place(*nest.target, shifted_rows_[2]);
    if (const auto reg = nest.sum ? nest.sum : nest.scale) places.lanes = lanes(*reg);
    return subscripts_in_range && nests_.execute(nest, method, places);
}

bool StaticWarp::execute_loop(const LaneStatement& statement) {
    if (statement.nest && layout_.methods[*statement.nest])
        return execute_nest(job_.code.nests[*statement.nest], *layout_.methods[*statement.nest]);
    std::int64_t& index = indices_[statement.loop.index];
    for (; index < statement.loop.trips; ++index) {
        if (const auto reg = job_.code.index_registers[statement.loop.index])
            simd_.fill(lanes(*reg), static_cast<Word>(index), rows_ * pitch_);
        if (!execute(statement.body)) return false;
    }
    index = 0;
    return true;
}

bool StaticWarp::in_range(const Access& access) const {
    return std::ranges::all_of(access.computed, [&](const ComputedSubscript& subscript) {
        return simd_.all_below(lanes(subscript.reg), rows_, layout_.varies[subscript.reg] ? columns_ : 1, pitch_,
                               subscript_limit(subscript.extent));
    });
}

WarpAccess StaticWarp::locate_affine(std::size_t access) const {
    const auto& coefficients = job_.code.accesses[access].affine.coefficients;
    WarpAccess place{0, std::span(row_starts_).subspan(access * row_pitch_, rows_), columns_,
                     job_.stride(access, layout_.column_axis), pitch_};
    for (std::size_t index = job_.code.extents.size(); index < coefficients.size(); ++index)
        place.start += coefficients[index] * indices_[index];
    return place;
}

WarpAccess StaticWarp::locate(std::size_t access, std::vector<std::int64_t>& shifted_rows) const {
    const Access& definition = job_.code.accesses[access];
    WarpAccess place = locate_affine(access);
    if (!definition.offset) return place;
    if (std::ranges::any_of(definition.computed, [&](auto& subscript) { return layout_.varies[subscript.reg]; })) {
        place.offsets = lanes(*definition.offset);
        return place;
    }
    shifted_rows.assign(place.rows.begin(), place.rows.end());
    for (const ComputedSubscript& subscript : definition.computed)
        for (std::size_t row = 0; row < shifted_rows.size(); ++row)
            shifted_rows[row] += meaning::i(lanes(subscript.reg)[row * place.pitch]) * subscript.stride;
    place.rows = shifted_rows;
    return place;
}

bool StaticWarp::move(const LaneStatement& statement) {
    if (!in_range(job_.code.accesses[statement.access])) return false;
    const WarpAccess place = locate(statement.access, shifted_rows_[0]);
    const Simd::Moves& moves = simd_.moves(job_.array_of(statement.access).type);
    if (statement.kind == LaneStatement::Kind::load)
        moves.load(lanes(statement.result), job_.data<void>(statement.access), place);
    else
        moves.store(lanes(statement.operands[0]), job_.data<void>(statement.access), place);
    return true;
}

}  // namespace spansim
