#pragma once

// Memory says when a request is served. To add a kind of memory, such as a cache, implement Memory::serve in a file
// of its own, and name it in `make_memory`. docs/architecture.md lists what else must know of its settings.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sim/memory/memory_counts.hpp"
#include "sim/stream/request.hpp"

namespace spansim {

class LineStore;

/// The accesses that a core's present dispatch has yet to make, for a memory that fetches ahead.
class AccessPreview {
public:
    virtual ~AccessPreview() = default;

    /// The next few, in program order. They are valid until the next call, and empty only at the end.
    virtual std::span<const Request> next_accesses() = 0;
};

/// All that decides how a memory will treat the requests to come.
struct MemoryState {
    /// Moving any request by a multiple of this many bytes changes nothing...
    std::uint64_t address_period = 1;
    /// ...unless this is set, in which case reads of one word must also stay reads of one word.
    bool merges_reads = false;
    std::vector<std::uint64_t> words;

    bool operator==(const MemoryState&) const = default;
};

/// The memory of one graph run, which starts in cycle 0.
class Memory {
public:
    virtual ~Memory() = default;

    /// Takes all the requests of one cycle, and writes to `waits` what becomes of each: 0 if it is granted now, or
    /// else the cycles after which its core must ask again. The order of the requests must not matter.
    virtual void serve(Cycles now, std::span<const Request> requests, std::span<Cycles> waits) = 0;

    // The rest is optional.

    /// A memory that says so is shown each dispatch before its first request. The preview lasts until the next one.
    virtual bool looks_ahead() const { return false; }
    /// `after_skip`: the fast engine has moved the core on within its dispatch, so what it would by now have
    /// fetched ahead should take no time.
    virtual void preview(std::uint32_t /*core*/, AccessPreview& /*accesses*/, bool /*after_skip*/) {}

    /// A short cut for a machine of one core. The requests come one after another, from `now` on. This serves as
    /// many of them as are sure not to wait, and gives their number.
    virtual std::size_t grant_in_turn(Cycles /*now*/, std::span<const Request> /*requests*/) { return 0; }

    /// Lets the fast engine find out that a run has become periodic.
    virtual std::optional<MemoryState> state() const { return std::nullopt; }
};

/// The memory of a resolved machine. `store` is null if the job fits on the chip. The store and the counts must
/// outlive the memory. Throws InputError if the machine has too many cores or banks.
std::unique_ptr<Memory> make_memory(const Machine& machine, LineStore* store, MemoryCounts& counts);

std::unique_ptr<Memory> make_banks(const Machine& machine, MemoryCounts& counts);
/// Each of these two stands in front of another memory.
std::unique_ptr<Memory> make_vector_port(const Machine& machine, std::unique_ptr<Memory> banks);
std::unique_ptr<Memory> make_offchip_memory(const Machine& machine, std::unique_ptr<Memory> on_chip,
                                            LineStore& store, MemoryCounts& counts);

/// Whether a core's own vector accesses can need one bank twice, so that even a lone core meets conflicts.
bool conflicts_with_itself(const Machine& machine);

}  // namespace spansim
