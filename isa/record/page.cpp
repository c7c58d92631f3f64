// A page is its number of words, the size of its palette, the palette, and each word's place in the palette.
// Without a palette, the words themselves follow.

#include "isa/record/page.hpp"

#include <algorithm>
#include <bit>

namespace spansim {
namespace {

constexpr std::size_t header_words = 2, largest_palette = 16;

/// A power of two, so that no place straddles two words.
std::size_t bits_a_place(std::size_t palette_size) {
    return std::bit_ceil<std::size_t>(std::bit_width(palette_size - 1));
}

}  // namespace

SnapshotPage pack_page(std::span<const Word> words) {
    constexpr std::uint8_t unplaced = 0xff;
    std::array<std::uint8_t, page_words> places{};
    const auto end = places.begin() + std::ssize(words);
    std::fill(places.begin(), end, unplaced);
    SnapshotPage page{static_cast<Word>(words.size()), 0};
    for (auto next = places.begin(); next != end; next = std::find(next, end, unplaced)) {
        if (page[1] == largest_palette) {
            page = {page[0], 0};
            page.insert(page.end(), words.begin(), words.end());
            return page;
        }
        const auto place = static_cast<std::uint8_t>(page[1]++);
        const Word word = page.emplace_back(words[next - places.begin()]);
        for (std::size_t at = 0; at < words.size(); ++at) places[at] = words[at] == word ? place : places[at];
    }
    const std::size_t bits = bits_a_place(page[1]), first = page.size();
    page.resize(first + divide_up<std::size_t>(words.size() * bits, 32));
    for (std::size_t at = 0; at < words.size(); ++at)
        page[first + at * bits / 32] |= Word{places[at]} << (at * bits % 32);
    return page;
}

void unpack_page(const SnapshotPage& page, Word* words) {
    const std::size_t count = page[0], palette_size = page[1];
    const Word* palette = page.data() + header_words;
    const Word* rest = palette + palette_size;
    if (palette_size == 0) {
        std::copy_n(rest, count, words);
        return;
    }
    const std::size_t bits = bits_a_place(palette_size);
    for (std::size_t at = 0; at < count; ++at)
        words[at] = palette[rest[at * bits / 32] >> (at * bits % 32) & ((1U << bits) - 1)];
}

}  // namespace spansim
