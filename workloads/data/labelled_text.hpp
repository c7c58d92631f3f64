#pragma once

// LibMultiLabel's text data. Errors throw InputError.

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace spansim {

/// Each word's number, from 1.
using Vocabulary = std::unordered_map<std::string, std::uint32_t>;

struct LabelledText {
    struct Row {
        std::vector<std::string> labels;
        std::vector<std::uint32_t> tokens;
    };

    std::vector<Row> rows;
    Vocabulary vocabulary;
};

/// Lines of `[id TAB] labels TAB text`, up to 1 GiB. Tokens are lower-cased runs of word characters that are not
/// all digits; a row keeps its first `length`, and the vocabulary has them all.
LabelledText read_labelled_text(const std::string& path, std::int64_t length);

}  // namespace spansim
