#pragma once

// The values that kernels compute with. These types hold no numbers: using them records instructions.

#include <concepts>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "isa/build/slips.hpp"
#include "isa/code/code.hpp"

namespace spansim {

template <class T>
class Expression;
template <class T>
class Variable;

/// An affine function of loop and instance indices. It is free as a subscript.
class Index {
public:
    using KernelType = std::int32_t;

    template <std::integral T>
    Index(T constant) : affine_{static_cast<std::int64_t>(constant), {}} {}
    explicit Index(Affine affine) : affine_(std::move(affine)) {}

    const Affine& affine() const { return affine_; }
    Index scaled(std::int64_t factor) const;

    /// A compile error.
    template <detail::Number Target>
    explicit operator Target() const {
        return detail::refuse_conversion<Target>();
    }

private:
    Affine affine_;
};

Index operator+(const Index& a, const Index& b);
Index operator-(const Index& a, const Index& b);
inline Index operator-(const Index& a) { return a.scaled(-1); }
Index operator*(const Index& a, std::integral auto factor) { return a.scaled(static_cast<std::int64_t>(factor)); }
Index operator*(std::integral auto factor, const Index& a) { return a * factor; }

namespace detail {

/// Appends instructions to the kernel being built, and gives the operand that then holds their result.
using Emit = std::function<Operand()>;

Emit literal(float value);
Emit literal(std::int64_t value);
Emit index_value(Affine affine);
Emit register_value(Register reg);
Register new_variable(Opcode move, const Emit& value);
void assign(Register target, Opcode move, const Emit& value);
/// As new_variable, but the move is left out of the kernel if nothing reads what it wrote.
Register new_variable_if_read(Opcode move, const Emit& value);
/// The register of a variable that is constructed by std::move: `source` itself if the kernel makes no more use of
/// that, and otherwise a copy.
Register moved_variable(Opcode move, Register source);

/// What may stand where a T is wanted. The other type is let in only to be refused with advice.
template <class Value, class T>
concept ValueFor = std::convertible_to<Value, Expression<T>> || OtherType<Value, T>;

template <class T, class Value>
Expression<T> expression_of(Value&& value) {
    if constexpr (OtherType<Value, T>) {
        refuse_mixing<T, Value>();
        return 0;
    } else {
        return std::forward<Value>(value);
    }
}

}  // namespace detail

/// A computation not yet recorded. It is recorded, left to right, when it is assigned, so the instruction order
/// does not depend on the C++ compiler. It cannot be copied: to use a value twice, name it as a Float or an Int.
template <class T>
class Expression {
public:
    using KernelType = T;

    template <class Number>
    requires std::is_arithmetic_v<Number> &&
        (std::same_as<T, float> || std::integral<Number>)Expression(Number number)
        : emit_(detail::literal(
              static_cast<std::conditional_t<std::same_as<T, float>, float, std::int64_t>>(number))) {}
    Expression(const Index& index) requires std::same_as<T, std::int32_t>
        : emit_(detail::index_value(index.affine())) {}
    template <std::same_as<Variable<T>> Named>
    Expression(const Named& variable) : emit_(detail::register_value(variable.reg())) {}
    explicit Expression(detail::Emit emit) : emit_(std::move(emit)) {}

    Expression(Expression&&) noexcept = default;

    detail::Emit release() && { return std::move(emit_); }

