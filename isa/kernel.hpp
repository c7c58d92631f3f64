#pragma once

#include <functional>
#include <span>

#include "isa/array.hpp"

namespace spansim {

/// The control flow of a kernel. Each body is called once, to record it; C++'s own `for` and `if` act while
/// recording, so they unroll and specialise.
class Kernel {
public:
    using Body = std::function<void()>;
    using LoopBody = std::function<void(const Index&)>;

    /// Records `body`, which gets an index for each of `extents`.
    static KernelCode record(const Shape& extents,
                             const std::function<void(Kernel&, std::span<const Index>)>& body);

    /// for (i = 0; i < end; ++i). With constant bounds, its counts need no execution.
    void loop(IntExpression end, const LoopBody& body);
    /// for (i = begin; i < end; ++i). The bounds are read once.
    void loop(IntExpression begin, IntExpression end, const LoopBody& body);
    /// for (i = begin; i < end; i += step), or with a negative step, while i > end. Bounds that are not constants
    /// cost a few instructions more, which count the iterations.
    template <class Begin>
    void loop(Begin&& begin, IntExpression end, std::int64_t step, const LoopBody& body) {  // NOLINT(*-value-param)
        stepped_loop(detail::Subscript::of(std::forward<Begin>(begin)), std::move(end), step, body);
    }
    /// for (i = 0; i < limit && test(); ++i)
    void loop_while(std::int32_t limit, const std::function<IntExpression()>& test, const LoopBody& body);
    /// if (test) body else otherwise
    void when(IntExpression test, const Body& body, const Body& otherwise = {});

private:
    Kernel() = default;

    void stepped_loop(const detail::Subscript& begin, IntExpression end, std::int64_t step, const LoopBody& body);
};

/// e^x, within 2 units in the last place; 0 below -87.3 and infinity above 88.7.
FloatExpression exp(FloatExpression x);
/// The natural logarithm of a positive, normal, finite x, within 2 units in the last place. A NaN stays one.
FloatExpression log(FloatExpression x);
/// log(1 + x) for finite x > -1, accurate for small x too.
FloatExpression log1p(FloatExpression x);
/// The hyperbolic tangent, the error function and 1 / (1 + e^-x), each within 4 units in the last place.
FloatExpression tanh(FloatExpression x);
FloatExpression erf(FloatExpression x);
FloatExpression sigmoid(FloatExpression x);
/// The nearest whole number, a tie going to the even one; the one at or below x; the one at or above x.
FloatExpression rint(FloatExpression x);
FloatExpression floor(FloatExpression x);
FloatExpression ceil(FloatExpression x);

}  // namespace spansim
