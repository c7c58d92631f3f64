#include "workloads/data/word_vectors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/file_start.hpp"
#include "workloads/data/gzip.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t most_vector_values = std::uint64_t{1} << 29;
constexpr std::uint64_t largest_vector_file = 32 * gibibyte;
constexpr std::size_t longest_vector_line = 16 * mebibyte;

/// Whether a whole line near a file's start has a word and `dimension` values.
bool starts_with_vectors(const ByteSource& source, std::int64_t dimension) {
    std::string start(std::min<std::size_t>(1000 + 200 * dimension, longest_vector_line), '\0');
    start.resize(source(start));
    LineReader lines(std::string_view(start).substr(0, start.find_last_of("\r\n")));
    while (const auto line = lines.next())
        if (const auto fields = words(*line); std::ssize(fields) == dimension + 1 && parse_number(fields[1]))
            return true;
    return false;
}

ByteSource open_vectors(const std::string& path, std::int64_t dimension) {
    if (!is_zip(first_bytes(path))) return open_plain_or_gzip(path);
    const ZipArchive archive(path);
    std::vector<std::string> names = archive.names();
    if (names.size() > 1)
        std::erase_if(names, [&](const auto& name) { return !starts_with_vectors(archive.open(name), dimension); });
    if (names.size() != 1)
        throw InputError(
            fmt::format("{}: found an archive of {}; expected exactly one file with vectors of {} values", path,
                        quoted_excerpt(fmt::format("{}", fmt::join(archive.names(), ", "))), dimension));
    return archive.open(names.front());
}

/// Calls visit(line, number) for each line that is not blank, and holds little more than one at a time.
template <class Visit>
void for_each_text_line(const ByteSource& source, const std::string& path, const Visit& visit) {
    std::string text;
    std::uint64_t total = 0;
    std::size_t lines_before = 0;
    for (bool ended = false; !ended;) {
        const std::size_t held = text.size();
        text.resize(held + mebibyte);
        text.resize(held + source(std::span(text).subspan(held)));
        ended = text.size() == held;
        if (text.find('\0', held) != std::string::npos)
            throw InputError(
                path + ": found NUL bytes (a binary or UTF-16 file); expected UTF-8 text, such as a .vec file");
        if (total == 0 && text.starts_with("\xEF\xBB\xBF")) text.replace(0, 3, "   ");
        total += text.size() - held;
        if (total > largest_vector_file)
            throw InputError(
                fmt::format("{}: larger than the limit of {} bytes", path, with_commas(largest_vector_file)));

        // The last byte waits for the next piece, since it may be the first half of a CRLF.
        std::size_t whole =
            ended ? text.size() : std::string_view(text).substr(0, text.size() - 1).find_last_of("\r\n") + 1;
        if (whole > 0 && text.compare(whole - 1, 2, "\r\n") == 0) ++whole;
        LineReader lines(std::string_view(text).substr(0, whole));
        while (const auto line = lines.next()) visit(*line, lines_before + lines.number());
        lines_before += lines.number();
        text.erase(0, whole);
        if (text.size() > longest_vector_line)
            throw InputError(fmt::format("{}:{}: longer than the limit of {} bytes a line", path, lines_before + 1,
                                         with_commas(longest_vector_line)));
    }
}

/// A vector is the last `dimension` fields of its line, and all that precedes them is its entry. An entry of
/// several words, as GloVe has, is no token and is passed over.
class VectorTable {
public:
    VectorTable(const std::string& path, const Vocabulary& vocabulary, std::int64_t dimension)
        : path_(path), vocabulary_(vocabulary), dimension_(dimension), has_vector_(vocabulary.size() + 1) {
        values_.resize(has_vector_.size() * dimension);
    }

    void take(std::string_view line, std::size_t number) {
        line = trim(line);
        if (start_.empty()) start_ = line.substr(0, 200);
        // This also passes over the line of counts that fastText and word2vec start with: no token is all digits.
        const auto word = vocabulary_.find(std::string(line.substr(0, line.find_first_of(" \t"))));
        if (word == vocabulary_.end()) return;
        const auto fields = words(line);
        const std::int64_t found = std::ssize(fields) - 1;
        if (found < dimension_) throw InputError(wrong_length(number, found, fields[0]));
        if (found > dimension_) {
            if (std::all_of(fields.begin() + 1, fields.end() - dimension_, parse_number))
                doubt(word->second, wrong_length(number, found, fields[0]));
            return;
        }
        for (std::int64_t i = 0; i < dimension_; ++i) {
            const auto value = parse_number(fields[i + 1]);
            if (!value || !std::isfinite(static_cast<float>(*value)))
                throw InputError(fmt::format("{}:{}: found {}, expected a finite number", path_, number,
                                             quoted_excerpt(fields[i + 1])));
            values_[word->second * dimension_ + i] = static_cast<float>(*value);
        }
        has_vector_[word->second] = true;
        has_any_ = true;
    }

    std::vector<float> finish() && {
        for (const auto& [word, refusal] : doubts_)
            if (!has_vector_[word]) throw InputError(refusal);
        if (!has_any_)
            throw InputError(fmt::format(
                "{}: found none of the text's words in {}; expected lines of 'word v1 ... vd' in lower case", path_,
                file_start(start_)));
        return std::move(values_);
    }

private:
    std::string wrong_length(std::size_t line, std::int64_t found, std::string_view word) const {
        return fmt::format("{}:{}: found {} values for {}, but the net's embedding (ch_input) has {}", path_, line,
                           found, quoted_excerpt(word), dimension_);
    }

    /// "route 66 0.1 0.2" is an entry of two words, or a vector that is too long. It counts as an entry if "route"
    /// has a vector on another line. A file that starts with many such lines has the wrong dimension.
    void doubt(std::uint32_t word, const std::string& refusal) {
        doubts_.try_emplace(word, refusal);
        if (!has_any_ && doubts_.size() > 100) throw InputError(doubts_.begin()->second);
    }

    const std::string& path_;
    const Vocabulary& vocabulary_;
    const std::int64_t dimension_;
    std::string start_;
    std::vector<float> values_;
    std::vector<bool> has_vector_;
    bool has_any_ = false;
    std::map<std::uint32_t, std::string> doubts_;
};

}  // namespace

std::vector<float> read_word_vectors(const std::string& path, const Vocabulary& vocabulary,
                                     std::int64_t dimension) {
    if ((vocabulary.size() + 1) * dimension > most_vector_values)
        throw InputError(fmt::format("{}: {} words of {} dimensions are needed; the limit is {} values", path,
                                     with_commas(vocabulary.size()), dimension, with_commas(most_vector_values)));
    VectorTable table(path, vocabulary, dimension);
    for_each_text_line(open_vectors(path, dimension), path,
                       [&](std::string_view line, std::size_t number) { table.take(line, number); });
    return std::move(table).finish();
}

}  // namespace spansim
