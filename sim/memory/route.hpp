#pragma once

// The accesses of one profile in order, in a form that all its instances share and that is cheap to follow.

#include <span>
#include <vector>

#include "isa/record/recording.hpp"
#include "sim/memory/pacer.hpp"

namespace spansim {

/// An access. Its Request is one of its piece's bases + `offset` + the core.
struct Stop {
    std::uint64_t offset = 0;
    Cycles time = 0;  ///< of its request, from the start of the piece, if nothing is refused
    Cycles gap = 0;   ///< from then until the next stop
    Pacer::HopId onward = 0;
    std::uint32_t base = 0;
};

/// The part of a Request that differs between instances, or between passes through a piece.
struct Base {
    /// A variable is a kernel's IndexId, for an instance axis or the computed start of a loop, or index_count +
    /// that for the passes made through a repeat.
    struct Term {
        std::uint32_t variable = 0;
        std::uint64_t step = 0;

        bool operator==(const Term&) const = default;
    };

    std::vector<Term> terms;
    /// For a gather: an earlier base of the piece, to which the piece's gathered value `gathered` x `step` is
    /// added.
    std::uint32_t parent = no_id;
    std::uint32_t gathered = 0;
    std::uint64_t step = 0;
};

struct Leg {
    enum class Kind : std::uint8_t {
        piece,          ///< straight code, with its short loops written out
        repeat,         ///< the legs up to `partner`, `passes` times, counted in `variable`
        end_repeat,     ///< its `partner` is the repeat
        computed_start  ///< sets `variable` to the next gathered value
    };

    Kind kind = Kind::piece;
    /// Of a piece or one pass: the cycles if nothing is refused, and the values used of a GatherWalker's.
    Cycles length = 0;
    std::size_t gathered = 0;

    std::uint32_t variable = 0;
    std::uint64_t passes = 0;
    std::size_t partner = 0;

    Pacer::HopId lead = 0;             ///< up to the first stop
    std::vector<Stop> stops;           ///< with one more at the end, which has only a time
    std::vector<Pacer::State> states;  ///< at each stop, if nothing is refused
    std::vector<ArrayId> arrays;       ///< of each stop
    std::vector<std::pair<ArrayId, std::uint32_t>> stops_by_array;
    std::vector<Base> bases;
};

struct Route {
    std::vector<Leg> legs;
    /// The legs' lengths in all. It is the profile's price, but for inorder cores, where every pass through a
    /// repeat is taken to last as long as the first.
    Cycles length = 0;
    Pacer::State start;
    std::size_t stops = 0;  ///< held in `legs`
    bool gathers = false;
};

/// Where arrays lie, and whether reads of them can be shared.
struct Layout {
    std::span<const ArrayInfo> arrays;
    std::vector<std::uint64_t> addresses;
    bool multicast = true;
};

/// `program` is `kernel` lowered, and must outlive the pacer.
Route plan_route(const Profile& profile, const KernelCode& kernel, const TimedProgram& program,
                 const Layout& layout, Pacer& pacer);

}  // namespace spansim
