#include "sim/memory/line_store.hpp"

#include <fmt/format.h>
#include <boost/sort/spreadsort/integer_sort.hpp>

#include <algorithm>
#include <utility>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t most_lines = std::uint64_t{1} << 26;
constexpr std::uint64_t most_ways_searched = 32;

std::uint64_t ways_of(const MemorySettings& memory) {
    const std::uint64_t set_bytes = memory.line * std::max<std::uint64_t>(memory.ways, 1);
    if (memory.size < set_bytes)
        throw InputError(fmt::format(
            "memory.size: found {} bytes, which this job does not fit in, expected at least one set of {} bytes "
            "(memory.line x memory.ways); or 0 for no limit",
            with_commas(memory.size), with_commas(set_bytes)));
    if (memory.size / memory.line > most_lines)
        throw InputError(fmt::format(
            "memory.size: found {} lines of memory.line bytes, which this job does not fit in, expected at most {}",
            with_commas(memory.size / memory.line), with_commas(most_lines)));
    return memory.ways != 0 ? memory.ways : memory.size / memory.line;
}

}  // namespace

LineStore::LineStore(const MemorySettings& memory)
    : line_bytes_(memory.line),
      ways_(ways_of(memory)),
      sets_(memory.size / memory.line / ways_),
      lines_(sets_.value() * ways_),
      bucket_bits_(static_cast<int>(std::bit_width(lines_.size())) + 1),
      bucket_mask_((std::uint64_t{1} << bucket_bits_) - 1),
      buckets_(bucket_mask_ + 1, no_id),
      oldest_(ways_ > most_ways_searched ? sets_.value() : 0) {}

LineStore::Replacement LineStore::insert(std::uint64_t number, ArrayId array) {
    const std::uint32_t place = least_recently_used(sets_.remainder(number));
    Line& line = lines_[place];
    const auto written_back = line.written ? std::optional(ArrayId{line.array}) : std::nullopt;
    remove(place);
    line.number = number;
    line.last_use = next_use();
    line.array = array;
    line.next_in_bucket = std::exchange(buckets_[bucket_of(number)], place);
    return {line, written_back};
}

bool LineStore::touch(std::uint64_t number, ArrayId array, bool writes) {
    Line* line = find(number);
    const bool misses = line == nullptr;
    if (misses) line = &insert(number, array).line;
    line->last_use = next_use();
    line->written = line->written || writes;
    return misses;
}

void LineStore::remove(std::uint32_t place) {
    if (lines_[place].last_use == 0) return;
    std::uint32_t* link = &buckets_[bucket_of(lines_[place].number)];
    while (*link != place) link = &lines_[*link].next_in_bucket;
    *link = std::exchange(lines_[place], {}).next_in_bucket;
}

std::vector<LineStore::Candidate> LineStore::candidates_in(std::uint64_t set) const {
    std::vector<Candidate> candidates;
    candidates.reserve(ways_);
    for (auto place = static_cast<std::uint32_t>(set * ways_); place < (set + 1) * ways_; ++place)
        candidates.push_back({age_of(lines_[place]), place});
    boost::sort::spreadsort::integer_sort(
        candidates.begin(), candidates.end(),
        [](const Candidate& candidate, unsigned shift) { return ~candidate.age >> shift; },
        [](const Candidate& a, const Candidate& b) { return a.age > b.age; });
    return candidates;
}

std::uint32_t LineStore::least_recently_used(std::uint64_t set) {
    if (oldest_.empty()) {
        const auto first = lines_.begin() + static_cast<std::ptrdiff_t>(set * ways_);

        return static_cast<std::uint32_t>(
            std::ranges::min_element(first, first + static_cast<std::ptrdiff_t>(ways_), {}, age_of) -
            lines_.begin());
    }
    std::vector<Candidate>& oldest = oldest_[set];
    while (true) {
        if (oldest.empty()) oldest = candidates_in(set);
        const Candidate candidate = oldest.back();
        oldest.pop_back();
        if (age_of(lines_[candidate.place]) == candidate.age) return candidate.place;
    }
}

void LineStore::drop(std::uint64_t address, std::uint64_t bytes) {
    if (bytes == 0) return;
    const std::uint64_t first = line_bytes_.quotient(address), last = line_bytes_.quotient(address + bytes - 1);
    const auto drop_line = [&](const Line& line) {
        const auto place = static_cast<std::uint32_t>(&line - lines_.data());
        remove(place);
        if (!oldest_.empty()) oldest_[place / ways_].push_back({age_of(line), place});
    };
    if (last - first < lines_.size()) {
        for (std::uint64_t number = first; number <= last; ++number)
            if (const Line* line = find(number)) drop_line(*line);
    } else {
        for (const Line& line : lines_)
            if (line.number >= first && line.number <= last) drop_line(line);
    }
}

std::vector<std::uint64_t> LineStore::contents() const {
    std::vector<std::uint64_t> words;
    words.reserve(2 * lines_.size());
    for (std::uint64_t set = 0; set < sets_.value(); ++set) {
        for (const Candidate& candidate : candidates_in(set)) {
            const Line& line = lines_[candidate.place];
            words.insert(words.end(), {line.number, line.written ? std::uint64_t{line.array} + 1 : 0});
        }
    }
    return words;
}

}  // namespace spansim
