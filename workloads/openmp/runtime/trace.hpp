#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "workloads/openmp/protocol.hpp"

/// What the instrumented code reads and writes. Inside a parallel region it adds its operations to
/// `__spansim_counts`, and outside to its function's Site.
extern "C" {
extern spansim::OpCounts __spansim_counts;
extern std::uint32_t __spansim_in_team;
extern std::uint32_t __spansim_counting;  ///< 0 outside the function that --only names
}

namespace spansim::openmp {

/// The sites of all the program's files.
std::span<Site> sites();
inline std::uint32_t number_of(const Site& site) { return static_cast<std::uint32_t>(&site - sites().data()); }

/// Has the result say `text` of a site.
inline void note(Site& site, const char* text) {
    if (__spansim_counting == 0) return;
    site.text = text;
    site.reached = 1;
}

/// Makes the log hold only this failure, however the program then ends. Only a race can replace a race.
void log_failure(Failure failure, const std::string& message);
/// Ends the program once a failure is logged.
[[noreturn]] void stop();
/// Both of those, for a failure at a place.
[[noreturn]] void fail(Failure failure, const char* place, const std::string& reason);

// These work a word at a time, since the program has just stored the counts so, and a wider load would stall.
inline bool same(const OpCounts& a, const OpCounts& b) {
    std::uint64_t difference = 0;
#pragma GCC unroll 16
    for (std::size_t op = 0; op < a.values.size(); ++op) difference |= a.values[op] ^ b.values[op];
    return difference == 0;
}

inline bool is_zero(const OpCounts& counts) {
    std::uint64_t any = 0;
#pragma GCC unroll 16
    for (const std::uint64_t count : counts.values) any |= count;
    return any == 0;
}

inline void clear(OpCounts& counts) {
#pragma GCC unroll 16
    for (std::uint64_t& count : counts.values) count = 0;
}

/// A hash table of the numbers of items that are kept elsewhere.
class NumberTable {
public:
    /// The number of the item that `matches`. If there is none, `size()` is given out as the new item's.
    template <class Matches>
    std::uint32_t find_or_add(std::uint64_t whole_hash, const Matches& matches) {
        if (size_ * 2 >= slots_.size())
            for (const Slot old : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2)))
                if (old.end != 0) slot(old.hash, [](std::uint32_t) { return false; }) = old;
        const auto hash = static_cast<std::uint32_t>(whole_hash >> 32);
        Slot& found = slot(hash, matches);
        if (found.end == 0) found = {hash, ++size_};
        return found.end - 1;
    }

private:
    struct Slot {
        std::uint32_t hash, end;  ///< `end` is an item's number + 1, or 0 for none
    };

    template <class Matches>
    Slot& slot(std::uint32_t hash, const Matches& matches) {
        for (std::uint64_t index = hash;; ++index) {
            Slot& entry = slots_[index & (slots_.size() - 1)];
            if (entry.end == 0 || (entry.hash == hash && matches(entry.end - 1))) return entry;
        }
    }

    std::vector<Slot> slots_ = std::vector<Slot>(256);
    std::uint32_t size_ = 0;
};

/// What the program did, with equal profiles and equal lists of events kept once.
class Trace {
public:
    Trace();

    /// The `work` event for these operations of a step. It is `none` if they are all 0.
    Word work(Site& step, const OpCounts& counts) {
        if (step.last_profile == 0 || !same(profiles_[step.last_profile - 1].counts, counts)) {
            if (is_zero(counts)) return {};
            step.last_profile = find_profile(step, counts) + 1;
        }
        return {Event::work, step.last_profile - 1};
    }

    /// The number of a list of events.
    std::uint32_t list(std::span<const Word> words);

    void add_interval(std::span<const Word> words);

    /// Refuses the program if the log would pass its limit with this many words more.
    void check_size(std::size_t open_words) const;

    /// The operations of all intervals so far.
    double operations() const;

    /// Writes the log, unless it holds a failure.
    void write(bool counted, bool knows_team_size) const;

private:
    std::uint32_t find_profile(const Site& step, const OpCounts& counts);
    std::span<const Word> words_of(std::uint32_t list) const {
        return {words_.data() + (list == 0 ? 0 : ends_[list - 1]), words_.data() + ends_[list]};
    }

    std::vector<LogProfile> profiles_;
    std::vector<Word> words_;
    std::vector<std::uint32_t> ends_;  ///< by list
    std::vector<LogRun> runs_;
    NumberTable profile_numbers_, list_numbers_;
};

}  // namespace spansim::openmp
