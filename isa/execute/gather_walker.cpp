#include "isa/execute/gather_walker.hpp"

#include <cstring>

#include "isa/analysis/slice.hpp"
#include "isa/execute/reference.hpp"
#include "isa/record/page.hpp"

namespace spansim {

/// Observes stores so as to undo them, which leaves the snapshot as the next instance needs it.
struct GatherWalker::State final : AccessObserver {
    struct Overwritten {
        std::byte* place;
        std::size_t size;
        Word contents;
    };

    State(const Recording& recording, KernelId kernel, SnapshotId snapshot)
        : arrays(recording.arrays), slice(address_slice(recording.kernels[kernel])), memory(arrays.size()) {
        for (const auto& [array, pages] : recording.snapshots.at(snapshot).arrays) {
            auto& words = contents.emplace_back(words_of(arrays[array]));
            for (std::size_t page = 0; page < pages.size(); ++page)
                unpack_page(recording.pages[pages[page]], words.data() + page * page_words);
            memory[array] = reinterpret_cast<std::byte*>(words.data());
        }
        interpreter.emplace(slice.code, arrays, memory);
        if (slice.writes) interpreter->observer = this;
    }

    void touch(ArrayId array, std::int64_t element, bool writing) override {
        if (!writing) return;
        const auto size = static_cast<std::size_t>(arrays[array].element_bytes());
        Overwritten& entry = overwritten.emplace_back(Overwritten{memory[array] + element * size, size, 0});
        std::memcpy(&entry.contents, entry.place, size);
    }

    std::span<const ArrayInfo> arrays;
    Slice slice;
    std::vector<std::vector<Word>> contents;
    std::vector<std::byte*> memory;
    std::optional<ReferenceInterpreter> interpreter;
    std::vector<Overwritten> overwritten;
};

GatherWalker::GatherWalker(const Recording& recording, KernelId kernel, SnapshotId snapshot)
    : state_(std::make_unique<State>(recording, kernel, snapshot)) {}

GatherWalker::GatherWalker(GatherWalker&&) noexcept = default;
GatherWalker::~GatherWalker() = default;

void GatherWalker::walk(std::uint64_t instance, std::vector<std::int32_t>& offsets) {
    offsets.clear();
    state_->interpreter->offsets = &offsets;
    state_->interpreter->execute(instance);
    for (auto& log = state_->overwritten; !log.empty(); log.pop_back())
        std::memcpy(log.back().place, &log.back().contents, log.back().size);
}

}  // namespace spansim
