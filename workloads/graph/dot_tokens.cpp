#include "workloads/graph/dot_tokens.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/graph/builder.hpp"

namespace spansim::graph_file {
namespace {

/// cgraph takes time that grows as the square of a token's length.
constexpr std::size_t longest_token = mebibyte;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c & 0x80) != 0; }
bool in_word(char c) { return is_letter(c) || is_digit(c) || c == '.'; }

/// A number may have signs, as -1e-3 has.
std::size_t word_length(std::string_view text) {
    const auto is_sign = [&](std::size_t at) {
        return (text[at] == '-' || text[at] == '+') && at + 1 < text.size() &&
               (is_digit(text[at + 1]) || text[at + 1] == '.') &&
               (at == 0 || (!is_letter(text[0]) && (text[at - 1] | 0x20) == 'e'));
    };
    std::size_t length = 0;
    while (length < text.size() && (in_word(text[length]) || is_sign(length))) ++length;
    return length;
}

/// These two give more than the text's size if the token is not closed.
std::size_t string_length(std::string_view text) {
    std::size_t length = 1;
    while (length < text.size() && text[length] != '"') length += text[length] == '\\' ? 2 : 1;
    return length + 1;
}

std::size_t html_length(std::string_view text) {
    std::size_t length = 1;
    for (std::size_t open = 1; length < text.size(); ++length) {
        if (text[length] == '<') ++open;
        if (text[length] == '>' && --open == 0) break;
    }
    return length + 1;
}

}  // namespace

std::string_view DotTokens::next() {
    skip_space_and_comments();
    previous_ = current_;
    current_.text = {};
    if (rest_.empty()) return "";
    current_.line = line_;
    if (rest_[0] == '"') return take_string();

    const std::size_t word = word_length(rest_);
    const bool is_edge = rest_.starts_with("->") || rest_.starts_with("--");
    current_.text = take(word > 0 ? word : rest_[0] == '<' ? html_length(rest_) : is_edge ? 2 : 1);
    if (word > 0 && (!is_letter(current_.text[0]) || current_.text.find('.') != std::string_view::npos))
        return spelling_.assign(1, '"').append(current_.text).append("\" ");
    return spelling_.assign(current_.text).append(1, ' ');
}

/// cgraph joins "a" + "b" by copying all that came before, so a string in many pieces is handed over as one. A
/// backslash and a line end, which DOT ignores, keep the pieces short for its scanner.
std::string_view DotTokens::take_string() {
    spelling_ = '"';
    for (;;) {
        current_.text = take(string_length(rest_));
        spelling_ += current_.text.substr(1, current_.text.size() - 2);
        skip_space_and_comments();
        if (!rest_.starts_with('+')) return spelling_ += "\" ";
        take(1);
        skip_space_and_comments();
        if (!rest_.starts_with('"')) refuse(path_, line_, "not DOT: found a + with no string after it");
        spelling_ += "\\\n";
    }
}

void DotTokens::skip_space_and_comments() {
    while (!rest_.empty()) {
        std::size_t length = 1;
        if (rest_.starts_with("/*")) {
            length = std::min(rest_.find("*/", 2), rest_.size()) + 2;
            if (length > rest_.size()) refuse(path_, line_, "not DOT: found a comment that is never closed");
        } else if (rest_[0] == '#' || rest_.starts_with("//")) {
            length = std::min(rest_.find('\n'), rest_.size());
        } else if (rest_[0] != ' ' && (rest_[0] < '\t' || rest_[0] > '\r')) {
            return;
        }
        line_ += std::ranges::count(rest_.substr(0, length), '\n');
        rest_.remove_prefix(length);
    }
}

std::string_view DotTokens::take(std::size_t length) {
    if (length > rest_.size())
        refuse(path_, line_, fmt::format("not DOT: found {}, which is never closed", quoted_excerpt(rest_)));
    if (length > longest_token)
        refuse(path_, line_,
               R"(past the limit for DOT of 1 MiB for a name or string; split a string as "..." + "...")");
    const std::string_view token = rest_.substr(0, length);
    line_ += std::ranges::count(token, '\n');
    rest_.remove_prefix(length);
    return token;
}

}  // namespace spansim::graph_file