    // The rest are compile errors.
    Expression(const Expression&) { detail::refuse_auto<T>(); }
    void operator=(auto&&) { detail::refuse_auto<T>(); }
    explicit operator bool() const { return detail::refuse_condition<T>(), false; }
    template <detail::Number Target>
    explicit operator Target() const {
        return detail::refuse_conversion<Target>();
    }

private:
    detail::Emit emit_;
};

using FloatExpression = Expression<float>;
using IntExpression = Expression<std::int32_t>;

FloatExpression operator+(FloatExpression a, FloatExpression b);
FloatExpression operator-(FloatExpression a, FloatExpression b);
FloatExpression operator*(FloatExpression a, FloatExpression b);
FloatExpression operator/(FloatExpression a, FloatExpression b);
FloatExpression operator-(FloatExpression a);
FloatExpression abs(FloatExpression a);
FloatExpression sqrt(FloatExpression a);

/// `a` on a tie or a NaN.
FloatExpression max(FloatExpression a, FloatExpression b);
FloatExpression min(FloatExpression a, FloatExpression b);

/// Comparisons give 1 or 0; combine them with & and |.
IntExpression operator<(FloatExpression a, FloatExpression b);
IntExpression operator<=(FloatExpression a, FloatExpression b);
IntExpression operator>(FloatExpression a, FloatExpression b);
IntExpression operator>=(FloatExpression a, FloatExpression b);
IntExpression operator==(FloatExpression a, FloatExpression b);
IntExpression operator!=(FloatExpression a, FloatExpression b);

/// Integers have 32 bits and wrap.
IntExpression operator+(IntExpression a, IntExpression b);
IntExpression operator-(IntExpression a, IntExpression b);
IntExpression operator*(IntExpression a, IntExpression b);
IntExpression operator/(IntExpression a, IntExpression b);
IntExpression operator%(IntExpression a, IntExpression b);
IntExpression operator&(IntExpression a, IntExpression b);
IntExpression operator|(IntExpression a, IntExpression b);
IntExpression operator^(IntExpression a, IntExpression b);
IntExpression operator<<(IntExpression a, IntExpression b);
IntExpression operator>>(IntExpression a, IntExpression b);
IntExpression operator<(IntExpression a, IntExpression b);
IntExpression operator<=(IntExpression a, IntExpression b);
IntExpression operator>(IntExpression a, IntExpression b);
IntExpression operator>=(IntExpression a, IntExpression b);
IntExpression operator==(IntExpression a, IntExpression b);
IntExpression operator!=(IntExpression a, IntExpression b);
IntExpression operator-(IntExpression a);
IntExpression operator!(IntExpression a);
IntExpression operator~(IntExpression a);
IntExpression abs(IntExpression a);
IntExpression max(IntExpression a, IntExpression b);
IntExpression min(IntExpression a, IntExpression b);

/// test ? a : b with no branch: both sides are computed.
FloatExpression select(IntExpression test, FloatExpression a, FloatExpression b);
IntExpression select_int(IntExpression test, IntExpression a, IntExpression b);
/// With an Int, an Index or an integer element on either side, `select` is `select_int`.
template <class A, class B>
requires(detail::KernelValueOf<A, std::int32_t> || detail::KernelValueOf<B, std::int32_t>) IntExpression
    select(IntExpression test, A&& a, B&& b) {
    return select_int(std::move(test), detail::expression_of<std::int32_t>(std::forward<A>(a)),
                      detail::expression_of<std::int32_t>(std::forward<B>(b)));
}

FloatExpression to_float(IntExpression a);
/// Toward zero, saturating.
IntExpression to_int(FloatExpression a);
/// To the nearest integer, a tie to the even one, saturating.
IntExpression to_nearest_int(FloatExpression a);
IntExpression float_bits(FloatExpression a);
FloatExpression from_bits(IntExpression a);

/// A register. Setting it to a constant or to another variable costs a move, so pass it by reference.
template <class T>
class Variable {
    static constexpr bool is_integer = std::same_as<T, std::int32_t>;

public:
    using KernelType = T;

    /// Zero, at no cost if it is set before it is read.
    Variable() : reg_(detail::new_variable_if_read(move, emit_of(0))) {}
    template <detail::ValueFor<T> Value>
    // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint rules that out.
    requires(!std::same_as<std::remove_cvref_t<Value>, Variable>) Variable(Value&& value)
        : reg_(detail::new_variable(move, emit_of(std::forward<Value>(value)))) {}
    Variable(const Variable& other) : reg_(detail::new_variable(move, emit_of(other))) {}
    Variable(Variable&& other) noexcept : reg_(detail::moved_variable(move, other.reg_)) {}
    ~Variable() = default;

    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): x = x is a move like any other.
    Variable& operator=(const Variable& other) { return set(other); }
    template <detail::ValueFor<T> Value>
    Variable& operator=(Value&& value) {
        set(detail::expression_of<T>(std::forward<Value>(value)));
        return *this;
    }
    Variable& operator+=(Expression<T> value) { return set(*this + std::move(value)); }
    Variable& operator-=(Expression<T> value) { return set(*this - std::move(value)); }
    Variable& operator*=(Expression<T> value) { return set(*this * std::move(value)); }
    Variable& operator/=(Expression<T> value) { return set(*this / std::move(value)); }
    Variable& operator%=(Expression<T> value) requires is_integer { return set(*this % std::move(value)); }
    Variable& operator&=(Expression<T> value) requires is_integer { return set(*this & std::move(value)); }
    Variable& operator|=(Expression<T> value) requires is_integer { return set(*this | std::move(value)); }
    Variable& operator^=(Expression<T> value) requires is_integer { return set(*this ^ std::move(value)); }
    Variable& operator<<=(Expression<T> value) requires is_integer { return set(*this << std::move(value)); }
    Variable& operator>>=(Expression<T> value) requires is_integer { return set(*this >> std::move(value)); }

