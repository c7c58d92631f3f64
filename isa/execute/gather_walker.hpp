#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "isa/record/recording.hpp"

namespace spansim {

/// Finds the data-dependent part of a task's addresses again, by running only the instructions that feed them.
/// Instances may be asked for in any order, and more than once. One walker serves one thread. It holds an
/// unpacked copy of its snapshot, so keep it no longer than the graph run that needs it.
class GatherWalker {
public:
    GatherWalker(const Recording& recording, KernelId kernel, SnapshotId snapshot);
    GatherWalker(GatherWalker&&) noexcept;
    ~GatherWalker();

    /// Replaces `offsets` by the value of Access::offset at each gather and scatter that `instance` runs, and by
    /// the first index of each loop whose `begin` is no literal, in the order in which it comes to them.
    /// Throws ProgramFault for a subscript out of range, which only a run without values can have missed.
    void walk(std::uint64_t instance, std::vector<std::int32_t>& offsets);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace spansim
