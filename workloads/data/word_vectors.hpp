#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "workloads/data/labelled_text.hpp"

namespace spansim {

/// Reads lines of `word v1 ... vd`, as GloVe, fastText and word2vec write them: plain, gzip, or in a zip archive,
/// which may hold a file for each dimension. Gives `dimension` values for each word number, from 0; they are zeros
/// for 0 and for words that the file lacks. Only those values are held in memory. Errors throw InputError.
std::vector<float> read_word_vectors(const std::string& path, const Vocabulary& vocabulary, std::int64_t dimension);

}  // namespace spansim
