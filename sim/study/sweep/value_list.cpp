#include "sim/study/sweep/value_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

/// Up to here a double holds every whole number.
constexpr double largest_in_range = 0x1p53;

/// Lets a range of decimals, such as 0.1..0.3:0.1, reach its end.
constexpr double rounding_slack = 1e-9;

/// Repeats are dropped only from lists up to this long, since that means writing the list out.
constexpr std::uint64_t longest_without_repeats = 10'000;

bool is_whole(double number) { return number == std::floor(number); }

/// Only KiB and its multiples count, since a name may end in a B.
std::optional<std::int64_t> size_with_unit(std::string_view text) {
    return lower_case(trim(text)).ends_with("ib") ? parse_bytes(text) : std::nullopt;
}

std::optional<double> number_or_size(std::string_view text) {
    if (const auto bytes = size_with_unit(text)) return static_cast<double>(*bytes);
    return parse_number(text);
}

/// Whether an item looks like the rest of a number written with a comma, as the 024 of 1,024 does.
bool has_leading_zero(std::string_view item) {
    return item.size() > 1 && item[0] == '0' && std::isdigit(static_cast<unsigned char>(item[1])) != 0 &&
           number_or_size(item.substr(0, std::min(item.find(".."), item.find(':'))));
}

}  // namespace

ValueList::ValueList(const std::string& key, std::string_view text) {
    for (const auto item : split(text, ",")) {
        if (item.empty())
            throw InputError(fmt::format("{}: found an empty value in {}, expected a list such as 1,2,8 or 1..8",
                                         key, quoted_excerpt(text)));
        if (!pieces_.empty() && has_leading_zero(item))
            throw InputError(
                fmt::format("{}: found {} after a comma in {}; commas part the values, so write 1,024 as 1024", key,
                            quoted_excerpt(item), quoted_excerpt(text)));
        append(read_piece(key, item));
    }
    if (pieces_.size() > 1 && size_ <= longest_without_repeats) drop_repeats();
}

ValueList::ValueList(const std::vector<std::string>& values) {
    for (const auto& value : values) append({value});
}

ValueList::Piece ValueList::read_piece(const std::string& key, std::string_view text) {
    if (const auto bytes = size_with_unit(text)) return {std::to_string(*bytes)};
    const auto dots = text.find("..");
    const auto first = number_or_size(text.substr(0, dots));
    if (dots == std::string_view::npos || !first) return {std::string(text)};

    const auto refused = [&](const std::string& expected) {
        return InputError(fmt::format("{}: found {}, expected {}", key, quoted_excerpt(text), expected));
    };
    const auto rest = split(text.substr(dots + 2), ":");
    const bool geometric = rest.size() == 2 && rest[1].find_first_of("xX") == 0;
    const auto last = number_or_size(rest[0]);
    const auto step = rest.size() == 1 ? 1 : number_or_size(rest[1].substr(geometric ? 1 : 0));
    if (!last || !step || rest.size() > 2 || rest[0].starts_with('.'))
        throw refused("a range such as 1..8, 0..64:16 or 1..1024:x2");
    for (const double number : {*first, *last, *step})
        if (!(std::abs(number) <= largest_in_range)) throw refused("numbers of at most 2^53");
    if (*last < *first) throw refused("a range that runs upward");
    if (geometric && (*step <= 1 || *first <= 0)) throw refused("a factor above 1 and a start above 0");
    if (*step <= 0) throw refused("a step above 0");

    const double steps = geometric ? std::log(*last / *first) / std::log(*step) : (*last - *first) / *step;
    if (steps >= most_points) throw refused(fmt::format("at most {} values", with_commas(most_points)));
    Piece piece{"", static_cast<std::uint64_t>(steps + rounding_slack) + 1, *first, *step, geometric};
    // Whole numbers have no rounding error, so the slack must not carry them past the end.
    const auto final_step = static_cast<double>(piece.count - 1);
    const double reached = geometric ? *first * std::pow(*step, final_step) : *first + *step * final_step;
    if (is_whole(*first) && is_whole(*step) && reached > *last) --piece.count;
    return piece;
}

void ValueList::append(Piece piece) {
    piece.start = size_;
    size_ += piece.count;
    pieces_.push_back(std::move(piece));
}

void ValueList::drop_repeats() {
    std::vector<std::string> values;
    std::unordered_set<std::string> seen;
    for (std::uint64_t i = 0; i < size_; ++i)
        if (seen.insert((*this)[i]).second) values.push_back((*this)[i]);
    *this = ValueList(values);
}

std::string ValueList::operator[](std::uint64_t index) const {
    const Piece& piece = *std::prev(std::ranges::upper_bound(pieces_, index, {}, &Piece::start));
    if (!piece.single.empty()) return piece.single;
    const auto steps = static_cast<double>(index - piece.start);
    double value = piece.geometric ? piece.first * std::pow(piece.step, steps) : piece.first + piece.step * steps;
    if (!piece.geometric && std::abs(value) < piece.step * rounding_slack && steps > 0) value = 0;
    return is_whole(value) ? std::to_string(static_cast<std::int64_t>(value)) : fmt::format("{:.12g}", value);
}

std::vector<std::string> ValueList::samples() const {
    std::vector<std::string> values;
    for (const Piece& piece : pieces_) {
        values.push_back((*this)[piece.start]);
        if (piece.count > 2) values.push_back((*this)[piece.start + 1]);
        if (piece.count > 1) values.push_back((*this)[piece.start + piece.count - 1]);
    }
    return values;
}

}  // namespace spansim
