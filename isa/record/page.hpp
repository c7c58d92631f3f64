#pragma once

// Snapshots keep arrays in pages. Runs share the pages that did not change, and a page of few distinct words, such
// as the winners of a max-pool, takes a few bits a word.

#include <span>

#include "isa/record/recording.hpp"

namespace spansim {

/// An array's last page may be shorter.
inline constexpr std::size_t page_words = 4096;

/// The words that hold an array, the last of them perhaps only in part.
inline std::size_t words_of(const ArrayInfo& array) { return divide_up<std::size_t>(array.bytes(), sizeof(Word)); }

/// Equal words give equal pages.
SnapshotPage pack_page(std::span<const Word> words);
void unpack_page(const SnapshotPage& page, Word* words);

}  // namespace spansim
