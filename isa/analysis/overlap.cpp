#include "isa/analysis/overlap.hpp"

#include <algorithm>

#include "isa/analysis/interval.hpp"

namespace spansim {
namespace {

using Wide = __int128_t;

Wide floor_divide(Wide a, Wide b) { return a / b - (a % b < 0 ? 1 : 0); }

Wide greatest_common_divisor(Wide a, Wide b) { return b == 0 ? a : greatest_common_divisor(b, a % b); }

/// A bounded linear Diophantine equation, searched from the largest coefficient down. For subscripts that number
/// elements as digits do, each level has only a candidate or two.
class Equation {
public:
    explicit Equation(std::vector<Term> terms) {
        for (Term& term : terms)
            if (term.coefficient < 0) term = {-term.coefficient, -term.high, -term.low};
        std::ranges::sort(terms, std::greater{}, &Term::coefficient);
        for (const Term& term : terms) {
            if (term.coefficient == 0) break;
            if (terms_.empty() || terms_.back().coefficient != term.coefficient)
                terms_.push_back({term.coefficient});
            terms_.back().low += term.low;
            terms_.back().high += term.high;
        }
        rest_.resize(terms_.size() + 1);
        for (std::size_t at = terms_.size(); at-- > 0;) {
            const Term& term = terms_[at];
            rest_[at] = {greatest_common_divisor(term.coefficient, rest_[at + 1].coefficient),
                         rest_[at + 1].low + term.coefficient * term.low,
                         rest_[at + 1].high + term.coefficient * term.high};
        }
    }

    bool may_sum_to(Wide target, std::size_t from = 0) {
        if (target < rest_[from].low || target > rest_[from].high) return false;
        if (from == terms_.size()) return true;
        if (target % rest_[from].coefficient != 0) return false;
        const Term& term = terms_[from];
        const Wide least = std::max(term.low, -floor_divide(rest_[from + 1].high - target, term.coefficient));
        const Wide most = std::min(term.high, floor_divide(target - rest_[from + 1].low, term.coefficient));
        for (Wide value = least; value <= most; ++value)
            if (--tries_left_ < 0 || may_sum_to(target - value * term.coefficient, from + 1)) return true;
        return false;
    }

private:
    std::vector<Term> terms_;
    /// Of the terms from each on: their common divisor, and the least and greatest sum.
    std::vector<Term> rest_;
    int tries_left_ = 20'000;
};

/// Whether a's element can equal b's, where `terms` already holds what their axes add to a - b.
bool may_meet(std::vector<Term> terms, const Footprint& a, const Footprint& b) {
    terms.insert(terms.end(), a.others.begin(), a.others.end());
    for (const Term& term : b.others) terms.push_back({-term.coefficient, term.low, term.high});
    return Equation(std::move(terms)).may_sum_to(b.constant - a.constant);
}

std::vector<Term> independent_axes(const Footprint& a, const Footprint& b) {
    std::vector<Term> terms = a.axes;
    for (const Term& term : b.axes) terms.push_back({-term.coefficient, term.low, term.high});
    return terms;
}

/// Whether a in one instance can meet b in an instance that is earlier along some axis.
bool may_meet_earlier_instance(const Footprint& a, const Footprint& b) {
    const std::size_t axes = a.axes.size();
    for (std::size_t axis = 0; axis < axes; ++axis) {
        const Wide last = a.axes[axis].high;
        if (last == 0) continue;
        // With a's index = b's index + distance: a x distance + (a - b) x b's index.
        std::vector<Term> terms = independent_axes(a, b);
        terms[axis] = {a.axes[axis].coefficient, 1, last};
        terms[axes + axis] = {a.axes[axis].coefficient - b.axes[axis].coefficient, 0, last - 1};
        if (may_meet(std::move(terms), a, b)) return true;
    }
    return false;
}

class FootprintCollector {
public:
    explicit FootprintCollector(const KernelCode& kernel)
        : axes_(kernel.extents.size()), ranges_(kernel.index_count) {
        for (std::size_t axis = 0; axis < axes_; ++axis) ranges_[axis] = {0, kernel.extents[axis] - 1};
        if (kernel.instances() > 0) collect(kernel.body);
    }

    std::vector<Footprint> found;

private:
    Interval range_of(const Operand& operand) const {
        if (operand.is_index()) return ranges_[operand.value];
        if (operand.is_literal()) return {meaning::i(operand.value), meaning::i(operand.value)};
        return {};
    }

    void collect(const Block& block) {
        for (const Statement& statement : block) {
            if (statement.kind == Statement::Kind::loop) {
                const Interval range{range_of(statement.begin).low, range_of(statement.end).high - 1};
                if (range.low > range.high) continue;
                ranges_[statement.index] = range;
            }
            if (statement.instruction.touches_memory()) add(statement.instruction);
            collect(statement.body);
            collect(statement.otherwise);
        }
    }

    void add(const Instruction& instruction) {
        const Access& access = instruction.access;
        Footprint& footprint = found.emplace_back();
        footprint.array = access.array;
        footprint.writes = instruction.is_store();
        footprint.first = footprint.last = footprint.constant = access.affine.constant;
        const auto add_term = [&](std::vector<Term>& terms, const Term& term) {
            terms.push_back(term);
            footprint.first += std::min(term.coefficient * term.low, term.coefficient * term.high);
            footprint.last += std::max(term.coefficient * term.low, term.coefficient * term.high);
        };
        for (IndexId index = 0; index < ranges_.size(); ++index) {
            const Term term{access.affine.coefficient(index), ranges_[index].low, ranges_[index].high};
            if (index < axes_ || term.coefficient != 0)
                add_term(index < axes_ ? footprint.axes : footprint.others, term);
        }
        for (const auto& subscript : access.computed)
            add_term(footprint.others, {subscript.stride, 0, subscript.extent - 1});
        footprint.may_leave_axis = std::ranges::any_of(access.checked, [&](const AffineSubscript& subscript) {
            return !stays_within(subscript.affine, ranges_, {0, subscript.extent - 1});
        });
    }

    std::size_t axes_;
    std::vector<Interval> ranges_;
};

}  // namespace

std::vector<Footprint> footprints(const KernelCode& kernel) { return FootprintCollector(kernel).found; }

bool may_leave_bounds(std::span<const Footprint> footprints, std::span<const ArrayInfo> arrays) {
    return std::ranges::any_of(footprints, [&](const Footprint& footprint) {
        return footprint.may_leave_axis || footprint.first < 0 || footprint.last >= arrays[footprint.array].size;
    });
}

bool may_conflict(const Footprint& a, const Footprint& b) {
    if (a.array != b.array || (!a.writes && !b.writes) || a.last < b.first || b.last < a.first) return false;
    return may_meet(independent_axes(a, b), a, b);
}

std::vector<ArrayId> contested_arrays(std::span<const Footprint> footprints) {
    std::vector<ArrayId> contested;
    for (const Footprint& a : footprints) {
        if (!a.writes || std::ranges::count(contested, a.array) > 0) continue;
        const bool races = std::ranges::any_of(footprints, [&](const Footprint& b) {
            return may_conflict(a, b) && (may_meet_earlier_instance(a, b) || may_meet_earlier_instance(b, a));
        });
        if (races) contested.push_back(a.array);
    }
    return contested;
}

}  // namespace spansim
