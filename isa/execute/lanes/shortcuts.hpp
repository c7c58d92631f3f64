#pragma once

// Recognises the groups of statements for which the lane interpreters have native code.

#include "isa/execute/lanes/lane_code.hpp"

namespace spansim {

/// Sets LaneStatement::shortcut in a block of a static kernel and the blocks inside it, and SimpleNest::start.
void mark_shortcuts(std::vector<LaneStatement>& block, LaneCode& code, const KernelFacts& facts);

/// For a loop that has reductions.
std::optional<GatheredTerm> match_gathered_term(const LaneStatement& loop, const LaneCode& code,
                                                const KernelFacts& facts);

}  // namespace spansim
