#include "workloads/data/labelled_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <locale>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

namespace conv = boost::locale::conv;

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

std::vector<std::uint32_t> tokens_of(std::string_view utf8, std::int64_t length, Vocabulary& vocabulary) {
    static const std::locale unicode("C.UTF-8");
    const auto& characters = std::use_facet<std::ctype<wchar_t>>(unicode);
    const auto in_word = [&](wchar_t c) { return c == '_' || characters.is(std::ctype_base::alnum, c); };
    const auto is_digit = [](wchar_t c) { return c >= '0' && c <= '9'; };

    auto text = conv::utf_to_utf<wchar_t>(utf8.data(), utf8.data() + utf8.size(), conv::stop);
    wchar_t* const end = text.data() + text.size();
    std::vector<std::uint32_t> tokens;
    for (wchar_t* at = text.data(); at != end;) {
        wchar_t* const word = std::find_if(at, end, in_word);
        at = std::find_if_not(word, end, in_word);
        if (std::all_of(word, at, is_digit)) continue;
        characters.tolower(word, at);
        const auto known = vocabulary.try_emplace(conv::utf_to_utf<char>(word, at), vocabulary.size() + 1).first;
        if (std::ssize(tokens) < length) tokens.push_back(known->second);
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
        try {
            result.rows.push_back(
                {{labels.begin(), labels.end()}, tokens_of(fields.back(), length, result.vocabulary)});
        } catch (const conv::conversion_error&) {
            refuse("found another encoding; expected text saved as UTF-8");
        }
    }
    if (result.rows.empty()) throw InputError(path + ": found no rows; expected lines of 'labels TAB text'");
    return result;
}

}  // namespace spansim
