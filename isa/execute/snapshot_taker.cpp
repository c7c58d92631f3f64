#include "isa/execute/snapshot_taker.hpp"

#include <algorithm>

#include "isa/record/page.hpp"

namespace spansim {

SnapshotId SnapshotTaker::take(std::span<const ArrayId> arrays) {
    const Recording& recording = recorder_.recording();
    const std::size_t known_pages = recording.pages.size(), known_snapshots = recording.snapshots.size();
    Snapshot snapshot;
    for (const ArrayId array : arrays) snapshot.arrays.emplace_back(array, pages_of(array));
    const SnapshotId id = recorder_.snapshot(std::move(snapshot));

    for (const SnapshotPage& page : std::span(recording.pages).subspan(known_pages))
        bytes_ += page.size() * sizeof(Word);
    if (id == known_snapshots)
        for (const auto& [array, pages] : recording.snapshots[id].arrays) bytes_ += pages.size() * sizeof(PageId);
    if (bytes_ > most_bytes)
        throw InputError(
            "the gathers and scatters of this job change from run to run, and their addresses come to more than "
            "the limit of 4 GiB; use fewer runs, or ideal memory (--set memory.banks=0 --set memory.size=0)");
    return id;
}

const std::vector<PageId>& SnapshotTaker::pages_of(ArrayId array) {
    const ArrayInfo& info = recorder_.recording().arrays[array];
    Latest& latest = arrays_[array];
    if (!latest.stale && !latest.held_by_host && !info.scratch) return latest.pages;

    // A Buffer has slack enough for the rest of the last word.
    const std::span<const Word> words(reinterpret_cast<const Word*>(storage_.bytes(array).data()), words_of(info));
    latest.words.resize(words.size());
    latest.pages.resize(divide_up(words.size(), page_words), no_id);
    for (std::size_t page = 0; page < latest.pages.size(); ++page) {
        const std::size_t first = page * page_words;
        const auto now = words.subspan(first, std::min(page_words, words.size() - first));
        Word* before = latest.words.data() + first;
        if (latest.pages[page] != no_id && std::equal(now.data(), now.data() + now.size(), before)) continue;
        std::ranges::copy(now, before);
        latest.pages[page] = recorder_.page(pack_page(now));
    }
    latest.stale = false;
    return latest.pages;
}

}  // namespace spansim
