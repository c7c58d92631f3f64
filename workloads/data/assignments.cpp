#include "workloads/data/assignments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

bool is_quote(char c) { return c == '\'' || c == '"'; }

/// The pieces of a line before its comment, cut at each `;` that is outside strings and lists.
std::vector<std::string_view> statements(std::string_view line) {
    std::vector<std::string_view> pieces;
    std::size_t start = 0;
    std::size_t at = 0;
    char quote = 0;
    bool in_list = false;
    for (; at < line.size() && (quote != 0 || (line[at] != '%' && line[at] != '#')); ++at) {
        const char c = line[at];
        if (quote != 0) {
            if (c == quote) quote = 0;
        } else if (is_quote(c)) {
            quote = c;
        } else if (c == '[' || c == ']') {
            in_list = c == '[';
        } else if (c == ';' && !in_list) {
            pieces.push_back(trim(line.substr(start, at - start)));
            start = at + 1;
        }
    }
    pieces.push_back(trim(line.substr(start, at - start)));
    return pieces;
}

}  // namespace

Assignments::Assignments(std::string source, std::string_view text, const std::vector<std::string>& keys)
    : source_(std::move(source)) {
    LineReader lines(text);
    while (const auto line = lines.next())
        for (const auto statement : statements(*line))
            if (!statement.empty()) assign(statement, lines.number(), keys);
}

void Assignments::assign(std::string_view statement, std::size_t line, const std::vector<std::string>& keys) {
    const auto equals = statement.find('=');
    if (equals == std::string_view::npos)
        throw InputError(
            fmt::format("{}:{}: found {}, expected 'key = value'", source_, line, quoted_excerpt(statement)));
    const auto typed = trim(statement.substr(0, equals));
    const auto key = std::ranges::find(keys, lower_case(typed), lower_case);
    if (key == keys.end())
        throw InputError(
            fmt::format("{}:{}: unknown key {}{}", source_, line, quoted_excerpt(typed), suggestion(typed, keys)));
    values_[*key] = {std::string(trim(statement.substr(equals + 1))), line};
}

const std::string& Assignments::value(const std::string& key) const {
    if (!has(key)) refuse(key + " is missing");
    return values_.at(key).text;
}

std::vector<std::int64_t> Assignments::integers(const std::string& key, std::int64_t minimum,
                                                std::int64_t maximum) const {
    std::string_view items = value(key);
    if (items.starts_with('[') && items.ends_with(']')) items = items.substr(1, items.size() - 2);
    std::vector<std::int64_t> numbers;
    for (const auto piece : split(items, ",;")) {
        for (const auto item : words(piece)) {
            const auto number = parse_number(item);
            if (!number || *number != std::floor(*number) || *number < minimum || *number > maximum)
                refuse(key, fmt::format("found {}, expected a whole number from {} to {}", quoted_excerpt(item),
                                        minimum, with_commas(maximum)));
            numbers.push_back(static_cast<std::int64_t>(*number));
        }
    }
    return numbers;
}

std::int64_t Assignments::integer(const std::string& key, std::int64_t minimum, std::int64_t maximum) const {
    const auto numbers = integers(key, minimum, maximum);
    if (numbers.size() != 1) refuse(key, fmt::format("found {}, expected one number", quoted_excerpt(value(key))));
    return numbers[0];
}

std::string Assignments::text(const std::string& key) const {
    const std::string& written = value(key);
    if (written.size() < 2 || !is_quote(written.front()) || written.back() != written.front())
        refuse(key, fmt::format("found {}, expected a 'string'", quoted_excerpt(written)));
    std::string text;
    // Within a string its quote is written twice.
    for (std::size_t at = 1; at + 1 < written.size(); at += written[at] == written.front() ? 2 : 1)
        text += written[at];
    return text;
}

void Assignments::refuse(const std::string& problem) const { throw InputError(source_ + ": " + problem); }

void Assignments::refuse(const std::string& key, const std::string& problem) const {
    throw InputError(fmt::format("{}:{}: {}: {}", source_, values_.at(key).line, key, problem));
}

}  // namespace spansim
