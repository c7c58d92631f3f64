#include "workloads/data/labelled_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <locale>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

namespace utf = boost::locale::utf;
using Utf8 = utf::utf_traits<char>;

constexpr std::size_t longest_line = 16 * mebibyte;
constexpr std::size_t most_rows = 5'000'000, most_labels = 50'000'000;

/// 2, or 3 if rows start with an id. Tabs at a row's end may be a spreadsheet's padding or mark a row with no text,
/// so the first row alone cannot tell.
std::size_t text_columns(std::string_view text) {
    LineReader lines(text);
    const auto first = lines.next();
    if (!first || std::ranges::count(*first, '\t') < 2) return 2;
    for (auto line = first; line; line = lines.next())
        if (std::ranges::count(line->substr(0, line->find_last_not_of(" \t") + 1), '\t') >= 2) return 3;
    return 2;
}

/// Spreadsheets may put each cell in quotes.
std::string_view unquoted(std::string_view cell) {
    const bool quoted = cell.size() >= 2 && cell.front() == '"' && cell.back() == '"';
    return quoted ? cell.substr(1, cell.size() - 2) : cell;
}

/// Appends a character to a word in lower case, and gives true, if it is one of those that words are made of.
bool append_to_word(utf::code_point character, std::string& word) {
    if (character < 0x80) {
        const auto letter = static_cast<char>(character >= 'A' && character <= 'Z' ? character | 0x20 : character);
        const bool in_word = (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '_';
        if (in_word) word += letter;
        return in_word;
    }
    static const std::locale unicode("C.UTF-8");
    static const auto& characters = std::use_facet<std::ctype<wchar_t>>(unicode);
    const auto wide = static_cast<wchar_t>(character);
    if (!characters.is(std::ctype_base::alnum, wide)) return false;
    Utf8::encode(characters.tolower(wide), std::back_inserter(word));
    return true;
}

/// Nothing if the text is not UTF-8.
std::optional<std::vector<std::uint32_t>> tokens_of(std::string_view text, std::int64_t length,
                                                    Vocabulary& vocabulary) {
    std::vector<std::uint32_t> tokens;
    std::string word;
    for (auto at = text.begin(); at != text.end();) {
        const utf::code_point character = Utf8::decode(at, text.end());
        if (character == utf::illegal || character == utf::incomplete) return std::nullopt;
        if (append_to_word(character, word) && at != text.end()) continue;
        if (!std::ranges::all_of(word, [](char c) { return c >= '0' && c <= '9'; })) {
            const std::uint32_t number = vocabulary.try_emplace(word, vocabulary.size() + 1).first->second;
            if (std::ssize(tokens) < length) tokens.push_back(number);
        }
        word.clear();
    }
    return tokens;
}

/// Whether a line above the first row is a header, or a title that a spreadsheet has padded with tabs.
bool is_heading(std::string_view labels, std::string_view text) {
    return (labels.empty() && text.empty()) ||
           ((lower_case(labels) == "label" || lower_case(labels) == "labels") && lower_case(text) == "text");
}

}  // namespace

LabelledText read_labelled_text(const std::string& path, std::int64_t length) {
    const std::string text = read_text(path, gibibyte);
    LineReader lines(text);
    const auto refuse = [&](const std::string& problem) {
        throw InputError(fmt::format("{}:{}: {}", path, lines.number(), problem));
    };
    const std::size_t columns = text_columns(text);
    LabelledText result;
    std::size_t label_count = 0;
    while (const auto line = lines.next()) {
        if (line->size() > longest_line)
            refuse(fmt::format("longer than the limit of {} bytes a line", with_commas(longest_line)));
        auto fields = split(*line, "\t");
        while (fields.size() > columns && fields.back().empty()) fields.pop_back();
        if (fields.size() < 2 || fields.size() > 3)
            refuse(fmt::format("found {} tabs in {}, expected 'labels TAB text' or 'id TAB labels TAB text'",
                               fields.size() - 1, quoted_excerpt(*line)));
        if (fields.size() != columns)
            refuse(fmt::format("found {} tab-separated columns, but the first row has {}", fields.size(), columns));
        std::ranges::transform(fields, fields.begin(), unquoted);
        if (result.rows.empty() && is_heading(fields[columns - 2], fields.back())) continue;
        const auto labels = words(fields[columns - 2]);
        label_count += labels.size();
        if (result.rows.size() == most_rows || label_count > most_labels)
            refuse(fmt::format("past the limits for text of {} rows and {} labels on them", with_commas(most_rows),
                               with_commas(most_labels)));
        auto tokens = tokens_of(fields.back(), length, result.vocabulary);
        if (!tokens) refuse("found another encoding; expected text saved as UTF-8");
        result.rows.push_back({{labels.begin(), labels.end()}, std::move(*tokens)});
    }
    if (result.rows.empty()) throw InputError(path + ": found no rows; expected lines of 'labels TAB text'");
    return result;
}

}  // namespace spansim
