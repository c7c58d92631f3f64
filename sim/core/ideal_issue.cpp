#include "sim/core/ideal_issue.hpp"

#include <bit>

namespace spansim {

Cycles IdealIssue::issue(const CoreInstruction& instruction) {
    const Cycles cycle = core_->earliest(board_, instruction).cycle;
    core_->issue(board_, instruction, cycle);
    ++ops_[instruction.op];
    return origin_ + cycle;
}

bool IdealIssue::run_pass(PathWalker& walker) {
    while (true) {
        const PathWalker::Event event = walker.next();
        if (event == PathWalker::Event::instructions)
            for (const CoreInstruction& instruction : walker.instructions()) issue(instruction);
        else if (event == PathWalker::Event::loop_begins)
            run_loop(walker);
        else
            return event == PathWalker::Event::pass_ends;
    }
}

void IdealIssue::run_loop(PathWalker& walker) {
    if (walker.loop().node->static_body && walker.loop().passes > 2) {
        // Brent's search for a period: compare each state with the one at the last power of two.
        rebase();
        IdealIssue mark = *this;
        for (std::uint64_t marked = 0; walker.loop().equal_passes_left() != 0;) {
            run_pass(walker);
            rebase();
            const std::uint64_t done = walker.loop().pass;
            if (board_ == mark.board_) {
                const std::uint64_t periods = walker.loop().equal_passes_left() / (done - marked);
                repeat_since(mark, periods);
                walker.skip_passes(periods * (done - marked));
                break;
            }
            if (std::has_single_bit(done)) {
                mark = *this;
                marked = done;
            }
        }
    }
    while (run_pass(walker)) {
    }
}

void IdealIssue::repeat_since(const IdealIssue& earlier, std::uint64_t times) {
    origin_ = checked_add(origin_, checked_multiply(origin_ - earlier.origin_, times));
    OpCounts period;
    for (const OpInfo& entry : op_table) period[entry.op] = ops_[entry.op] - earlier.ops_[entry.op];
    add_counts(ops_, period, times);
}

}  // namespace spansim
