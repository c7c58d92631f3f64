#include "sim/study/quantity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

/// A setting such as scheduler.rate gives a fraction as text.
std::optional<double> setting_as_number(const SettingValue& value) {
    if (const auto* text = std::get_if<std::string>(&value)) return parse_limit(*text);
    if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
    if (const auto* number = std::get_if<double>(&value)) return *number;
    return std::nullopt;
}

std::optional<double> result_as_number(const Result& result, std::string_view name) {
    constexpr std::string_view prefix = "results.";
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
    const auto found = std::ranges::find(result.results, name, &Figure::name);
    return found != result.results.end() ? as_number(*found) : std::nullopt;
}

}  // namespace

Quantity::Quantity(std::string_view name)
    : name_(trim(name)), figure_(find_figure(lower_case(name_))), setting_(find_setting(name_)) {
    if (!is_result()) name_ = lower_case(name_);
}

bool Quantity::is_yes_or_no() const {
    if (setting_ != nullptr) return std::holds_alternative<bool>(setting_->get(Machine{}));
    return figure_ != nullptr && figure_->style == Style::yes_no;
}

double Quantity::of(const Result& result, std::string_view source) const {
    const auto number = figure_ != nullptr    ? as_number(figure_->value(result))
                        : setting_ != nullptr ? setting_as_number(setting_->get(result.machine))
                                              : result_as_number(result, name_);
    if (number) return *number;
    const std::string hint = figure_ != nullptr    ? fmt::format(" ({})", figure_->explanation)
                             : setting_ != nullptr ? ""
                                                   : suggestion(result.results);
    throw InputError(fmt::format("{}: {} on {} gives no number for {}{}", source, result.workload,
                                 result.machine.name, quoted_excerpt(name_), hint));
}

std::string Quantity::suggestion(std::span<const Figure> results) const {
    std::vector<std::string> names;
    for (const auto& known : results) names.push_back(known.name);
    for (const auto& known : figures()) names.emplace_back(known.name);
    for (const auto& known : settings()) names.push_back(known.key);
    return spansim::suggestion(name_, names);
}

bool Bound::is_met(const Result& result, std::string_view source) const {
    if (named_limit)
        return (quantity.setting()->get(result.machine) == *named_limit) == (relation == Relation::equal);
    const double value = quantity.of(result, source);
    switch (relation) {
        case Relation::below: return value < limit;
        case Relation::at_most: return value <= limit;
        case Relation::equal: return value == limit;
        case Relation::not_equal: return value != limit && !std::isnan(value);
        case Relation::at_least: return value >= limit;
        case Relation::above: return value > limit;
    }
    return false;
}

std::optional<double> parse_limit(std::string_view text) {
    const std::string lower = lower_case(trim(text));
    if (lower == "true" || lower == "yes") return 1;
    if (lower == "false" || lower == "no") return 0;
    if (const auto bytes = parse_bytes(lower)) return static_cast<double>(*bytes);
    const auto parts = lower.ends_with('%')
                           ? std::vector{trim(text).substr(0, lower.size() - 1), std::string_view("100")}
                           : split(text, "/");
    const double divisor = parts.size() == 1 ? 1 : parse_number(parts[1]).value_or(NAN);
    const double number = parse_number(parts[0]).value_or(NAN) / divisor;
    return parts.size() <= 2 && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

Bound read_bound(std::string_view text) {
    using enum Bound::Relation;
    using Sign = std::pair<std::string_view, Bound::Relation>;
    constexpr std::array<Sign, 7> signs{{{"<=", at_most},
                                         {">=", at_least},
                                         {"==", equal},
                                         {"!=", not_equal},
                                         {"<", below},
                                         {">", above},
                                         {"=", equal}}};
    const auto refused = [&](std::string_view expected) {
        return InputError(fmt::format("--where: found {}, expected {}", quoted_excerpt(text), expected));
    };

    const std::size_t sign_at = std::min(text.find_first_of("<>=!"), text.size());
    const Quantity quantity(text.substr(0, sign_at));
    const std::string_view rest = text.substr(sign_at);
    if (rest.empty() && quantity.is_yes_or_no()) return {quantity, equal, 1};
    const auto* sign =
        std::ranges::find_if(signs, [&](const Sign& known) { return rest.starts_with(known.first); });
    if (quantity.name().empty() || sign == signs.end())
        throw refused("a name, one of < <= == != >= > and a value, in quotes for the shell, such as 'area<=40'");

    const std::string_view value = rest.substr(sign->first.size());
    if (const auto limit = parse_limit(value)) return {quantity, sign->second, *limit};
    if (quantity.setting() == nullptr || (sign->second != equal && sign->second != not_equal))
        throw refused(fmt::format("one number after {}, such as 40, 1e-3, 90% or 4MiB", sign->first));
    Machine machine;
    quantity.setting()->set(machine, value);
    return {quantity, sign->second, 0, quantity.setting()->get(machine)};
}

}  // namespace spansim
