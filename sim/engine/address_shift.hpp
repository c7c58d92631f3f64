#pragma once

#include <map>

#include "sim/memory/memory.hpp"
#include "sim/stream/trace_cursor.hpp"

namespace spansim {

/// Decides whether a memory can tell one period of a run from the next, given how far each core moves in a period.
/// It cannot if every access moves by whole multiples of its address period, and reads that could merge move
/// together.
class AddressShift {
public:
    /// Both must outlive it.
    AddressShift(const MemoryState& memory, std::span<const ArrayInfo> arrays) : memory_(memory), arrays_(arrays) {}

    /// Each of these gives for how many more periods a core's own move can go unnoticed, which may be 0.
    /// This core has just moved by `instances`, to the cursor's instance.
    std::uint64_t add_instances(const TraceCursor& cursor, std::uint64_t instances);
    /// This core has just moved by `passes` through a repeat, to the cursor's pass.
    std::uint64_t add_passes(const TraceCursor& cursor, const TraceItem& repeat, std::uint64_t passes);

private:
    bool add(const Block& block, IndexId index, std::uint64_t steps);
    bool wraps_unnoticed(const Block& block, IndexId outer, IndexId inner, std::uint64_t inner_steps) const;

    const MemoryState& memory_;
    std::span<const ArrayInfo> arrays_;
    std::map<ArrayId, __int128_t> read_shifts_;
};

}  // namespace spansim
