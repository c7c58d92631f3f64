#include "isa/workload.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

template <class Number>
std::optional<std::string> as_text(std::optional<Number> number) {
    return number ? std::optional(fmt::format("{}", *number)) : std::nullopt;
}

/// The value in its one spelling.
std::string validated(const Option& option, const std::string& value) {
    const auto refused = [&](const std::string& expected) {
        return InputError(fmt::format("--{}: found {}, expected {}", option.name, quoted_excerpt(value), expected));
    };
    const auto in_range = [&](double number) { return number >= option.minimum && number <= option.maximum; };
    switch (option.kind) {
        case Option::Kind::integer: {
            const auto number = parse_whole(value);
            if (number && in_range(static_cast<double>(*number))) return std::to_string(*number);
            throw refused(fmt::format("a whole number from {:.0f} to {:.0f}", option.minimum, option.maximum));
        }
        case Option::Kind::number: {
            const auto number = parse_number(value);
            if (number && in_range(*number)) return fmt::format("{}", *number);
            throw refused(fmt::format("a number from {:g} to {:g}", option.minimum, option.maximum));
        }
        case Option::Kind::flag:
        case Option::Kind::choice:
            for (const auto& choice : option.choices)
                if (lower_case(choice) == lower_case(trim(value))) return choice;
            throw refused(fmt::format("one of {}", fmt::join(option.choices, ", ")));
        case Option::Kind::input_path:
        case Option::Kind::output_path:
            if (value.empty()) throw refused("a path");
            break;
        case Option::Kind::text: break;
    }
    return value;
}

}  // namespace

Option Option::flag(std::string name, std::string help) {
    Option option = choice(std::move(name), std::move(help), "false", {"true", "false"});
    option.kind = Kind::flag;
    return option;
}

Option Option::integer(std::string name, std::string help, std::optional<std::int64_t> default_value,
                       std::int64_t minimum, std::int64_t maximum) {
    return {std::move(name),
            Kind::integer,
            std::move(help),
            as_text(default_value),
            static_cast<double>(minimum),
            static_cast<double>(maximum)};
}

Option Option::number(std::string name, std::string help, std::optional<double> default_value, double minimum,
                      double maximum) {
    return {std::move(name), Kind::number, std::move(help), as_text(default_value), minimum, maximum};
}

Option Option::text(std::string name, std::string help, std::optional<std::string> default_value) {
    return {std::move(name), Kind::text, std::move(help), std::move(default_value)};
}

Option Option::choice(std::string name, std::string help, std::optional<std::string> default_value,
                      std::vector<std::string> choices) {
    Option option{std::move(name), Kind::choice, std::move(help), std::move(default_value)};
    option.choices = std::move(choices);
    return option;
}

Option Option::input_path(std::string name, std::string help) {
    return {std::move(name), Kind::input_path, std::move(help)};
}

Option Option::output_path(std::string name, std::string help) {
    return {std::move(name), Kind::output_path, std::move(help)};
}

void Arguments::set(const std::string& name, const std::string& value) {
    for (const Option& keyed : options_) {
        if (!keyed.keyed || (name != keyed.name && !name.starts_with(keyed.name + "."))) continue;
        Entry entry{"", value};
        if (name != keyed.name)
            entry.key = name.substr(keyed.name.size() + 1);
        else if (const auto equals = value.find('='); equals != std::string::npos)
            entry = {value.substr(0, equals), value.substr(equals + 1)};
        entry.value = validated(keyed, entry.value);
        auto& entries = entries_[keyed.name];
        if (!entry.key.empty() && std::ranges::count(entries, entry.key, &Entry::key) > 0)
            throw InputError(
                fmt::format("--{}: {} is given twice; expected it once", keyed.name, quoted_excerpt(entry.key)));
        values_[keyed.name] = entry.value;
        entries.push_back(std::move(entry));
        return;
    }
    std::string spelling = validated(option(name), value);
    values_[name] = std::move(spelling);
}

std::vector<Arguments::Entry> Arguments::entries(const std::string& name) const {
    if (!given(name)) return {};
    return option(name).keyed ? entries_.at(name) : std::vector<Entry>{{"", values_.at(name)}};
}

std::int64_t Arguments::integer(const std::string& name) const { return parse_integer(text(name)).value(); }

double Arguments::number(const std::string& name) const { return parse_number(text(name)).value(); }

const std::string& Arguments::text(const std::string& name) const {
    if (!has(name)) throw InputError(fmt::format("--{} is required", name));
    return given(name) ? values_.at(name) : *option(name).default_value;
}

const Option& Arguments::option(const std::string& name) const {
    const auto found = std::ranges::find(options_, name, &Option::name);
    if (found != options_.end()) return *found;
    std::vector<std::string> names;
    names.reserve(options_.size());
    for (const auto& option : options_) names.push_back(option.name);
    throw InputError(fmt::format("unknown option {}{}", quoted_excerpt(name), suggestion(name, names)));
}

}  // namespace spansim
