#pragma once

#include <map>
#include <span>

#include "isa/execute/storage.hpp"
#include "isa/record/recording.hpp"

namespace spansim {

/// Records snapshots of arrays. It does not look at an array that nothing can have written since its last snapshot,
/// and of any other it packs only the pages that changed.
class SnapshotTaker {
public:
    static constexpr std::uint64_t most_bytes = std::uint64_t{4} << 30;

    SnapshotTaker(Recorder& recorder, Storage& storage) : recorder_(recorder), storage_(storage) {}

    void note_task_write(ArrayId array) { arrays_[array].stale = true; }
    /// The host keeps a span of this array, through which it may write at any time.
    void note_host_access(ArrayId array) { arrays_[array].held_by_host = true; }

    /// Throws InputError once the distinct pages and snapshots come to more than `most_bytes`.
    SnapshotId take(std::span<const ArrayId> arrays);

private:
    /// An array as its latest snapshot has it.
    struct Latest {
        std::vector<Word> words;
        std::vector<PageId> pages;
        bool stale = true;
        bool held_by_host = false;
    };

    const std::vector<PageId>& pages_of(ArrayId array);

    Recorder& recorder_;
    Storage& storage_;
    std::map<ArrayId, Latest> arrays_;
    std::uint64_t bytes_ = 0;
};

}  // namespace spansim
