#include "workloads/openmp/strands.hpp"

#include <algorithm>
#include <utility>

namespace spansim::openmp {
namespace {

Profile profile_of(const OpCounts& counts) {
    Profile profile;
    profile.ops = counts;
    profile.branch_compares = std::exchange(profile.ops[branch_compare], 0);
    profile.ops[Op::fxadd] += *profile.branch_compares;
    return profile;
}

}  // namespace

Strands::Strands(const Log& log, Recorder& recorder)
    : log_(log), recorder_(recorder), steps_(log.site_names.size(), no_id), work_(log.profiles.size()) {}

StepId Strands::step(std::uint32_t site) {
    if (steps_[site] == no_id) steps_[site] = recorder_.step({log_.site_names[site], Phase::none, {}});
    return steps_[site];
}

std::uint32_t Strands::lock_name(std::uint32_t site) { return recorder_.lock_name(log_.site_names[site]); }

Strands::Strand Strands::of(Word word) {
    if (word.event() == Event::guarded) {
        const auto [entry, added] = guarded_.try_emplace(word.operand());
        if (added) entry->second = guarded(log_.list(word.operand()));
        return entry->second;
    }
    Strand& strand = work_[word.operand()];
    if (strand.profile == no_id) {
        const LogProfile& logged = log_.profiles[word.operand()];
        strand = {step(logged.site), recorder_.profile(profile_of(logged.counts))};
    }
    return strand;
}

Strands::Strand Strands::guarded(Words words) {
    Strand whole;
    OpCounts sum;
    std::vector<LockStep> steps;
    std::vector<std::uint32_t> held;
    std::uint32_t site = no_id;
    LockStep next;
    for (const Word word : words) {
        const Event event = word.event();
        if (event == Event::work) {
            const Strand part = of(word);
            whole.step = part.step;
            next.before = part.profile;
            add_counts(sum, log_.profiles[word.operand()].counts);
        } else if (event == Event::place) {
            if (std::exchange(site, word.operand()) != word.operand()) next.name = lock_name(site);
        } else {
            require_sound(event >= Event::acquire && event <= Event::pass_turn && site != no_id);
            next.kind = static_cast<LockStep::Kind>(static_cast<int>(event) - static_cast<int>(Event::acquire));
            next.lock = word.operand();
            if (event == Event::acquire) held.push_back(next.lock);
            if (event == Event::release) require_sound(std::erase(held, next.lock) == 1);
            steps.push_back(next);
            next.before = no_id;
        }
    }
    require_sound(held.empty());
    if (whole.step == no_id) return whole;
    whole.profile = recorder_.distinct_profile(profile_of(sum));
    lock_steps_[whole.profile] = std::move(steps);
    return whole;
}

std::shared_ptr<TeamRecord> Strands::locks_of(const GraphRecord& graph) const {
    if (lock_steps_.empty()) return nullptr;
    auto team = std::make_shared<TeamRecord>();
    for (TaskId task = 0; task < graph.size(); ++task)
        for (const InstanceRange& range : graph.ranges(task)) {
            const auto steps = lock_steps_.find(range.profile);
            if (steps == lock_steps_.end() || !team->lock_steps.insert(*steps).second) continue;
            for (const LockStep& step : steps->second) team->locks = std::max(team->locks, step.lock + 1);
        }
    return team->lock_steps.empty() ? nullptr : team;
}

}  // namespace spansim::openmp
