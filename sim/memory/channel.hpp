#pragma once

#include <cmath>

#include "sim/machine/machine.hpp"

namespace spansim {

/// The one path to off-chip memory. Lines take it in turn, each for memory.line / offchip.bandwidth cycles, and
/// fractions of a cycle carry over.
class Channel {
public:
    explicit Channel(const Machine& machine)
        : ticks_in_cycle_(static_cast<std::uint64_t>(std::llround(machine.offchip.bandwidth * ticks_in_byte))),
          line_cycles_(machine.memory.line * ticks_in_byte / ticks_in_cycle_),
          line_ticks_(machine.memory.line * ticks_in_byte % ticks_in_cycle_) {}

    /// Moves a line that is asked for in cycle `now`. Gives the cycle in which it has crossed, rounded up.
    Cycles move_line(Cycles now) {
        if (free_cycle_ < now) {
            free_cycle_ = now;
            free_ticks_ = 0;
        }
        free_cycle_ = checked_add(free_cycle_, line_cycles_);
        free_ticks_ += line_ticks_;
        if (free_ticks_ >= ticks_in_cycle_) {
            free_ticks_ -= ticks_in_cycle_;
            ++free_cycle_;
        }
        return free_cycle_ + (free_ticks_ != 0 ? 1 : 0);
    }

private:
    /// Time is counted in whole ticks, so a bandwidth of up to nine decimal places gathers no rounding error.
    static constexpr std::uint64_t ticks_in_byte = 1'000'000'000;

    std::uint64_t ticks_in_cycle_;
    Cycles line_cycles_;
    std::uint64_t line_ticks_;
    Cycles free_cycle_ = 0;
    std::uint64_t free_ticks_ = 0;
};

}  // namespace spansim
