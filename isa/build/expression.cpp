#include "isa/expression.hpp"

#include <fmt/format.h>

#include "isa/build/builder.hpp"

namespace spansim {
namespace {

using detail::Builder;
using detail::Emit;

/// Keeps sums of a few products of these within 64 bits.
std::int64_t modest(__int128_t number) {
    constexpr std::int64_t largest = std::int64_t{1} << 56;
    if (number > largest || number < -largest) throw InputError("a subscript is beyond 2^56");
    return static_cast<std::int64_t>(number);
}

/// The operands are recorded in the order given, and then the instruction.
template <class Result, class... Arguments>
Result apply(Opcode opcode, Arguments... arguments) {
    return Result([opcode, ... emit = std::move(arguments).release()] {
        return Builder::current().emit(opcode, {emit()...});
    });
}

/// a > b as b < a, with a still recorded first.
template <class Argument>
IntExpression apply_swapped(Opcode opcode, Argument a, Argument b) {
    return IntExpression([opcode, left = std::move(a).release(), right = std::move(b).release()] {
        const Operand first = left();
        return Builder::current().emit(opcode, {right(), first});
    });
}

}  // namespace

Index Index::scaled(std::int64_t factor) const {
    Affine product = affine_;
    product.constant = modest(__int128_t{product.constant} * factor);
    for (auto& coefficient : product.coefficients) coefficient = modest(__int128_t{coefficient} * factor);
    return Index(std::move(product));
}

Index operator+(const Index& a, const Index& b) {
    Affine sum = a.affine();
    sum.constant = modest(__int128_t{sum.constant} + b.affine().constant);
    sum.coefficients.resize(std::max(sum.coefficients.size(), b.affine().coefficients.size()));
    for (IndexId index = 0; index < sum.coefficients.size(); ++index)
        sum.coefficients[index] = modest(sum.coefficients[index] + b.affine().coefficient(index));
    return Index(std::move(sum));
}

Index operator-(const Index& a, const Index& b) { return a + -b; }

namespace detail {

Emit literal(float value) {
    return [value] { return Operand{Operand::Kind::literal, meaning::w(value)}; };
}

Emit literal(std::int64_t value) {
    if (value != static_cast<std::int32_t>(value))
        throw InputError(fmt::format("the constant {} does not fit in a kernel's 32-bit integers", value));
    return [value] { return literal_operand(value); };
}

Emit index_value(Affine affine) {
    return [affine = std::move(affine)] {
        Builder& builder = Builder::current();
        builder.check_scope(affine);
        std::optional<Operand> sum;
        const auto add = [&](Operand term) { sum = sum ? builder.emit(Opcode::iadd, {*sum, term}) : term; };
        std::vector<Operand> subtracted;
        for (IndexId index = 0; index < affine.coefficients.size(); ++index) {
            const auto coefficient = affine.coefficients[index];
            const Operand term{Operand::Kind::index, index};
            if (coefficient == 1)
                add(term);
            else if (coefficient == -1)
                subtracted.push_back(term);
            else if (coefficient != 0)
                add(builder.emit(Opcode::imul, {term, literal(coefficient)()}));
        }
        if (affine.constant != 0 || !sum) add(literal(affine.constant)());
        for (const Operand& term : subtracted) sum = builder.emit(Opcode::isub, {*sum, term});
        return *sum;
    };
}

Emit register_value(Register reg) {
    return [reg] {
        if (reg >= Builder::current().code.register_count)
            throw InputError("a kernel uses a Float or an Int of another kernel; pass values through an array");
        if (Builder::current().maybe_unset.contains(reg))
            throw InputError(
                "a kernel uses a Float or an Int after the branch or loop in which it was made, which may not have "
                "run; declare it before that");
        return Operand{Operand::Kind::reg, reg};
    };
}

Register new_variable(Opcode move, const Emit& value) {
    Builder& builder = Builder::current();
    const Register first_new = builder.code.register_count;
    const Operand operand = value();
    return operand.is_register() && operand.value >= first_new ? operand.value
                                                               : builder.emit(move, {operand}).value;
}

void assign(Register target, Opcode move, const Emit& value) {
    register_value(target)();
    // Whichever instruction makes the value can as well leave it in the target.
    new_variable(move, value);
    Builder::current().block->back().instruction.result = target;
}

Register new_variable_if_read(Opcode move, const Emit& value) {
    const Register reg = new_variable(move, value);
    Builder::current().needed_only_if_read.insert(reg);
    return reg;
}

Register moved_variable(Opcode move, Register source) {
    Builder* builder = Builder::current_if_any();
    if (builder == nullptr || source >= builder->code.register_count) return source;
    const Register reg = builder->emit(move, {Operand{Operand::Kind::reg, source}}).value;
    builder->moved_by_cpp.insert(reg);
    if (builder->maybe_unset.contains(source)) builder->maybe_unset.insert(reg);
    return reg;
}

}  // namespace detail

using F = FloatExpression;
using I = IntExpression;

F operator+(F a, F b) { return apply<F>(Opcode::fadd, std::move(a), std::move(b)); }
F operator-(F a, F b) { return apply<F>(Opcode::fsub, std::move(a), std::move(b)); }
F operator*(F a, F b) { return apply<F>(Opcode::fmul, std::move(a), std::move(b)); }
F operator/(F a, F b) { return apply<F>(Opcode::fdiv, std::move(a), std::move(b)); }
F operator-(F a) { return apply<F>(Opcode::fneg, std::move(a)); }
F abs(F a) { return apply<F>(Opcode::fabs, std::move(a)); }
F sqrt(F a) { return apply<F>(Opcode::fsqrt, std::move(a)); }
F max(F a, F b) { return apply<F>(Opcode::fmax, std::move(a), std::move(b)); }
F min(F a, F b) { return apply<F>(Opcode::fmin, std::move(a), std::move(b)); }

I operator<(F a, F b) { return apply<I>(Opcode::flt, std::move(a), std::move(b)); }
I operator<=(F a, F b) { return apply<I>(Opcode::fle, std::move(a), std::move(b)); }
I operator>(F a, F b) { return apply_swapped(Opcode::flt, std::move(a), std::move(b)); }
I operator>=(F a, F b) { return apply_swapped(Opcode::fle, std::move(a), std::move(b)); }
I operator==(F a, F b) { return apply<I>(Opcode::feq, std::move(a), std::move(b)); }
I operator!=(F a, F b) { return apply<I>(Opcode::fne, std::move(a), std::move(b)); }

I operator+(I a, I b) { return apply<I>(Opcode::iadd, std::move(a), std::move(b)); }
I operator-(I a, I b) { return apply<I>(Opcode::isub, std::move(a), std::move(b)); }
I operator*(I a, I b) { return apply<I>(Opcode::imul, std::move(a), std::move(b)); }
I operator/(I a, I b) { return apply<I>(Opcode::idiv, std::move(a), std::move(b)); }
I operator%(I a, I b) { return apply<I>(Opcode::irem, std::move(a), std::move(b)); }
I operator&(I a, I b) { return apply<I>(Opcode::iand, std::move(a), std::move(b)); }
I operator|(I a, I b) { return apply<I>(Opcode::ior, std::move(a), std::move(b)); }
I operator^(I a, I b) { return apply<I>(Opcode::ixor, std::move(a), std::move(b)); }
I operator<<(I a, I b) { return apply<I>(Opcode::ishl, std::move(a), std::move(b)); }
I operator>>(I a, I b) { return apply<I>(Opcode::ishr, std::move(a), std::move(b)); }
I operator<(I a, I b) { return apply<I>(Opcode::ilt, std::move(a), std::move(b)); }
I operator<=(I a, I b) { return apply<I>(Opcode::ile, std::move(a), std::move(b)); }
I operator>(I a, I b) { return apply_swapped(Opcode::ilt, std::move(a), std::move(b)); }
I operator>=(I a, I b) { return apply_swapped(Opcode::ile, std::move(a), std::move(b)); }
I operator==(I a, I b) { return apply<I>(Opcode::ieq, std::move(a), std::move(b)); }
I operator!=(I a, I b) { return apply<I>(Opcode::ine, std::move(a), std::move(b)); }
I operator-(I a) { return 0 - std::move(a); }
I operator!(I a) { return std::move(a) == I(0); }
I operator~(I a) { return std::move(a) ^ -1; }
I abs(I a) {
    return I([emit = std::move(a).release()] {
        const Operand n = emit();
        Builder& builder = Builder::current();
        return builder.emit(Opcode::imax, {n, builder.emit(Opcode::isub, {detail::literal_operand(0), n})});
    });
}
I max(I a, I b) { return apply<I>(Opcode::imax, std::move(a), std::move(b)); }
I min(I a, I b) { return apply<I>(Opcode::imin, std::move(a), std::move(b)); }

F select(I test, F a, F b) { return apply<F>(Opcode::fselect, std::move(test), std::move(a), std::move(b)); }
I select_int(I test, I a, I b) { return apply<I>(Opcode::iselect, std::move(test), std::move(a), std::move(b)); }

F to_float(I a) { return apply<F>(Opcode::to_float, std::move(a)); }
I to_int(F a) { return apply<I>(Opcode::to_int, std::move(a)); }
I to_nearest_int(F a) { return apply<I>(Opcode::to_nearest_int, std::move(a)); }
I float_bits(F a) { return apply<I>(Opcode::float_bits, std::move(a)); }
F from_bits(I a) { return apply<F>(Opcode::from_bits, std::move(a)); }

}  // namespace spansim
