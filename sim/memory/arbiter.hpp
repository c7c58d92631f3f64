#pragma once

#include <cstdint>
#include <utility>

#include "sim/machine/machine.hpp"

namespace spansim {

/// Chooses among the ports that ask for one bank, or for one output of a switch, in a cycle. It has a pointer p,
/// which starts at 0.
///
/// - `round-robin`: the first port at or after p wins, and p moves just past it.
/// - `tree`: the port c with the least c xor p wins, and p moves to the first port after p that asked, itself last.
class Arbiter {
public:
    /// Enters a claim in the cycle that `round` numbers; `round` is never 0. Gives the claimant that has lost by
    /// it, or no_id. Of two claims through one port, the first wins.
    std::uint32_t claim(Arbitration rule, std::uint32_t round, std::uint16_t port, std::uint32_t claimant) {
        const auto moved = static_cast<std::uint16_t>(rule == Arbitration::round_robin ? port + 1 : port);
        if (round != round_) [[likely]] {
            round_ = round;
            pointer_ = std::exchange(next_pointer_, moved);
            winning_port_ = port;
            winner_ = claimant;
            return no_id;
        }
        if (distance(pointer_ + 1, moved) < distance(pointer_ + 1, next_pointer_)) next_pointer_ = moved;
        const bool wins = rank(rule, port) < rank(rule, winning_port_);
        const std::uint32_t loser = wins ? winner_ : claimant;
        winning_port_ = wins ? port : winning_port_;
        winner_ = wins ? claimant : winner_;
        return loser;
    }

    /// The claimant that leads in the latest round.
    std::uint32_t winner() const { return winner_; }
    /// The pointer that the next round will use.
    std::uint16_t pointer() const { return next_pointer_; }
    /// Lets rounds be numbered from 1 again.
    void forget_round() { round_ = 0; }

private:
    /// Counted upward and cyclically.
    static std::uint16_t distance(int from, int to) { return static_cast<std::uint16_t>(to - from); }
    std::uint16_t rank(Arbitration rule, std::uint16_t port) const {
        return rule == Arbitration::round_robin ? distance(pointer_, port)
                                                : static_cast<std::uint16_t>(port ^ pointer_);
    }

    std::uint32_t round_ = 0, winner_ = 0;
    std::uint16_t pointer_ = 0, next_pointer_ = 0, winning_port_ = 0;
};

}  // namespace spansim