    Variable& operator++() { return *this += 1; }
    Variable& operator--() { return *this -= 1; }
    /// These give the old value, which costs a move only if it is used.
    Expression<T> operator++(int) { return add_after_reading(1); }
    Expression<T> operator--(int) { return add_after_reading(-1); }

    IntExpression operator!() const { return *this == 0; }

    // These are compile errors.
    explicit operator bool() const { return detail::refuse_condition<T>(), false; }
    template <detail::Number Target>
    explicit operator Target() const {
        return detail::refuse_conversion<Target>();
    }

    Register reg() const { return reg_; }

private:
    static constexpr Opcode move = is_integer ? Opcode::imove : Opcode::fmove;

    template <class Value>
    static detail::Emit emit_of(Value&& value) {
        return detail::expression_of<T>(std::forward<Value>(value)).release();
    }

    Variable& set(Expression<T> value) {
        detail::assign(reg_, move, std::move(value).release());
        return *this;
    }

    Expression<T> add_after_reading(int amount) {
        const Register old = detail::new_variable_if_read(move, emit_of(*this));
        *this += amount;
        return Expression<T>(detail::register_value(old));
    }

    Register reg_;
};

using Float = Variable<float>;
using Int = Variable<std::int32_t>;

namespace detail {

template <class Target>
inline constexpr bool is_variable = std::same_as<Target, Float> || std::same_as<Target, Int>;
/// The target of += and its kin is a C++ number or a value named with auto.
template <class Target, class Value>
concept NoRegister =
    std::is_lvalue_reference_v<Target> && !is_variable<std::remove_cvref_t<Target>> &&
    !std::same_as<std::remove_cvref_t<Target>, Index> &&
    (KernelValue<Target> || (std::is_arithmetic_v<std::remove_cvref_t<Target>> && KernelValue<Value>));
template <class Target, class Value>
concept MixedTarget =
    !NoRegister<Target, Value> && OtherType<Value, typename std::remove_cvref_t<Target>::KernelType>;

}  // namespace detail

// Each of the following is a compile error.
// clang-format off
#define SPANSIM_REFUSE_MIXING(NAME, RESULT) \
    template <class A, class B> requires detail::Mixed<A, B> \
    RESULT NAME(A&&, B&&) { return detail::refuse_mixing<A, B>(), 0; }
#define SPANSIM_REFUSE_UPDATE(NAME) \
    template <class A, class B> requires detail::NoRegister<A, B> \
    void NAME(A&&, B&&) { detail::refuse_auto<float>(); } \
    template <class A, class B> requires detail::MixedTarget<A, B> \
    void NAME(A&&, B&&) { detail::refuse_mixing<A, B>(); }
SPANSIM_REFUSE_MIXING(operator+, FloatExpression) SPANSIM_REFUSE_MIXING(operator-, FloatExpression)
SPANSIM_REFUSE_MIXING(operator*, FloatExpression) SPANSIM_REFUSE_MIXING(operator/, FloatExpression)
SPANSIM_REFUSE_MIXING(max, FloatExpression) SPANSIM_REFUSE_MIXING(min, FloatExpression)
SPANSIM_REFUSE_MIXING(operator<, IntExpression) SPANSIM_REFUSE_MIXING(operator<=, IntExpression)
SPANSIM_REFUSE_MIXING(operator>, IntExpression) SPANSIM_REFUSE_MIXING(operator>=, IntExpression)
SPANSIM_REFUSE_MIXING(operator==, IntExpression) SPANSIM_REFUSE_MIXING(operator!=, IntExpression)
SPANSIM_REFUSE_UPDATE(operator+=) SPANSIM_REFUSE_UPDATE(operator-=)
SPANSIM_REFUSE_UPDATE(operator*=) SPANSIM_REFUSE_UPDATE(operator/=)
#undef SPANSIM_REFUSE_MIXING
#undef SPANSIM_REFUSE_UPDATE
// clang-format on

}  // namespace spansim
