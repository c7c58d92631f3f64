#include "workloads/graph/costs.hpp"

#include <cmath>

#include "isa/support/text.hpp"

namespace spansim::graph_file {

Cycles StatedCost::cycles(int digits) const {
    Cycles scaled = whole;
    for (int digit = 0; digit < digits; ++digit) scaled = checked_multiply(scaled, 10);
    if (fraction == 0) return scaled;
    const double rest = std::round(fraction * std::pow(10.0, digits));
    if (rest >= 0x1p63) throw_overflow();
    return checked_add(scaled, static_cast<Cycles>(rest));
}

std::optional<StatedCost> parse_cost(std::string_view text) {
    if (const auto exact = parse_integer(text); exact && *exact >= 0)
        return StatedCost{static_cast<Cycles>(*exact)};
    const auto number = parse_number(text);
    if (!number || !(*number >= 0 && *number < 0x1p63)) return std::nullopt;
    return StatedCost{static_cast<Cycles>(*number), *number - std::floor(*number)};
}

int significant_decimals(std::span<const StatedCost> costs) {
    constexpr int most_digits = 40;
    int digits = 0;
    for (; digits < most_digits; ++digits) {
        const double scale = std::pow(10.0, digits);
        double total = 0, error = 0;
        for (const auto& [whole, fraction, instances] : costs) {
            const auto count = static_cast<double>(instances);
            total += count * (static_cast<double>(whole) + fraction) * scale;
            error += count * std::abs(std::round(fraction * scale) - fraction * scale);
        }
        if (error <= 1e-6 * total) break;
    }
    return digits;
}

}  // namespace spansim::graph_file
