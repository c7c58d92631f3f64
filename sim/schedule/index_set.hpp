#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "isa/record/recording.hpp"

namespace spansim {

/// An ordered set of small numbers: a bit for each, under levels with a bit for each word below that is not 0.
/// Searches give `no_id` when they find nothing.
class IndexSet {
public:
    /// Empties the set and makes room for numbers below `limit`. Unless it must grow, that costs no more than
    /// erasing its members.
    void reset(std::uint64_t limit) {
        if (limit <= limit_) {
            while (!empty()) erase(first());
            return;
        }
        limit_ = std::bit_ceil(limit | 63);
        std::size_t words = 0;
        levels_ = 0;
        for (std::uint64_t bits = limit_; bits > 1; bits = divide_up<std::uint64_t>(bits, 64)) {
            level_starts_[levels_++] = words;
            words += bits / 64 + 1;  // a search may look one bit past the end
        }
        words_.assign(words, 0);
        first_ = no_id;
    }

    bool empty() const { return first_ == no_id; }
    std::uint32_t first() const { return first_; }
    bool contains(std::uint32_t number) const { return (words_[number / 64] & bit(number)) != 0; }

    void insert(std::uint32_t number) {
        if (number < first_) first_ = number;
        for (int level = 0; level < levels_; ++level, number /= 64) {
            const bool known_above = word(level, number) != 0;
            word(level, number) |= bit(number);
            if (known_above) break;
        }
    }

    void erase(std::uint32_t number) {
        std::uint32_t at = number;
        for (int level = 0; level < levels_ && (word(level, at) &= ~bit(at)) == 0; ++level) at /= 64;
        if (number == first_) first_ = at_or_after(number);
    }

    std::uint32_t at_or_after(std::uint32_t number) const {
        for (int level = 0; level < levels_; ++level, number = number / 64 + 1) {
            const std::uint64_t rest = word(level, number) >> number % 64;
            if (rest == 0) continue;
            number += std::countr_zero(rest);
            while (level-- > 0) number = number * 64 + std::countr_zero(word(level, number * 64));
            return number;
        }
        return no_id;
    }

    std::uint32_t at_or_before(std::uint32_t number) const {
        if (number < first_) return no_id;
        int level = 0;
        for (; word(level, number) << (63 - number % 64) == 0; ++level) number = number / 64 - 1;
        number -= std::countl_zero(word(level, number) << (63 - number % 64));
        while (level-- > 0) number = number * 64 + 63 - std::countl_zero(word(level, number * 64));
        return number;
    }

private:
    static std::uint64_t bit(std::uint32_t number) { return std::uint64_t{1} << number % 64; }
    std::uint64_t& word(int level, std::uint32_t number) { return words_[level_starts_[level] + number / 64]; }
    std::uint64_t word(int level, std::uint32_t number) const { return words_[level_starts_[level] + number / 64]; }

    std::vector<std::uint64_t> words_;
    std::array<std::size_t, 6> level_starts_{};
    int levels_ = 0;
    std::uint64_t limit_ = 0;
    std::uint32_t first_ = no_id;
};

}  // namespace spansim
