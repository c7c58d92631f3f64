#include "isa/execute/lanes/masked_warp.hpp"

#include <algorithm>
#include <utility>

#include "isa/execute/lanes/table_lookup.hpp"

namespace spansim {
namespace {

/// A warp runs until its slowest lane leaves a loop, so kernels with exits get narrower ones.
constexpr std::int64_t widest_warp = 512, warp_with_exits = 128;
/// The lanes of a loop whose iterations take them.
constexpr std::int64_t most_iterations = 4096;
/// The extra vector takes writes past the last lane, and keeps registers out of each other's cache sets.
constexpr std::int64_t register_words = most_iterations + lane_multiple;

bool has_exits(const std::vector<LaneStatement>& statements) {
    return std::ranges::any_of(statements, [](auto& statement) {
        return statement.exits || has_exits(statement.body) || has_exits(statement.otherwise);
    });
}

std::int64_t nesting_depth(const std::vector<LaneStatement>& statements) {
    std::int64_t deepest = 0;
    for (const LaneStatement& statement : statements)
        deepest = std::max({deepest, nesting_depth(statement.body), nesting_depth(statement.otherwise)});
    return deepest + 1;
}

/// Sets the mask of the first `count` lanes.
LaneSpan first_lanes(Word* mask, std::int64_t count) {
    const LaneSpan span{0, divide_up(count, lane_multiple) * lane_multiple};
    chosen_simd()->fill(mask, 1, span.end);
    std::fill(mask + count, mask + span.end, 0);
    return span;
}

/// For each segment in turn, sums[its lane] = sums[its lane] op value, for each of its values.
template <std::size_t Code>
void reduce_segments(Word* sums, const Word* values, std::span<const LaneSegment> segments, bool sum_first) {
    constexpr auto meaning = meaning::table[Code].compute;
    if constexpr (meaning::table[Code].operands.size() == 2) {
        for (const LaneSegment& segment : segments) {
            Word sum = sums[segment.lane];
            const Word* end = values + segment.count;
            if (sum_first)
                for (; values != end; ++values) sum = meaning(sum, *values, 0);
            else
                for (; values != end; ++values) sum = meaning(*values, sum, 0);
            sums[segment.lane] = sum;
        }
    }
}

constexpr auto segment_reducers = []<std::size_t... Codes>(std::index_sequence<Codes...>) {
    return std::array{reduce_segments<Codes>...};
}
(std::make_index_sequence<meaning::table.size()>{});

}  // namespace

MaskedWarp::MaskedWarp(const LaneCode& code, std::span<const ArrayInfo> arrays)
    : code_(code),
      arrays_(arrays),
      width_(has_exits(code.statements) ? warp_with_exits : widest_warp),
      indices_(code.index_registers.size()),
      segment_room_(width_) {
    const std::int64_t own = code.register_count + 1, stack = 2 * nesting_depth(code.statements) + 2;
    next_free_ = buffer_.words((2 * own + 5 + stack) * register_words);
    for (Word** set : {&registers_, &other_registers_}) {
        *set = std::exchange(next_free_, next_free_ + own * register_words);
        for (const auto& [reg, value] : code.literals)
            std::fill_n(*set + reg * register_words, register_words, value);
    }
    for (Word** single : {&spare_, &addresses_, &owners_, &outcomes_, &nodes_})
        *single = std::exchange(next_free_, next_free_ + register_words);
}

Word* MaskedWarp::lanes(LaneRegister reg) const { return registers_ + reg * register_words; }

Word* MaskedWarp::outer_lanes(LaneRegister reg) const { return other_registers_ + reg * register_words; }

bool MaskedWarp::execute(std::span<std::byte* const> memory, std::uint64_t first, std::int64_t count) {
    simd_ = chosen_simd();
    memory_ = memory;
    place_instances(first, count);
    simd_->fill(nodes_, PathTree::root, width_);
    simd_->fill(outcomes_, PathTree::no_outcomes, width_);
    pending_outcomes_ = 0;
    Word* mask = std::exchange(next_free_, next_free_ + register_words);
    Active all{mask, first_lanes(mask, count)};
    const bool completed = execute(code_.statements, all);
    next_free_ = mask;
    flush_outcomes();
    return completed;
}

void MaskedWarp::place_instances(std::uint64_t first, std::int64_t count) {
    std::uint64_t period = 1;  // The instances for which the axis keeps its index.
    for (std::size_t axis = code_.extents.size(); axis-- > 0; period *= code_.extents[axis]) {
        const std::int64_t extent = code_.extents[axis];
        const auto start = static_cast<std::int64_t>(first / period % extent);
        const auto changes = static_cast<std::int64_t>((first + count - 1) / period - first / period);
        indices_[axis] = start + changes < extent ? Interval{start, start + changes} : Interval{0, extent - 1};
        Word* place = lanes(*code_.index_registers[axis]);
        std::uint64_t held = first % period;
        for (std::int64_t lane = 0, index = start; lane < count; held = 0) {
            const auto length = static_cast<std::int64_t>(
                std::min<std::uint64_t>(count - lane, period == 1 ? extent - index : period - held));
            simd_->count_words(place + lane, static_cast<Word>(index), period == 1 ? 1 : 0, length);
            lane += length;
            index = period == 1 || index + 1 == extent ? 0 : index + 1;
        }
    }
}

inline void MaskedWarp::compute(Opcode opcode, Word* result, const Word* a, const Word* b, const Word* c,
                                LaneSpan span) const {
    const std::int64_t at = span.first;
    simd_->compute[static_cast<std::size_t>(opcode)](result + at, a + at, b + at, c + at, span.end - at);
}

bool MaskedWarp::execute(const std::vector<LaneStatement>& statements, Active& active) {
    for (const LaneStatement& statement : statements) {
        if (active.lanes.empty()) return true;
        Word* result = statement.merges ? spare_ : lanes(statement.result);
        const auto& [a, b, c] = statement.operands;
        if (statement.kind == LaneStatement::Kind::compute)
            compute(statement.opcode, result, lanes(a), lanes(b), lanes(c), active.lanes);
        else if (statement.kind == LaneStatement::Kind::exit)
            active = branch(active, lanes(a), true, active.mask, true);
        else if (!(statement.kind == LaneStatement::Kind::condition ? execute_condition(statement, active)
                   : statement.kind != LaneStatement::Kind::loop    ? move(statement, result, active)
                   : statement.counted                              ? execute_counted_loop(statement, active)
                                                                    : execute_computed_loop(statement, active)))
            return false;
        if (statement.merges)
            compute(Opcode::iselect, lanes(statement.result), active.mask, spare_, lanes(statement.result),
                    active.lanes);
    }
    return true;
}

/// The active lanes whose test is as wanted. If they `choose`, the outcome becomes part of each active lane's Path.
MaskedWarp::Active MaskedWarp::branch(const Active& active, const Word* test, bool wanted, Word* mask,
                                      bool chooses) {
    const LaneSpan taken =
        simd_->narrow(mask, active.mask, test, wanted, chooses ? outcomes_ : nullptr, active.lanes);
    if (chooses && ++pending_outcomes_ == PathTree::most_outcomes) flush_outcomes();
    return {mask, taken};
}

void MaskedWarp::flush_outcomes() {
    if (std::exchange(pending_outcomes_, 0) == 0) return;
    Word *nodes = nodes_, *outcomes = outcomes_;
    for (std::int64_t lane = 0, width = width_; lane < width; ++lane)
        if (outcomes[lane] != PathTree::no_outcomes)
            nodes[lane] = paths_.after_outcomes(nodes[lane], outcomes[lane]);
    simd_->fill(outcomes_, PathTree::no_outcomes, width_);
}

bool MaskedWarp::execute_condition(const LaneStatement& statement, const Active& active) {
    Word* masks = std::exchange(next_free_, next_free_ + 2 * register_words);
    const Word* test = lanes(statement.operands[0]);
    Active taken = branch(active, test, true, masks, true);
    Active others =
        statement.otherwise.empty() ? Active{} : branch(active, test, false, masks + register_words, false);
    const bool completed = execute(statement.body, taken) && execute(statement.otherwise, others);
    next_free_ = masks;
    return completed;
}

bool MaskedWarp::execute_counted_loop(const LaneStatement& statement, const Active& active) {
    Word* mask = std::exchange(next_free_, next_free_ + register_words);
    Active inside = statement.exits ? branch(active, active.mask, true, mask, false) : active;
    bool completed = true;
    for (std::int64_t index = 0; completed && index < statement.loop.trips && !inside.lanes.empty(); ++index) {
        indices_[statement.loop.index] = {index, index};
        if (const auto reg = code_.index_registers[statement.loop.index])
            simd_->fill(lanes(*reg) + inside.lanes.first, static_cast<Word>(index),
                        inside.lanes.end - inside.lanes.first);
        completed = execute(statement.body, inside);
    }
    next_free_ = mask;
    return completed;
}

bool MaskedWarp::execute_computed_loop(const LaneStatement& statement, const Active& active) {
    flush_outcomes();
    const Word *begins = lanes(statement.operands[0]), *ends = lanes(statement.operands[1]);
    Interval reach{Interval().high, Interval().low};
    std::int64_t running = 0, like_previous = 0;
    Word* nodes = nodes_;
    for (std::int64_t lane = active.lanes.first; lane < active.lanes.end; ++lane) {
        if (active.mask[lane] == 0) continue;
        const std::int64_t begin = meaning::i(begins[lane]), end = meaning::i(ends[lane]);
        nodes[lane] = paths_.after_trips(nodes[lane], static_cast<Word>(std::max<std::int64_t>(0, end - begin)));
        reach = {std::min(reach.low, begin), std::max(reach.high, end - 1)};
        ++running;
        like_previous += lane > 0 && begins[lane] == begins[lane - 1] && ends[lane] == ends[lane - 1] ? 1 : 0;
    }
    if (reach.low > reach.high) return true;
    indices_[statement.loop.index] = reach;
    if (!statement.reductions.empty() && 8 * like_previous < 7 * running)
        return execute_iterations_in_lanes(statement, active);

    // The bounds are read once, so the loop keeps its own copies.
    Word* mask = std::exchange(next_free_, next_free_ + 2 * register_words);
    Word *last = mask + register_words, *index = lanes(statement.operands[2]);
    compute(Opcode::imove, last, ends, ends, ends, active.lanes);
    compute(Opcode::imove, index, begins, begins, begins, active.lanes);
    bool completed = true;
    for (Active inside = active; completed;) {
        compute(Opcode::ilt, spare_, index, last, last, inside.lanes);
        inside = branch(inside, spare_, true, mask, false);
        if (inside.lanes.empty()) break;
        completed = execute(statement.body, inside) && execute(statement.reductions, inside);
        compute(Opcode::iadd, index, index, mask, mask, inside.lanes);  // The mask is 1 in the active lanes.
    }
    next_free_ = mask;
    return completed;
}

/// Lanes whose trip counts differ would mostly wait for the longest, so this gives each iteration a lane instead.
bool MaskedWarp::execute_iterations_in_lanes(const LaneStatement& statement, const Active& active) {
    const Word *begins = lanes(statement.operands[0]), *ends = lanes(statement.operands[1]);
    std::int64_t count = 0;
    LaneSegment *first = segment_room_.data(), *next = first;
    const auto execute_all = [&] {
        segments_ = {first, std::exchange(next, first)};
        return execute_segments(statement, std::exchange(count, 0));
    };
    const auto [mask, span] = active;
    for (std::int64_t lane = span.first; lane < span.end; ++lane) {
        if (mask[lane] == 0) continue;
        for (std::int64_t begin = meaning::i(begins[lane]), end = meaning::i(ends[lane]); begin < end;) {
            const std::int64_t length = std::min(end - begin, most_iterations - count);
            *next++ = {static_cast<Word>(lane), static_cast<Word>(begin), length};
            begin += length;
            count += length;
            if (count == most_iterations && !execute_all()) return false;
        }
    }
    return count == 0 || execute_all();
}

bool MaskedWarp::execute_segments(const LaneStatement& statement, std::int64_t count) {
    std::swap(registers_, other_registers_);
    const bool completed = statement.gathered_term && rows_in_bounds(*statement.gathered_term)
                               ? gather_terms(*statement.gathered_term)
                               : execute_body(statement, count);
    for (const LaneStatement& reduction : statement.reductions) {
        const bool sum_first = reduction.operands[0] == reduction.result;
        Word* sums = outer_lanes(reduction.result);
        const Word* values = lanes(reduction.operands[sum_first ? 1 : 0]);
        if (reduction.opcode == Opcode::fadd)
            simd_->add_segments(reinterpret_cast<float*>(sums), reinterpret_cast<const float*>(values), segments_);
        else
            segment_reducers[static_cast<std::size_t>(reduction.opcode)](sums, values, segments_, sum_first);
    }
    std::swap(registers_, other_registers_);

    return completed;
}

/// Executes a loop's body, without its reductions, for the `count` iterations of the segments.
bool MaskedWarp::execute_body(const LaneStatement& loop, std::int64_t count) {
    Active iterations{next_free_, first_lanes(next_free_, count)};
    simd_->expand(lanes(loop.operands[2]), loop.inputs.empty() ? nullptr : owners_, segments_);
    for (const LaneRegister input : loop.inputs)
        simd_->words.gather(lanes(input), outer_lanes(input), width_, owners_, iterations.mask, iterations.lanes);
    return execute(loop.body, iterations);
}

/// Whether only a subscript in the table can put an access of the term out of bounds.
bool MaskedWarp::rows_in_bounds(const GatheredTerm& term) const {
    return std::ranges::all_of(std::array{term.table, term.source, term.factor.value_or(term.table)}, [&](auto at) {
        const Access& access = code_.accesses[at];
        const Interval offsets{0, access.offset ? access.computed[0].extent - 1 : 0};
        return stays_within(access.affine, indices_, {0, arrays_[access.array].size - 1}, offsets) &&
               std::ranges::all_of(access.checked, [&](const AffineSubscript& subscript) {
                   return stays_within(subscript.affine, indices_, {0, subscript.extent - 1});
               });
    });
}

/// As `execute_body`. Segments that continue each other, as the rows of a sparse matrix do, are taken together.
bool MaskedWarp::gather_terms(const GatheredTerm& term) {
    const auto elements = [&](std::size_t access, std::int64_t index) {
        const Access& found = code_.accesses[access];
        return reinterpret_cast<const Word*>(memory_[found.array]) + (found.affine.constant + index);
    };
    const Word limit = subscript_limit(code_.accesses[term.source].computed[0].extent);
    const Word* source = elements(term.source, 0);
    Word* terms = lanes(term.result);
    for (auto segment = segments_.begin(); segment != segments_.end();) {
        const std::int64_t first = meaning::i(segment->first);
        std::int64_t count = 0;
        for (; segment != segments_.end() && meaning::i(segment->first) == first + count; ++segment)
            count += segment->count;
        const Word *table = elements(term.table, first),
                   *factors = elements(term.factor.value_or(term.table), first);
        const auto copy = [=](std::int64_t at, Word element) { terms[at] = source[element]; };
        const auto multiply = [=](std::int64_t at, Word element) {
            terms[at] = meaning::w(meaning::f(factors[at]) * meaning::f(source[element]));
        };
        if (!(term.factor ? look_up(table, count, limit, factors, multiply)
                          : look_up(table, count, limit, table, copy)))
            return false;
        terms += count;
    }
    return true;
}

/// affine + offset in each lane, modulo 2^32. The result is good until the next call.
const Word* MaskedWarp::evaluate(const Affine& affine, const Word* offset, LaneSpan span) {
    auto constant = static_cast<Word>(affine.constant);
    terms_.clear();
    if (offset != nullptr) terms_.push_back({offset, 1});
    for (IndexId index = 0; index < affine.coefficients.size(); ++index) {
        const auto coefficient = static_cast<Word>(affine.coefficients[index]);
        if (indices_[index].is_point())
            constant += coefficient * static_cast<Word>(indices_[index].low);
        else if (coefficient != 0)
            terms_.push_back({lanes(*code_.index_registers[index]), coefficient});
    }
    if (constant == 0 && terms_.size() == 1 && terms_[0].coefficient == 1) return terms_[0].lanes;
    simd_->combine(addresses_, constant, terms_, span);
    return addresses_;
}

/// Whether affine + offset lies in [0, extent) in every active lane, given that the offset lies in `offsets`.
bool MaskedWarp::in_bounds(const Affine& affine, const Word* offset, const Interval& offsets, std::int64_t extent,
                           const Active& active) {
    if (stays_within(affine, indices_, {0, extent - 1}, offsets)) return true;
    if (stays_within(affine, indices_, Interval(), offsets))
        return simd_->active_below(evaluate(affine, offset, active.lanes), subscript_limit(extent), active.mask,
                                   active.lanes);
    // In 32 bits the sum might wrap back into range.
    std::vector<Interval> points = indices_;
    for (std::int64_t lane = active.lanes.first; lane < active.lanes.end; ++lane) {
        const auto value = [&](const Word* words) {
            return Interval{meaning::i(words[lane]), meaning::i(words[lane])};
        };
        for (IndexId index = 0; index < affine.coefficients.size(); ++index)
            if (affine.coefficients[index] != 0 && !indices_[index].is_point())
                points[index] = value(lanes(*code_.index_registers[index]));
        if (active.mask[lane] != 0 &&
            !stays_within(affine, points, {0, extent - 1}, offset ? value(offset) : offsets))
            return false;
    }
    return true;
}

bool MaskedWarp::move(const LaneStatement& statement, Word* result, const Active& active) {
    const Access& access = code_.accesses[statement.access];
    const ArrayInfo& array = arrays_[access.array];
    Interval offsets{0, 0};
    for (const auto& [reg, stride, extent] : access.computed) {
        if (!simd_->active_below(lanes(reg), subscript_limit(extent), active.mask, active.lanes)) return false;
        (stride < 0 ? offsets.low : offsets.high) += stride * (extent - 1);
    }
    for (const AffineSubscript& subscript : access.checked)
        if (!in_bounds(subscript.affine, nullptr, {0, 0}, subscript.extent, active)) return false;
    const Word* offset = access.offset ? lanes(*access.offset) : nullptr;
    if (!in_bounds(access.affine, offset, offsets, array.size, active)) return false;

    const Word* elements = evaluate(access.affine, offset, active.lanes);
    const Simd::Moves& moves = simd_->moves(array.type);
    if (statement.kind == LaneStatement::Kind::load)
        moves.gather(result, memory_[access.array], array.size, elements, active.mask, active.lanes);
    else
        moves.scatter(lanes(statement.operands[0]), memory_[access.array], elements, active.mask, active.lanes);
    return true;
}

}  // namespace spansim
