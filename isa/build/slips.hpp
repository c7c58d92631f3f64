#pragma once

// The usual slips in a kernel each end in one of the `refuse_` functions, so that the compiler's only error says
// what to write.

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace spansim::detail {

template <class T>
concept Number = std::is_arithmetic_v<T>;

/// An Index, an Expression, a Variable or an Element whose value is a T.
template <class Value, class T>
concept KernelValueOf = std::same_as<typename std::remove_cvref_t<Value>::KernelType, T>;
template <class Value>
concept KernelValue = KernelValueOf<Value, float> || KernelValueOf<Value, std::int32_t>;
template <class Value>
concept FloatValue = KernelValueOf<Value, float> || std::floating_point<std::remove_cvref_t<Value>>;

/// Whether a Value is a float where T is an integer, or the other way round.
template <class Value, class T>
concept OtherType = (std::same_as<T, float> && KernelValueOf<Value, std::int32_t>) ||
                    (std::same_as<T, std::int32_t> && FloatValue<Value>);
template <class A, class B>
concept Mixed = (KernelValueOf<A, std::int32_t> && FloatValue<B>) ||
                (FloatValue<A> && KernelValueOf<B, std::int32_t>);

template <class...>
inline constexpr bool never = false;
template <class... Culprits>
void refuse_auto() {
    static_assert(
        never<Culprits...>,
        "spansim: name a kernel's value as 'Float x = ...' or 'Int n = ...', not with auto, float or int");
}
template <class... Culprits>
void refuse_condition() {
    static_assert(never<Culprits...>,
                  "spansim: C++'s own if, while, ?:, && and || cannot test a kernel's value; write k.when(test, "
                  "[&] {...}), k.loop_while, select(test, a, b), & or |");
}
template <class... Culprits>
void refuse_mixing() {
    static_assert(never<Culprits...>,
                  "spansim: floats and integers do not mix in a kernel; write to_float(n) or to_int(x)");
}
template <class... Culprits>
void refuse_brackets() {
    static_assert(never<Culprits...>, "spansim: an element of a kernel's array is written a(i, j), not a[i][j]");
}
/// For a cast of a kernel's value to one of C++'s own numbers.
template <Number Target>
Target refuse_conversion() {
    if constexpr (std::same_as<Target, bool>)
        refuse_condition<Target>();
    else
        static_assert(never<Target>,
                      "spansim: a kernel's value cannot be cast to a C++ number; write to_float(n) or to_int(x)");
    return {};
}

}  // namespace spansim::detail
