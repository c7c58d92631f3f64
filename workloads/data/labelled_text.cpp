#include "workloads/data/labelled_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <cmath>
#include <locale>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

namespace conv = boost::locale::conv;

constexpr std::uint64_t most_embedding_values = std::uint64_t{1} << 29;
constexpr std::size_t longest_line = 16 * mebibyte;
constexpr std::size_t most_rows = 5'000'000, most_labels = 50'000'000;

/// The lines of a file that are not blank, with messages that name the current one.
class FileLines {
public:
    FileLines(const std::string& path, std::uint64_t limit) : path_(path), bytes_(read_text(path, limit)) {}

    std::optional<std::string_view> next() {
        const auto line = lines_.next();
        if (line && line->size() > longest_line)
            refuse(fmt::format("longer than the limit of {} bytes a line", with_commas(longest_line)));
        return line;
    }

    [[noreturn]] void refuse(const std::string& problem) const {
        throw InputError(fmt::format("{}:{}: {}", path_, lines_.number(), problem));
    }

private:
    const std::string& path_;
    const std::string bytes_;
    LineReader lines_{bytes_};
};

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
    for (wchar_t* at = text.data(); at != end && std::ssize(tokens) < length;) {
        wchar_t* const word = std::find_if(at, end, in_word);
        at = std::find_if_not(word, end, in_word);
        if (std::all_of(word, at, is_digit)) continue;
        characters.tolower(word, at);
        tokens.push_back(
            vocabulary.try_emplace(conv::utf_to_utf<char>(word, at), vocabulary.size() + 1).first->second);
    }
    return tokens;
}

bool is_header(std::string_view labels, std::string_view text) {
    return (lower_case(labels) == "label" || lower_case(labels) == "labels") && lower_case(text) == "text";
}

}  // namespace

LabelledText read_labelled_text(const std::string& path, std::int64_t length) {
    FileLines lines(path, gibibyte);
    LabelledText result;
    std::size_t columns = 0, label_count = 0;
    while (const auto line = lines.next()) {
        auto fields = split(*line, "\t");
        while (fields.size() > std::max<std::size_t>(columns, 2) && fields.back().empty()) fields.pop_back();
        if (fields.size() < 2 || fields.size() > 3)
            lines.refuse(fmt::format("found {} tabs in {}, expected 'labels TAB text' or 'id TAB labels TAB text'",
                                     fields.size() - 1, quoted_excerpt(*line)));
        if (columns == 0) columns = fields.size();
        if (fields.size() != columns)
            lines.refuse(
                fmt::format("found {} tab-separated columns, but the first row has {}", fields.size(), columns));
        std::ranges::transform(fields, fields.begin(), unquoted);
        if (result.rows.empty() && is_header(fields[columns - 2], fields.back())) continue;
        const auto labels = words(fields[columns - 2]);
        label_count += labels.size();
        if (result.rows.size() == most_rows || label_count > most_labels)
            lines.refuse(fmt::format("past the limits for text of {} rows and {} labels on them",
                                     with_commas(most_rows), with_commas(most_labels)));
        try {
            result.rows.push_back(
                {{labels.begin(), labels.end()}, tokens_of(fields.back(), length, result.vocabulary)});
        } catch (const conv::conversion_error&) {
            lines.refuse("found another encoding; expected text saved as UTF-8");
        }
    }
    if (result.rows.empty()) throw InputError(path + ": found no rows; expected lines of 'labels TAB text'");
    return result;
}

std::vector<float> read_embeddings(const std::string& path, const Vocabulary& vocabulary, std::int64_t dimension) {
    if ((vocabulary.size() + 1) * dimension > most_embedding_values)
        throw InputError(fmt::format("{}: {} words of {} dimensions are needed; the limit is {} values", path,
                                     with_commas(vocabulary.size()), dimension,
                                     with_commas(most_embedding_values)));
    FileLines lines(path, 2 * gibibyte);
    std::vector<float> table((vocabulary.size() + 1) * dimension);
    bool any = false;
    while (const auto line = lines.next()) {
        const auto record = trim(*line);
        const auto word = vocabulary.find(std::string(record.substr(0, record.find_first_of(" \t"))));
        // This also passes over word2vec's first line, since no token is all digits.
        if (word == vocabulary.end()) continue;
        const auto fields = words(record);
        if (std::ssize(fields) != dimension + 1)
            lines.refuse(fmt::format("found {} values for {}, but the net's embedding (ch_input) has {}",
                                     fields.size() - 1, quoted_excerpt(fields[0]), dimension));
        for (std::int64_t i = 0; i < dimension; ++i) {
            const auto value = parse_number(fields[i + 1]);
            if (!value || !std::isfinite(static_cast<float>(*value)))
                lines.refuse(fmt::format("found {}, expected a finite number", quoted_excerpt(fields[i + 1])));
            table[word->second * dimension + i] = static_cast<float>(*value);
        }
        any = true;
    }
    if (!any)
        throw InputError(path +
                         ": found none of the text's words; expected lines of 'word v1 ... vd' in lower case");
    return table;
}

}  // namespace spansim
