#pragma once

#include <optional>
#include <vector>

#include "sim/machine/machine.hpp"
#include "sim/memory/divisor.hpp"

namespace spansim {

/// Which lines of the off-chip arrays have a copy on the chip. All cores share the one store, and it keeps its
/// lines from one graph run to the next. A line's set is its number mod the sets, and each set replaces its least
/// recently used line; lines that were last used together go in a fixed order of their numbers.
class LineStore {
public:
    struct Line {
        std::uint64_t number = ~std::uint64_t{0};
        std::uint64_t last_use = 0;  ///< a value of `next_use`; 0 if the place is empty
        Cycles arrives = 0;          ///< counted from the start of the first graph run
        std::uint32_t next_in_bucket = no_id;
        std::uint32_t array : 31 = 0;  ///< the one whose access fetched the line, or last wrote to it
        bool written : 1 = false;
    };

    /// An empty store. Throws InputError if memory.size is less than one set, or holds too many lines.
    explicit LineStore(const MemorySettings& memory);

    const Divisor& line_bytes() const { return line_bytes_; }
    std::uint64_t capacity() const { return lines_.size(); }

    /// Null if the line is absent.
    Line* find(std::uint64_t number) {
        for (std::uint32_t place = buckets_[bucket_of(number)]; place != no_id;
             place = lines_[place].next_in_bucket)
            if (lines_[place].number == number) [[likely]]
                return &lines_[place];
        return nullptr;
    }

    /// A number for `last_use` that is above all earlier ones.
    std::uint64_t next_use() { return ++uses_; }

    struct Replacement {
        Line& line;                           ///< now the most recently used
        std::optional<ArrayId> written_back;  ///< the array of the replaced line, if that was written
    };
    /// Makes room for an absent line.
    Replacement insert(std::uint64_t number, ArrayId array);

    /// Uses a line with no regard to time, which keeps the store warm while a sampled run skips work.
    /// Gives whether it was absent.
    bool touch(std::uint64_t number, ArrayId array, bool writes);

    /// Drops every line that holds one of these bytes, at no cost.
    void drop(std::uint64_t address, std::uint64_t bytes);

    /// Two stores with equal contents behave alike.
    std::vector<std::uint64_t> contents() const;

    /// No line arrives later. Each graph run counts its cycles from here, so that it finds nothing on its way.
    Cycles latest_arrival = 0;

private:
    /// A line that was among the oldest of its set, unless it has been used since.
    struct Candidate {
        std::uint64_t age = 0;  ///< see `age_of`
        std::uint32_t place = 0;
    };

    /// Consecutive lines get consecutive buckets, which suits the host's own caches.
    std::size_t bucket_of(std::uint64_t number) const {
        return (number + (number >> bucket_bits_) * 0x9e3779b1) & bucket_mask_;
    }
    /// The lower, the sooner the line is replaced. Its low bits are a hash of the line's number.
    static std::uint64_t age_of(const Line& line) {
        return line.last_use << 20 | (line.number + 1) * 0x9e3779b97f4a7c15 >> 44;
    }
    /// The set's lines, the oldest last.
    std::vector<Candidate> candidates_in(std::uint64_t set) const;
    std::uint32_t least_recently_used(std::uint64_t set);
    void remove(std::uint32_t place);

    Divisor line_bytes_;
    std::uint64_t ways_;
    Divisor sets_;
    std::vector<Line> lines_;  ///< by set, then way
    int bucket_bits_;
    std::uint64_t bucket_mask_;
    std::vector<std::uint32_t> buckets_;  ///< a hash table of places, so that no set is searched
    /// For sets that are too large to search at each miss: by set, its oldest lines, the very oldest last.
    std::vector<std::vector<Candidate>> oldest_;
    std::uint64_t uses_ = 0;
};

}  // namespace spansim
