#pragma once

// The accesses of one profile in order, in a form that all its instances share and that is cheap to follow.

#include <memory>
#include <unordered_map>

#include "sim/stream/gap.hpp"
#include "sim/stream/stream_source.hpp"

namespace spansim {

struct TracedAccess {
    Request request;  ///< its address lacks the value of `base`
    std::uint32_t base = 0;
    GapId gap = 0;  ///< up to the next access, or to the end of the segment
};

/// The part of an address that differs between instances, or between passes through a segment.
struct AddressBase {
    /// A variable is a kernel's IndexId, for an instance axis or the computed start of a loop. Or it is index_count
    /// plus a loop's IndexId, for the passes made through that loop's Repeat.
    struct Term {
        std::uint32_t variable = 0;
        std::uint64_t bytes = 0;

        bool operator==(const Term&) const = default;
    };

    std::vector<Term> terms;
    /// A gather's base is an earlier base, `parent`, plus `element_bytes` times the segment's gathered value
    /// `gathered`.
    std::uint32_t parent = no_id;
    std::uint32_t gathered = 0;
    std::uint64_t element_bytes = 0;
};

struct TraceItem {
    enum class Kind : std::uint8_t {
        segment,        ///< a few hundred accesses, with short loops written out
        repeat,         ///< the items up to `partner`, `passes` times, counted in `variable`
        end_repeat,     ///< its `partner` is the repeat
        computed_start  ///< sets `variable` to the next gathered value
    };

    Kind kind = Kind::segment;
    /// The accesses that a segment or one pass of a repeat makes, and the gathered values that it uses.
    std::uint64_t accesses = 0;
    std::size_t gathered = 0;

    std::uint32_t variable = 0;
    std::uint64_t passes = 0;
    std::size_t partner = 0;
    const Statement* loop = nullptr;  ///< of a repeat, each of whose passes runs `iterations` of this loop
    std::uint64_t iterations = 0;

    GapId lead = 0;  ///< from a segment's start up to its first access
    std::vector<TracedAccess> traced;
    std::vector<AddressBase> bases;
};

struct AccessTrace {
    std::vector<TraceItem> items;
    std::uint64_t accesses = 0;  ///< of one instance
    bool gathers = false;        ///< whether it needs gathered values
};

/// The traces of a recording's profiles, each made when it is first needed.
class TraceCache {
public:
    /// The source must outlive it.
    explicit TraceCache(StreamSource& source) : source_(source) {}

    StreamSource& source() { return source_; }
    const GapTable& gaps() const { return gaps_; }
    std::shared_ptr<const AccessTrace> trace(ProfileId profile);

private:
    StreamSource& source_;
    GapTable gaps_;
    std::unordered_map<ProfileId, std::shared_ptr<const AccessTrace>> traces_;
    std::size_t traced_accesses_ = 0;  ///< held in `traces_`
};

}  // namespace spansim
