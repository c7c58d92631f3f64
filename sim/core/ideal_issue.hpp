#pragma once

#include "sim/core/core.hpp"
#include "sim/stream/path_walker.hpp"

namespace spansim {

/// Issues instructions on ideal memory. It walks a loop whose passes are alike only until the scoreboard recurs.
class IdealIssue {
public:
    /// The core must outlive it.
    IdealIssue(const Core& core, Scoreboard board) : core_(&core), board_(std::move(board)) {}

    /// Gives the cycle of issue.
    Cycles issue(const CoreInstruction& instruction);
    /// Runs to the end of the walker's instance, loop or pass. Gives whether another pass follows.
    bool run_pass(PathWalker& walker);
    /// Runs the loop that the walker has just begun.
    void run_loop(PathWalker& walker);

    /// Its cycles count from some earlier cycle, not from the start.
    const Scoreboard& board() const { return board_; }
    Cycles next_issue() const { return checked_add(origin_, board_.next_issue()); }
    Cycles end() const { return checked_add(origin_, board_.end()); }
    const OpCounts& ops() const { return ops_; }

private:
    void rebase() { origin_ = checked_add(origin_, board_.rebase()); }
    void repeat_since(const IdealIssue& earlier, std::uint64_t times);

    const Core* core_;
    Scoreboard board_;
    Cycles origin_ = 0;  ///< the scoreboard's cycle 0
    OpCounts ops_;
};

}  // namespace spansim
