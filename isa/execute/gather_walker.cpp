#include "isa/execute/gather_walker.hpp"

#include <cstring>

#include "isa/analysis/slice.hpp"
#include "isa/execute/reference.hpp"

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
        const Snapshot& recorded = recording.snapshots.at(snapshot);
        if (slice.writes) own_copy = recorded;
        for (const auto& [array, bytes] : (slice.writes ? own_copy : recorded).arrays)
            memory[array] = const_cast<std::byte*>(bytes.data());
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
    Snapshot own_copy;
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
    state_->interpreter->run(instance);
    for (auto& log = state_->overwritten; !log.empty(); log.pop_back())
        std::memcpy(log.back().place, &log.back().contents, log.back().size);
}

}  // namespace spansim
