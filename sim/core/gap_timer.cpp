#include "sim/core/gap_timer.hpp"

#include <unordered_set>

#include "sim/core/ideal_issue.hpp"

namespace spansim {

GapTimer::GapTimer(const Core& core, const GapTable& gaps)
    : core_(core), gaps_(gaps), overlaps_(core.overlaps()), recent_(std::size_t{1} << recent_bits) {
    intern({});
}

GapTimer::State GapTimer::intern(Scoreboard::Pending pending) {
    const auto [entry, added] = states_.try_emplace(std::move(pending));
    State& state = entry->second;
    if (!added) return state;
    state.id = next_id_++;
    for (const auto& [place, cycle] : entry->first)
        state.horizon = std::max(state.horizon, static_cast<std::uint32_t>(cycle));
    pending_by_id_[state.id] = &entry->first;
    bytes_ += 128 + sizeof(Scoreboard::Pending::value_type) * entry->first.size();
    return state;
}

GapTimer::Crossing GapTimer::look_up(Key key) {
    if (const auto found = crossings_.find(key); found != crossings_.end()) return found->second;
    bytes_ += 2 * sizeof(Recent);
    const Scoreboard::Pending& pending = *pending_by_id_.at(key.state_and_gap >> 32);
    return crossings_[key] = work_out(pending, key.stall, gaps_[static_cast<GapId>(key.state_and_gap)]);
}

GapTimer::Crossing GapTimer::work_out(const Scoreboard::Pending& pending, Cycles stall, const Gap& gap) {
    Scoreboard board(gap.registers, pending);
    Cycles start = 0;
    if (gap.from != nullptr) {
        start = core_.earliest(board, *gap.from).cycle + stall;
        core_.issue(board, *gap.from, start);
    }
    IdealIssue issued(core_, std::move(board));
    for (const Gap::Part& part : gap.parts) {
        if (part.loop != nullptr) {
            PathWalker walker(*part.loop, part.count);
            issued.run_loop(walker);
        } else {
            for (const CoreInstruction& instruction : std::span(part.instructions, part.count))
                issued.issue(instruction);
        }
    }
    if (gap.ends_instance) return {checked_add(issued.end(), gap.unlisted_cycles) - start, {}};
    Scoreboard after = issued.board();
    after.rebase();
    const Cycles hazard = gap.to != nullptr ? core_.earliest(after, *gap.to).cycle : 0;
    return {issued.next_issue() + hazard - start, intern(after.pending())};
}

void GapTimer::forget(std::span<const State> in_use) {
    std::unordered_set<std::uint32_t> kept{0};
    for (const State state : in_use) kept.insert(state.id);
    std::erase_if(states_, [&](const auto& entry) { return !kept.contains(entry.second.id); });
    std::erase_if(pending_by_id_, [&](const auto& entry) { return !kept.contains(entry.first); });
    crossings_.clear();
    std::fill(recent_.begin(), recent_.end(), Recent{});
    bytes_ = 0;
}

}  // namespace spansim
