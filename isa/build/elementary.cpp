// The elementary functions, written in the instruction set so that they are charged like any other code.

#include <initializer_list>
#include <limits>

#include "isa/kernel.hpp"

namespace spansim {
namespace {

// ln 2 in two parts; the first has so few bits that its product with an exponent is exact.
constexpr float ln2_high = 0x1.62e4p-1F;
constexpr float ln2_low = 0x1.7f7d1cp-20F;
constexpr int mantissa_bits = 23;

/// A function with statements of its own, recorded only when the expression around it is.
FloatExpression deferred(FloatExpression argument, FloatExpression (*function)(const Float&)) {
    return FloatExpression([function, emit = std::move(argument).release()] {
        const Float x = FloatExpression(emit);
        return function(x).release()();
    });
}

/// Horner's rule; the coefficients go from the highest power to the constant.
Float polynomial(const Float& x, std::initializer_list<float> coefficients) {
    const auto* next = coefficients.begin();
    Float sum = x * next[0] + next[1];
    for (next += 2; next != coefficients.end(); ++next) sum = sum * x + *next;
    return sum;
}

/// e^x = 2^n e^r with |r| <= ln 2 / 2, and Taylor's series for e^r.
FloatExpression exp_of(const Float& x) {
    // Adding 1.5 x 2^23 rounds to a whole number and leaves it in the low bits.
    constexpr float rounder = 0x1.8p23F;
    const Float shifted = x * 1.44269504F + rounder;
    const Float n = shifted - rounder;
    const Float r = x - n * ln2_high - n * ln2_low;
    const Float series = polynomial(r, {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1});
    const Float scaled = from_bits(float_bits(series) + (float_bits(shifted) << mantissa_bits));
    // The product keeps a NaN one.
    return select(x < -87.3F, 0, select(x <= 88.7F, scaled, x * std::numeric_limits<float>::infinity()));
}

/// x = 2^n (1 + f) with 1 + f between the roots of 1/2 and 2; log(1 + f) = 2 atanh(s) for s = f / (2 + f).
FloatExpression log_of(const Float& x) {
    constexpr std::int32_t root_half = 0x3f3504f3;
    const Int bits = float_bits(x);
    const Int exponent = (bits - root_half) >> mantissa_bits;
    const Float f = from_bits(bits - (exponent << mantissa_bits)) - 1;
    const Float s = f / (f + 2);
    const Float square = s * s;
    const Float tail = square * polynomial(square, {2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3});
    const Float n = to_float(exponent);
    // 2s = f - s f, which spares the leading term the rounding of s. x - x keeps a NaN one.
    return n * ln2_high + (f - (s * (f - tail) - n * ln2_low)) + (x - x);
}

/// With u = 1 + x rounded, log(1 + x) = log u + (what the rounding lost) / u.
FloatExpression log1p_of(const Float& x) {
    const Float u = x + 1;
    return log_of(u) + (x - (u - 1)) / u;
}

/// `magnitude`, which is not negative, with the sign of x.
FloatExpression with_sign_of(const Float& x, FloatExpression magnitude) {
    return from_bits(float_bits(std::move(magnitude)) | (float_bits(x) & std::numeric_limits<std::int32_t>::min()));
}

/// Near 0, x + x^3 p(x^2) for a minimax p. Elsewhere 1 - 2 / (e^2|x| + 1), which would cancel near 0.
FloatExpression tanh_of(const Float& x) {
    const Float size = abs(x);
    const Float square = x * x;
    const Float near = size + size * square *
                                  polynomial(square, {-0.00571601426F, 0.0206495783F, -0.0537431538F, 0.133314866F,
                                                      -0.333332837F});
    const Float far = 1 - 2 / (exp(size + size) + 1);
    return with_sign_of(x, select(size < 0.625F, near, far));
}

/// Below 1, x + x p(x^2). From there on 1 - e^q(|x|), where q fits log erfc up to 4; erf 4 rounds to 1.
FloatExpression erf_of(const Float& x) {
    const Float size = min(abs(x), 4);
    const Float square = size * size;
    const Float near = size + size * polynomial(square, {7.888675e-05F, -0.000802070819F, 0.0051895204F,
                                                         -0.0268544369F, 0.112836F, -0.376126271F, 0.128379166F});
    const Float beyond_one = size - 1;
    const Float exponent = polynomial(beyond_one, {0.000155000061F, -0.00171763052F, 0.0097556165F, -0.0414284414F,
                                                   -0.843134406F, -2.63896563F, -1.84960553F});
    const Float far = 1 - exp(exponent);
    return with_sign_of(x, select(size < 1, near, far));
}

/// The exponent is never positive, so nothing overflows.
FloatExpression sigmoid_of(const Float& x) {
    const Float small = exp(-abs(x));
    return select(x >= 0, 1, small) / (1 + small);
}

/// Adding 2^23 rounds away the fraction. From 2^23 on, every float is whole.
FloatExpression rint_of(const Float& x) {
    const Float size = abs(x);
    return with_sign_of(x, select(size < 0x1p23F, size + 0x1p23F - 0x1p23F, size));
}

FloatExpression floor_of(const Float& x) {
    const Float nearest = rint_of(x);
    return select(nearest > x, nearest - 1, nearest);
}

}  // namespace

FloatExpression exp(FloatExpression x) { return deferred(std::move(x), exp_of); }
FloatExpression log(FloatExpression x) { return deferred(std::move(x), log_of); }
FloatExpression log1p(FloatExpression x) { return deferred(std::move(x), log1p_of); }
FloatExpression tanh(FloatExpression x) { return deferred(std::move(x), tanh_of); }
FloatExpression erf(FloatExpression x) { return deferred(std::move(x), erf_of); }
FloatExpression sigmoid(FloatExpression x) { return deferred(std::move(x), sigmoid_of); }
FloatExpression rint(FloatExpression x) { return deferred(std::move(x), rint_of); }
FloatExpression floor(FloatExpression x) { return deferred(std::move(x), floor_of); }
FloatExpression ceil(FloatExpression x) { return -floor(-std::move(x)); }

}  // namespace spansim
