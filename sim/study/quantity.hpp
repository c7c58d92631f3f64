#pragma once

// Figures, settings and results by name, and bounds on them: what --where, --pareto and a suite's cases refer to.

#include <optional>
#include <string>
#include <string_view>

#include "sim/settings.hpp"
#include "sim/study/figures.hpp"

namespace spansim {

/// A figure or a setting, in any letter case. Any other name, and any name after "results.", is taken for one of
/// the workload's own results, which are not known until it has run.
class Quantity {
public:
    explicit Quantity(std::string_view name);

    const std::string& name() const { return name_; }
    /// Each is null if the quantity is of another kind.
    const ScalarFigure* figure() const { return figure_; }
    const Setting* setting() const { return setting_; }
    bool is_result() const { return figure_ == nullptr && setting_ == nullptr; }
    bool is_yes_or_no() const;

    /// Whether the machine alone decides it, so that it is known before any timing.
    bool is_of_machine() const { return setting_ != nullptr || name_ == "area"; }

    /// True is 1, and a list gives its last entry. Throws InputError, which starts with `source`, if the result
    /// has no such number.
    double of(const Result& result, std::string_view source) const;

    /// "; did you mean 'NAME'?" for the nearest figure, setting or one of `results`; "" if none is near.
    std::string suggestion(std::span<const Figure> results) const;

private:
    std::string name_;
    const ScalarFigure* figure_;
    const Setting* setting_;
};

struct Bound {
    enum class Relation : std::uint8_t { below, at_most, equal, not_equal, at_least, above };

    Quantity quantity;
    Relation relation = Relation::at_most;
    double limit = 0;
    /// In place of `limit`, a setting's value that is no number, such as the name of a policy.
    std::optional<SettingValue> named_limit = {};

    /// A value that is NaN meets no bound. Throws as `Quantity::of` does.
    bool is_met(const Result& result, std::string_view source) const;
};

/// A number as users type one: also 4MiB, 1/4, 90%, true or false.
std::optional<double> parse_limit(std::string_view text);

/// Reads the value of --where, such as "area<=40", "scheduler.policy!=static" or "fits". Throws InputError.
Bound read_bound(std::string_view text);

}  // namespace spansim
