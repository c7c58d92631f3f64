#include "isa/support/shell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

bool is_one_of(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

}  // namespace

std::vector<std::string> shell_words(std::string_view text, std::string_view source) {
    std::vector<std::string> all;
    std::string word;
    bool in_word = false;  // A pair of quotes makes a word even if it is empty.
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '\\' && quote != '\'') {
            if (++at == text.size())
                throw InputError(
                    fmt::format("{}: found a backslash at the end of {}; expected a character after it", source,
                                quoted_excerpt(text)));
            if (text[at] == '\n') continue;
            if (quote == '"' && !is_one_of(text[at], "$`\"\\")) word += '\\';
            word += text[at];
        } else if (quote == 0 && is_one_of(letter, " \t\r\n")) {
            if (std::exchange(in_word, false)) all.push_back(std::exchange(word, {}));
            continue;
        } else if (quote == 0 && is_one_of(letter, "'\"")) {
            quote = letter;
        } else if (quote != 0 && letter == quote) {
            quote = 0;
        } else {
            word += letter;
        }
        in_word = true;
    }
    if (quote != 0)
        throw InputError(
            fmt::format("{}: found a {} that is never closed in {}; write \\{} for the character itself", source,
                        quote, quoted_excerpt(text), quote));
    if (in_word) all.push_back(std::move(word));
    return all;
}

std::string for_shell(const std::string& word) {
    const auto plain = [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || is_one_of(c, "-_=.,:/+@%");
    };
    if (!word.empty() && std::ranges::all_of(word, plain)) return word;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return quoted + "'";
}

}  // namespace spansim
