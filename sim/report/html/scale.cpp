#include "sim/report/html/scale.hpp"

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "sim/report/html/markup.hpp"

namespace spansim {
namespace {

/// A value this close to a tick counts as on it, so that rounding errors add no further tick.
constexpr double tick_slack = 1e-9;

}  // namespace

Spacing spacing_for(double least, double greatest, Spacing powers) {
    return least > 0 && greatest >= 30 * least ? powers : Spacing::linear;
}

Scale::Scale(double least, double greatest, Spacing spacing, int most_ticks)
    : low_(least), high_(greatest), logarithmic_(is_logarithmic(spacing) && least > 0) {
    if (logarithmic_)
        space_by_powers(spacing == Spacing::powers_of_two ? 2 : 10, most_ticks);
    else
        space_evenly(spacing == Spacing::whole_numbers ? 1 : 0, most_ticks);
}

void Scale::space_evenly(double smallest_step, int most_ticks) {
    low_ = std::min(low_, 0.0);
    high_ = std::max(high_, 0.0);
    if (high_ == low_) high_ = 1;
    const double least_step = std::max(smallest_step, (high_ - low_) / (most_ticks - 1));
    const double decade = std::pow(10, std::floor(std::log10(least_step)));
    double step = 10 * decade;
    for (const double factor : {5, 2, 1})
        if (factor * decade >= least_step * (1 - tick_slack)) step = factor * decade;
    const auto first = static_cast<int>(std::floor(low_ / step + tick_slack));
    const auto last = static_cast<int>(std::ceil(high_ / step - tick_slack));
    for (int i = first; i <= last; ++i) ticks_.push_back({i * step, short_number(i * step)});
    low_ = first * step;
    high_ = last * step;
}

void Scale::space_by_powers(double base, int most_ticks) {
    const auto first = static_cast<int>(std::floor(std::log(low_) / std::log(base) + tick_slack));
    const auto last =
        std::max(first + 1, static_cast<int>(std::ceil(std::log(high_) / std::log(base) - tick_slack)));
    // Ends on whole powers would leave much of a wide range's chart empty.
    const double margin = last - first > 2 ? 2 : HUGE_VAL;
    low_ = std::max(std::pow(base, first), low_ / margin);
    high_ = std::min(std::pow(base, last), high_ * margin);
    const int stride = (last - first) / most_ticks + 1;
    for (int power = first; power <= last; power += stride) {
        const double value = std::pow(base, power);
        if (value < low_ || value > high_) continue;
        const bool in_full = base == 2 && value >= 1 && value < 1e7;
        ticks_.push_back({value, in_full ? with_commas(static_cast<std::uint64_t>(value)) : short_number(value)});
    }
}

double Scale::position(double value) const {
    value = std::clamp(value, low_, high_);
    return logarithmic_ ? std::log(value / low_) / std::log(high_ / low_) : (value - low_) / (high_ - low_);
}

}  // namespace spansim
