#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "sim/core/core.hpp"
#include "sim/stream/gap.hpp"

namespace spansim {

/// The cycles that a core takes from one access to the next. If the core overlaps instructions, they depend on its
/// earlier stalls, during which other instructions went on. A core meets few states of its scoreboard, so each
/// (state, stall, gap) is worked out once and then looked up.
class GapTimer {
public:
    /// A scoreboard just before an access. State{} is that of an instance that starts.
    struct State {
        std::uint32_t id = 0;
        /// After a stall of this many cycles every pending result is ready, so longer stalls end in the same state.
        std::uint32_t horizon = 0;

        bool operator==(const State&) const = default;
    };

    struct Crossing {
        Cycles cycles = 0;
        State state;
    };

    /// Both must outlive it.
    GapTimer(const Core& core, const GapTable& gaps);

    /// Times a gap whose first access had to wait for `stall` cycles.
    Crossing cross(State state, Cycles stall, GapId gap) {
        const Key key{std::uint64_t{state.id} << 32 | gap, std::min<Cycles>(stall, state.horizon)};
        Recent& recent = recent_[Hash{}(key) >> (64 - recent_bits)];
        if (!(recent.key == key)) [[unlikely]]
            recent = {key, look_up(key)};
        return recent.crossing;
    }

    bool core_overlaps() const { return overlaps_; }
    /// For a core that does not overlap instructions, the cycles of every gap so far, by GapId.
    const Cycles* fixed_cycles() {
        while (fixed_cycles_.size() < gaps_.size())
            fixed_cycles_.push_back(cross({}, 0, fixed_cycles_.size()).cycles);
        return fixed_cycles_.data();
    }

    /// Long latencies allow more states than the host can hold. `forget` drops all but those in use.
    bool is_full() const { return bytes_ > most_bytes; }
    void forget(std::span<const State> in_use);

private:
    static constexpr int recent_bits = 12;
    static constexpr std::size_t most_bytes = std::size_t{64} << 20;

    struct Key {
        std::uint64_t state_and_gap = ~std::uint64_t{0};
        Cycles stall = 0;

        bool operator==(const Key&) const = default;
    };

    struct Hash {
        std::uint64_t operator()(const Key& key) const {
            return (key.state_and_gap + (key.stall << 20)) * 0x9e3779b97f4a7c15;
        }
    };

    struct Recent {
        Key key;
        Crossing crossing;
    };

    Crossing look_up(Key key);
    Crossing work_out(const Scoreboard::Pending& pending, Cycles stall, const Gap& gap);
    State intern(Scoreboard::Pending pending);

    const Core& core_;
    const GapTable& gaps_;
    bool overlaps_;
    std::map<Scoreboard::Pending, State> states_;
    std::unordered_map<std::uint32_t, const Scoreboard::Pending*> pending_by_id_;
    std::uint32_t next_id_ = 0;  ///< ids are never used again, so equal ids always mean equal states
    std::unordered_map<Key, Crossing, Hash> crossings_;
    std::vector<Recent> recent_;
    std::vector<Cycles> fixed_cycles_;
    std::size_t bytes_ = 0;  ///< roughly, since the last `forget`
};

}  // namespace spansim
