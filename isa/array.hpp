#pragma once

#include <cstdint>
#include <vector>

#include "isa/expression.hpp"

namespace spansim {

/// Extents, slowest axis first.
using Shape = std::vector<std::int64_t>;

template <class T>
concept ArrayElement = std::same_as<T, float> || std::same_as<T, std::int32_t> || std::same_as<T, std::uint8_t> ||
    std::same_as<T, std::int8_t>;

namespace detail {

struct Subscript {
    Affine affine;
    Emit computed;  ///< empty if the subscript is affine

    template <class Value>
    static Subscript of(Value&& value) {
        if constexpr (std::convertible_to<Value, Index>)
            return {Index(value).affine(), {}};
        else
            return {{}, expression_of<std::int32_t>(std::forward<Value>(value)).release()};
    }
};

/// How subscripts map to the elements of an array.
struct View {
    ArrayId array = 0;
    Shape shape;
    std::vector<std::int64_t> strides;
    std::int64_t start = 0;

    static View row_major(ArrayId array, Shape shape, std::int64_t start);
};

struct Place {
    View view;
    std::vector<Subscript> subscripts;
};

Emit load(Place place);
void store(const Place& place, const Emit& value);
/// place = place `opcode` value, with the address computed once.
void update(const Place& place, Opcode opcode, const Emit& value);

}  // namespace detail

/// `array(i, j)` in a kernel: a load where it is used as a value, a store where it is assigned to.
template <ArrayElement T>
class Element {
    static constexpr bool is_float = std::same_as<T, float>;
    using Value = std::conditional_t<is_float, FloatExpression, IntExpression>;

public:
    using KernelType = typename Value::KernelType;

    explicit Element(detail::Place place) : place_(std::move(place)) {}
    Element(const Element&) = delete;

    operator Value() && { return Value(detail::load(std::move(place_))); }

    // NOLINTBEGIN(performance-noexcept-move-constructor): this records a store, and moves nothing.
    void operator=(Element&& other) && { detail::store(place_, detail::load(std::move(other.place_))); }
    // NOLINTEND(performance-noexcept-move-constructor)
    void operator=(Value value) && { detail::store(place_, std::move(value).release()); }
    void operator+=(Value value) && { update(is_float ? Opcode::fadd : Opcode::iadd, std::move(value)); }
    void operator-=(Value value) && { update(is_float ? Opcode::fsub : Opcode::isub, std::move(value)); }
    void operator*=(Value value) && { update(is_float ? Opcode::fmul : Opcode::imul, std::move(value)); }
    void operator/=(Value value) && { update(is_float ? Opcode::fdiv : Opcode::idiv, std::move(value)); }
    void operator%=(Value value) && requires(!is_float) { update(Opcode::irem, std::move(value)); }
    void operator&=(Value value) && requires(!is_float) { update(Opcode::iand, std::move(value)); }
    void operator|=(Value value) && requires(!is_float) { update(Opcode::ior, std::move(value)); }
    void operator^=(Value value) && requires(!is_float) { update(Opcode::ixor, std::move(value)); }
    void operator<<=(Value value) && requires(!is_float) { update(Opcode::ishl, std::move(value)); }
    void operator>>=(Value value) && requires(!is_float) { update(Opcode::ishr, std::move(value)); }
    void operator++() && { std::move(*this) += 1; }
    void operator++(int) && { std::move(*this) += 1; }
    void operator--() && { std::move(*this) -= 1; }
    void operator--(int) && { std::move(*this) -= 1; }
    IntExpression operator!() && { return std::move(*this) == 0; }

    // The rest are compile errors.
    operator Value() const& { return detail::refuse_auto<KernelType>(), 0; }
    void operator=(const Element&) && { detail::refuse_auto<KernelType>(); }
    void operator=(auto&&) & { detail::refuse_auto<KernelType>(); }
    void operator=(detail::OtherType<KernelType> auto&& value) && { detail::refuse_mixing<T, decltype(value)>(); }
    explicit operator bool() const { return detail::refuse_condition<KernelType>(), false; }
    template <detail::Number Target>
    explicit operator Target() const {
        return detail::refuse_conversion<Target>();
    }
    Element operator[](auto&&) const { return detail::refuse_brackets<T>(), Element(place_); }

private:
    void update(Opcode opcode, Value value) { detail::update(place_, opcode, std::move(value).release()); }

    detail::Place place_;
};

/// A handle to an array in the simulated memory; Program makes them. Copies and views name the same elements.
/// 8-bit elements load as integers, 0 to 255 or -128 to 127, and a store keeps the low 8 bits.
template <ArrayElement T>
class Array {
public:
    Array() = default;
    explicit Array(detail::View view) : view_(std::move(view)) {}

    /// One subscript an axis: an Index or a constant, which is free, or any integer value (a gather or scatter).
    /// Each must lie within its own axis.
    template <class... Subscripts>
    Element<T> operator()(Subscripts&&... subscripts) const {
        return Element<T>({view_, {detail::Subscript::of(std::forward<Subscripts>(subscripts))...}});
    }

    /// A compile error.
    Element<T> operator[](auto&&) const { return detail::refuse_brackets<T>(), Element<T>(detail::Place()); }

    /// A row-major view with another shape, from the same first element.
    Array reshaped(Shape shape) const {
        return Array(detail::View::row_major(view_.array, std::move(shape), view_.start));
    }

    /// A row-major array as one axis, along which a subscript runs on from each row into the next.
    Array flat() const {
        std::int64_t size = 1;
        for (const auto extent : shape()) size *= extent;
        return reshaped({size});
    }

    /// A view whose element (i, j, ...) is element start + i x strides[0] + j x strides[1] + ... of the array.
    Array with_strides(Shape shape, std::vector<std::int64_t> strides, std::int64_t start = 0) const {
        return Array({view_.array, std::move(shape), std::move(strides), start});
    }

    ArrayId id() const { return view_.array; }
    const Shape& shape() const { return view_.shape; }

private:
    detail::View view_;
};

}  // namespace spansim
