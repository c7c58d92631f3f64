#include "isa/execute/lanes/static_warp.hpp"

#include <algorithm>

#include "isa/execute/lanes/table_lookup.hpp"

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
    for (const auto& [reg, value] : job.code.literals)
        simd_.fill(lanes(reg), value, job.code.read_in_all_lanes[reg] ? register_words_ : 1);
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

bool StaticWarp::execute(std::span<const LaneStatement> statements) {
    const auto interrupts_computing = [](const LaneStatement& statement) {
        return statement.kind != LaneStatement::Kind::compute || statement.shortcut != Shortcut::none;
    };
    for (std::size_t count = 0; !statements.empty(); statements = statements.subspan(count)) {
        const LaneStatement& first = statements[0];
        count = shortcut_length(statements);
        if (count > 0) {
            if (!(first.shortcut == Shortcut::table_copy ? copy_through_table(statements)
                                                         : execute_sum(statements.first(count))))
                return false;
        } else if (first.kind == LaneStatement::Kind::compute) {
            count = std::ranges::find_if(statements.subspan(1), interrupts_computing) - statements.begin();
            compute(statements.first(count));
        } else {
            count = 1;
            if (!(first.kind == LaneStatement::Kind::loop ? execute_loop(first) : move(first))) return false;
        }
    }
    return true;
}

/// How many of the statements native code can execute as one in this warp; 0 if none.
std::size_t StaticWarp::shortcut_length(std::span<const LaneStatement> statements) const {
    const Shortcut shortcut = statements[0].shortcut;
    if (shortcut == Shortcut::none) return 0;
    if (shortcut == Shortcut::table_copy) return copies_rows(job_, layout_.column_axis, statements) ? 3 : 0;
    const auto& method = layout_.methods[*statements[1].nest];
    if (!method || method->kind != NestMethod::Kind::matrix) return 0;
    // A product writes whole vectors.
    const bool stores = shortcut == Shortcut::stored_sum && columns_ % simd_.width == 0 &&
                        job_.stride(statements[2].access, layout_.column_axis) == 1;
    return stores ? 3 : 2;
}

bool StaticWarp::execute_sum(std::span<const LaneStatement> statements) {
    const std::size_t nest = *statements[1].nest;
    NestPlaces places;
    places.starts_at_constant = true;
    if (statements.size() > 2) {
        places.stored = job_.data<float>(statements[2].access);
        places.target = locate_affine(statements[2].access);
    }
    return execute_nest(nest, places);
}

bool StaticWarp::copy_through_table(std::span<const LaneStatement> statements) {
    const auto row_of = [&](const LaneStatement& statement, std::int64_t row) {
        const WarpAccess place = locate_affine(statement.access);
        return job_.data<Word>(statement.access) + (place.start + place.rows[row]);
    };
    const Word limit = subscript_limit(job_.code.accesses[statements[1].access].computed[0].extent);
    for (std::int64_t row = 0; row < rows_; ++row) {
        const Word* source = row_of(statements[1], row);
        Word* target = row_of(statements[2], row);
        if (!look_up(row_of(statements[0], row), columns_, limit, target,
                     [=](std::int64_t column, Word element) { target[column] = source[element]; }))
            return false;
    }
    return true;
}

/// Uniform statements read only the first lane.
void StaticWarp::set_uniform(LaneRegister reg, Word value) {
    *lanes(reg) = value;
    if (job_.code.read_in_all_lanes[reg]) simd_.fill(lanes(reg), value, rows_ * pitch_);
}

void StaticWarp::compute(std::span<const LaneStatement> statements) {
    for (const LaneStatement& statement : statements)
        if (const auto& [a, b, c] = statement.operands; statement.uniform)
            set_uniform(statement.result, info(statement.opcode).compute(*lanes(a), *lanes(b), *lanes(c)));
    // A piece of the warp at a time, so that intermediate results stay in the L1 cache.
    constexpr std::int64_t piece = 1024;
    for (std::int64_t at = 0, end = rows_ * pitch_; at < end; at += piece)
        for (const LaneStatement& statement : statements) {
            if (statement.uniform) continue;
            const auto& [a, b, c] = statement.operands;
            simd_.compute[static_cast<std::size_t>(statement.opcode)](lanes(statement.result) + at, lanes(a) + at,
                                                                      lanes(b) + at, lanes(c) + at,
                                                                      std::min(piece, end - at));
        }
}

bool StaticWarp::execute_nest(std::size_t number, NestPlaces places) {
    const SimpleNest& nest = job_.code.nests[number];
    const NestMethod& method = *layout_.methods[number];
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
    if (statement.nest && layout_.methods[*statement.nest]) return execute_nest(*statement.nest, {});
    std::int64_t& index = indices_[statement.loop.index];
    for (; index < statement.loop.trips; ++index) {
        if (const auto reg = job_.code.index_registers[statement.loop.index])
            set_uniform(*reg, static_cast<Word>(index));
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
