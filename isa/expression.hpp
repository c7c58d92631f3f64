#pragma once

// The values that kernels compute with. These types hold no numbers: using them records instructions.

#include <concepts>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "isa/code/code.hpp"

namespace spansim {

/// An affine function of loop and instance indices. It is free as a subscript.
class Index {
public:
    template <std::integral T>
    Index(T constant) : affine_{static_cast<std::int64_t>(constant), {}} {}
    explicit Index(Affine affine) : affine_(std::move(affine)) {}

    const Affine& affine() const { return affine_; }
    Index scaled(std::int64_t factor) const;

private:
    Affine affine_;
};

Index operator+(const Index& a, const Index& b);
Index operator-(const Index& a, const Index& b);
inline Index operator-(const Index& a) { return a.scaled(-1); }
Index operator*(const Index& a, std::integral auto factor) { return a.scaled(static_cast<std::int64_t>(factor)); }
Index operator*(std::integral auto factor, const Index& a) { return a * factor; }

template <class T>
class Variable;

namespace detail {

/// Appends instructions to the kernel being built, and gives the operand that then holds their result.
using Emit = std::function<Operand()>;

Emit literal(float value);
Emit literal(std::int64_t value);
Emit index_value(Affine affine);
Emit register_value(Register reg);
Register new_variable(Opcode move, const Emit& value);
void assign(Register target, Opcode move, const Emit& value);

}  // namespace detail

/// A computation not yet recorded. It is recorded, left to right, when it is assigned, so the instruction order
/// does not depend on the C++ compiler. It cannot be copied: to use a value twice, name it as a Float or an Int.
template <class T>
class Expression {
public:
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
    Expression(const Expression&) = delete;

    detail::Emit release() && { return std::move(emit_); }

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

/// test ? a : b with no branch: both sides are computed.
FloatExpression select(IntExpression test, FloatExpression a, FloatExpression b);
IntExpression select_int(IntExpression test, IntExpression a, IntExpression b);

FloatExpression to_float(IntExpression a);
/// Toward zero, saturating.
IntExpression to_int(FloatExpression a);
IntExpression float_bits(FloatExpression a);
FloatExpression from_bits(IntExpression a);

/// A register. Setting it to a constant or to another variable costs a move, so pass it by reference.
template <class T>
class Variable {
public:
    template <std::convertible_to<Expression<T>> Value>
    // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint rules that out.
    requires(!std::same_as<std::remove_cvref_t<Value>, Variable>) Variable(Value&& value)
        : reg_(detail::new_variable(move, emit_of(std::forward<Value>(value)))) {}
    Variable(const Variable& other) : reg_(detail::new_variable(move, emit_of(other))) {}
    Variable(Variable&&) noexcept = default;
    ~Variable() = default;

    // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): x = x is a move like any other.
    Variable& operator=(const Variable& other) { return set(other); }
    template <std::convertible_to<Expression<T>> Value>
    Variable& operator=(Value&& value) {
        set(std::forward<Value>(value));
        return *this;
    }
    Variable& operator+=(Expression<T> value) { return set(Expression<T>(*this) + std::move(value)); }
    Variable& operator-=(Expression<T> value) { return set(Expression<T>(*this) - std::move(value)); }
    Variable& operator*=(Expression<T> value) { return set(Expression<T>(*this) * std::move(value)); }
    Variable& operator/=(Expression<T> value) { return set(Expression<T>(*this) / std::move(value)); }

    Register reg() const { return reg_; }

private:
    static constexpr Opcode move = std::same_as<T, float> ? Opcode::fmove : Opcode::imove;

    static detail::Emit emit_of(Expression<T> value) { return std::move(value).release(); }

    Variable& set(Expression<T> value) {
        detail::assign(reg_, move, std::move(value).release());
        return *this;
    }

    Register reg_;
};

using Float = Variable<float>;
using Int = Variable<std::int32_t>;

}  // namespace spansim
