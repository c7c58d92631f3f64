#include "isa/support/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>

namespace spansim {
namespace {

constexpr auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };

template <class Number>
std::optional<Number> parse(std::string_view text) {
    text = trim(text);
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return number;
}

/// Past 2^53 a double may have been rounded to a whole number.
std::optional<std::int64_t> if_whole(double number) {
    if (number != std::floor(number) || std::abs(number) >= 0x1p53) return std::nullopt;
    return static_cast<std::int64_t>(number);
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 0; j < b.size(); ++j) {
            const std::size_t replaced = diagonal + (letter == b[j] ? 0 : 1);
            diagonal = row[j + 1];
            row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
        }
    }
    return row.back();
}

/// A search for one byte is many times as fast as one for either of two. The windows keep a file that has only one
/// kind of line end from being searched to its end for the other, once for each line.
std::size_t first_line_length(std::string_view text) {
    constexpr std::size_t window = 1024;
    for (std::size_t start = 0; start < text.size(); start += window) {
        const std::string_view part = text.substr(start, window), before_feed = part.substr(0, part.find('\n'));
        const std::size_t length = std::min(before_feed.find('\r'), before_feed.size());
        if (length < part.size()) return start + length;
    }
    return text.size();
}

}  // namespace

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    return text;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return lower;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> pieces;
    while (true) {
        const auto end = separators.size() == 1 ? text.find(separators[0]) : text.find_first_of(separators);
        pieces.push_back(trim(text.substr(0, end)));
        if (end == std::string_view::npos) return pieces;
        text.remove_prefix(end + 1);
    }
}

std::vector<std::string_view> words(std::string_view text) {
    std::vector<std::string_view> pieces;
    for (auto start = text.begin(); (start = std::find_if_not(start, text.end(), is_space)) != text.end();)
        start += pieces.emplace_back(start, std::find_if(start, text.end(), is_space)).size();
    return pieces;
}

std::optional<std::int64_t> parse_integer(std::string_view text) { return parse<std::int64_t>(text); }

std::optional<double> parse_number(std::string_view text) { return parse<double>(text); }

std::optional<std::int64_t> parse_whole(std::string_view text) {
    if (const auto digits = parse_integer(text)) return digits;
    // "1.000" is refused, since it is a thousand in much of the world.
    if (text.find_first_of("eE") == std::string_view::npos) return std::nullopt;
    return if_whole(parse_number(text).value_or(NAN));
}

std::optional<std::int64_t> parse_bytes(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, double>, 5> units{
        {{"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}, {"b", 1}}};
    const std::string lower = lower_case(trim(text));
    for (const auto& [unit, bytes] : units)
        if (lower.ends_with(unit))
            return if_whole(parse_number(lower.substr(0, lower.size() - unit.size())).value_or(NAN) * bytes);
    return parse_whole(text);
}

std::string with_commas(std::uint64_t number) {
    std::string digits = std::to_string(number);
    for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(digits.begin() + at, ',');
    return digits;
}

std::string printable(std::string_view text) {
    std::string shown(text);
    std::ranges::replace_if(
        shown, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
    return shown;
}

std::string quoted_excerpt(std::string_view text) {
    constexpr std::size_t longest = 60;
    return "'" + printable(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& names) {
    const std::string lower = lower_case(typed.substr(0, 100));
    const std::string* nearest = nullptr;
    std::size_t least = std::max<std::size_t>(2, lower.size() / 4) + 1;
    for (const auto& name : names) {
        const std::string candidate = lower_case(name);
        // "fpmult" is near "latency.fpmult".
        const std::size_t distance = candidate.ends_with("." + lower) ? 1 : edit_distance(lower, candidate);
        if (distance < least) {
            least = distance;
            nearest = &name;
        }
    }
    return nearest != nullptr ? "; did you mean '" + *nearest + "'?" : "";
}

std::optional<std::string_view> LineReader::next() {
    while (!rest_.empty()) {
        const std::string_view line = rest_.substr(0, first_line_length(rest_));
        rest_.remove_prefix(line.size());
        rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
        ++number_;
        if (!trim(line).empty()) return line;
    }
    return std::nullopt;
}

}  // namespace spansim
