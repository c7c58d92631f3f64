#pragma once

#include <map>
#include <memory>
#include <span>

#include "isa/execute/gather_walker.hpp"
#include "sim/lower/core_code.hpp"
#include "sim/stream/request.hpp"

namespace spansim {

/// One instance of a task.
struct Instance {
    ProfileId profile = no_id;
    SnapshotId snapshot = no_id;
    std::uint64_t number = 0;

    bool operator==(const Instance&) const = default;
};

using GatheredValues = std::shared_ptr<const std::vector<std::int32_t>>;

/// All that a stream is made from: the recording, its kernels as one kind of core runs them, and where its arrays
/// lie.
class StreamSource {
public:
    /// `programs` is by KernelId. `unlisted_cycles` is by ProfileId: the part of an instance's duration that no
    /// instruction accounts for, which is all of it if the instance has no kernel. All must outlive the source.
    StreamSource(const Recording& recording, std::span<const CoreProgram> programs,
                 std::span<const Cycles> unlisted_cycles, std::uint64_t padding);

    const Recording& recording() const { return recording_; }
    /// A profile that has no kernel gets an empty one.
    const KernelCode& kernel(ProfileId profile) const;
    const CoreProgram& program(ProfileId profile) const;
    const Path& path(ProfileId profile) const { return recording_.profiles[profile].path; }
    Cycles unlisted_cycles(ProfileId profile) const { return unlisted_cycles_[profile]; }

    /// The instruction's request from core 0, if every index and gathered value were 0.
    Request request_at_origin(const CoreInstruction& instruction) const;
    /// The bytes by which an access moves when its element number grows by `elements`. It is unsigned, so that
    /// negative parts of an address wrap around and cancel.
    std::uint64_t bytes_of(const Access& access, std::int64_t elements) const {
        return static_cast<std::uint64_t>(recording_.arrays[access.array].element_bytes() * elements);
    }

    /// Writes an instance's place on each of its kernel's axes to the start of `indices`.
    static void place_on_axes(const KernelCode& kernel, std::uint64_t instance, std::span<std::uint64_t> indices);

    bool needs_gathered_values(ProfileId profile) const {
        const KernelId id = recording_.profiles[profile].kernel;
        return id != no_id && gathers_[id];
    }
    /// See GatherWalker::walk. Throws InputError if the recording kept no snapshot.
    GatheredValues gather(const Instance& instance);
    /// Frees the snapshots that `gather` has unpacked.
    void drop_snapshots() { walkers_.clear(); }

private:
    const Recording& recording_;
    std::span<const CoreProgram> programs_;
    std::span<const Cycles> unlisted_cycles_;
    std::vector<std::uint64_t> addresses_;  ///< by array
    std::vector<bool> gathers_;             ///< by kernel
    std::map<std::pair<KernelId, SnapshotId>, GatherWalker> walkers_;
    std::vector<std::int32_t> walked_;
    /// The values of long instances, which are walked only once for as long as anyone holds them.
    std::vector<std::pair<Instance, GatheredValues::weak_type>> held_;
};

}  // namespace spansim
