// Runs a kernel on intervals in place of numbers, for a whole box of instances at once. Where that leaves a branch
// undecided, the box is halved.

#include "isa/analysis/path_ranges.hpp"

#include <algorithm>

#include "isa/analysis/interval.hpp"

namespace spansim {
namespace {

Interval point_interval(Word word) { return {meaning::i(word), meaning::i(word)}; }

/// Any word, if a bound would wrap.
Interval unless_wrapped(std::int64_t low, std::int64_t high) {
    return low < Interval().low || high > Interval().high ? Interval() : Interval{low, high};
}

Interval truth_interval(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

Interval result_interval(Opcode opcode, const Interval& a, const Interval& b, const Interval& c) {
    if (a.is_point() && b.is_point() && c.is_point())
        return point_interval(
            info(opcode).compute(static_cast<Word>(a.low), static_cast<Word>(b.low), static_cast<Word>(c.low)));
    const bool apart = a.high < b.low || b.high < a.low;
    const bool truths = a.low >= 0 && a.high <= 1 && b.low >= 0 && b.high <= 1;
    const bool by_positive = b.is_point() && b.low > 0;
    switch (opcode) {
        case Opcode::imove: return a;
        case Opcode::iadd: return unless_wrapped(a.low + b.low, a.high + b.high);
        case Opcode::isub: return unless_wrapped(a.low - b.high, a.high - b.low);
        case Opcode::imul: {
            const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
            return unless_wrapped(low, high);
        }
        case Opcode::idiv: return by_positive ? Interval{a.low / b.low, a.high / b.low} : Interval();
        case Opcode::irem:
            if (!by_positive || a.low < 0) return {};
            return a.low / b.low == a.high / b.low ? Interval{a.low % b.low, a.high % b.low}
                                                   : Interval{0, b.low - 1};
        case Opcode::ishr:
            return b.is_point() ? Interval{a.low >> (b.low & 31), a.high >> (b.low & 31)} : Interval();
        case Opcode::iand: return truths ? Interval{a.low & b.low, a.high & b.high} : Interval();
        case Opcode::ior: return truths ? Interval{a.low | b.low, a.high | b.high} : Interval();
        case Opcode::imax: return {std::max(a.low, b.low), std::max(a.high, b.high)};
        case Opcode::imin: return {std::min(a.low, b.low), std::min(a.high, b.high)};
        case Opcode::ilt: return truth_interval(a.high < b.low, a.low >= b.high);
        case Opcode::ile: return truth_interval(a.high <= b.low, a.low > b.high);
        case Opcode::ieq: return truth_interval(false, apart);
        case Opcode::ine: return truth_interval(apart, false);
        case Opcode::iselect: return a.excludes_zero() ? b : a.is_point() ? c : Interval();
        default: return {};
    }
}

class PathRangeFinder {
public:
    PathRangeFinder(const KernelCode& kernel, std::span<const ArrayInfo> arrays, const PathRangeVisitor& visit)
        : kernel_(kernel),
          arrays_(arrays),
          visit_(visit),
          registers_(kernel.register_count),
          indices_(kernel.index_count) {
        for (std::size_t axis = 0; axis < kernel.extents.size(); ++axis)
            indices_[axis] = {0, kernel.extents[axis] - 1};
    }

    /// Visits the box that `indices_` holds, which is `count` consecutive instances from `first`.
    void visit_box(std::uint64_t first, std::uint64_t count) {
        path_.clear();
        if (execute(kernel_.body) != End::undecided) return visit_(first, count, &path_);
        if (count == 1) return visit_(first, 1, nullptr);
        Interval& axis = *std::ranges::find_if_not(indices_, &Interval::is_point);
        const Interval whole = axis;
        const std::int64_t length = whole.high - whole.low + 1, half = length / 2;
        const std::uint64_t in_first_half = count / length * half;
        axis = {whole.low, whole.low + half - 1};
        visit_box(first, in_first_half);
        axis = {whole.low + half, whole.high};
        visit_box(first + in_first_half, count - in_first_half);
        axis = whole;
    }

private:
    enum class End : std::uint8_t { reached, exited, undecided };

    Interval value_of(const Operand& operand) const {
        if (operand.is_register()) return registers_[operand.value];
        return operand.is_index() ? indices_[operand.value] : point_interval(operand.value);
    }

    End execute(const Block& block) {
        constexpr std::size_t longest_path = std::size_t{1} << 28;
        for (const Statement& statement : block) {
            End end = End::reached;
            if (statement.kind == Statement::Kind::instruction) {
                if (!execute(statement.instruction)) end = End::undecided;
            } else if (statement.kind == Statement::Kind::loop) {
                end = execute_loop(statement);
            } else {
                const Interval test = value_of(statement.test);
                const bool holds = test.excludes_zero();
                if ((!holds && !test.is_point()) || path_.size() >= longest_path) return End::undecided;
                path_.push_back(holds ? 1 : 0);
                if (statement.kind == Statement::Kind::exit && !holds) return End::exited;
                end = execute(holds ? statement.body : statement.otherwise);
            }
            if (end != End::reached) return end;
        }
        return End::reached;
    }

    End execute_loop(const Statement& loop) {
        const Interval begin = value_of(loop.begin), end = value_of(loop.end);
        const std::int64_t trips = std::max<std::int64_t>(0, end.high - begin.low);
        if (trips > 0 && !(begin.is_point() && end.is_point())) return End::undecided;
        if (!loop.is_counted_loop()) path_.push_back(static_cast<std::uint32_t>(trips));
        if (trips > 0 && is_static(loop.body)) {
            // One pass stands for every iteration, so it knows nothing of the registers that the body writes.
            for_each_statement(loop.body, [&](const Statement& statement) {
                if (statement.writes_register()) registers_[statement.instruction.result] = {};
            });
            indices_[loop.index] = {begin.low, end.low - 1};
            return execute(loop.body);
        }
        for (std::int64_t index = begin.low; index < begin.low + trips; ++index) {
            indices_[loop.index] = {index, index};
            if (const End how = execute(loop.body); how != End::reached)
                return how == End::exited ? End::reached : how;
        }
        return End::reached;
    }

    /// False if an access may be out of bounds.
    bool execute(const Instruction& instruction) {
        const auto& [opcode, result, operands, access] = instruction;
        if (!instruction.touches_memory()) {
            registers_[result] =
                result_interval(opcode, value_of(operands[0]), value_of(operands[1]), value_of(operands[2]));
            return true;
        }
        const auto within = [](const Interval& value, std::int64_t extent) {
            return value.low >= 0 && value.high < extent;
        };
        const bool in_bounds =
            std::ranges::all_of(access.computed, [&](auto& at) { return within(registers_[at.reg], at.extent); }) &&
            std::ranges::all_of(access.checked,
                                [&](auto& at) {
                                    return stays_within(at.affine, indices_, {0, at.extent - 1});
                                }) &&
            stays_within(access.affine, indices_, {0, arrays_[access.array].size - 1},
                         access.offset ? registers_[*access.offset] : Interval{0, 0});
        if (instruction.is_load()) registers_[result] = {};
        return in_bounds;
    }

    const KernelCode& kernel_;
    std::span<const ArrayInfo> arrays_;
    const PathRangeVisitor& visit_;
    std::vector<Interval> registers_, indices_;
    Path path_;
};

}  // namespace

void for_each_path_range(const KernelCode& kernel, std::span<const ArrayInfo> arrays,
                         const PathRangeVisitor& visit) {
    if (kernel.instances() > 0) PathRangeFinder(kernel, arrays, visit).visit_box(0, kernel.instances());
}

}  // namespace spansim
