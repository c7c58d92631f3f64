#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spansim {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// The trimmed pieces between any of `separators`. Empty pieces are kept.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// The runs of characters that are not white space.
std::vector<std::string_view> words(std::string_view text);

/// The whole of `text`, trimmed, as a number; nothing if it is anything else or out of range.
std::optional<std::int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

/// A whole number as users type one: 1000, but also 1e3 or 2.5e3.
std::optional<std::int64_t> parse_whole(std::string_view text);

/// A size in bytes: a whole number, or a number and one of B, KiB, MiB, GiB and TiB, in any letter case.
std::optional<std::int64_t> parse_bytes(std::string_view text);

/// 1234567 as "1,234,567".
std::string with_commas(std::uint64_t number);

/// Users' text with control characters shown as '?', so that it cannot move the cursor or break a row.
std::string printable(std::string_view text);

/// Users' text for a message: in quotes, cut short, with control characters shown as '?'.
std::string quoted_excerpt(std::string_view text);

/// "; did you mean 'NAME'?" for the name nearest to `typed`, or "" if none is near.
std::string suggestion(std::string_view typed, const std::vector<std::string>& names);

/// Walks the lines of a text that are not blank. LF, CRLF and CR all end a line.
class LineReader {
public:
    explicit LineReader(std::string_view text) : rest_(text) {}

    /// The next line, untrimmed but without its line end.
    std::optional<std::string_view> next();

    /// The number, from 1, of the line that `next` last gave.
    std::size_t number() const { return number_; }

private:
    std::string_view rest_;
    std::size_t number_ = 0;
};

}  // namespace spansim
