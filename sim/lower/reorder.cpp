#include "sim/lower/reorder.hpp"

#include <algorithm>
#include <span>
#include <tuple>

namespace spansim {
namespace {

using Region = std::span<CoreInstruction>;

/// Scheduling a region takes time in the square of its length.
constexpr std::ptrdiff_t longest_region = 1024;

struct Dependences {
    std::vector<std::size_t> followers;  ///< the instructions that must issue later
    std::size_t leaders = 0;             ///< how many must issue earlier
    Cycles height = 0;                   ///< the longest chain from its issue to the region's end
};

bool reads_register(const CoreInstruction& reader, CoreRegister reg) {
    return reg != 0 && std::ranges::find(reader.reads, reg) != reader.reads.end();
}

std::vector<Dependences> dependences_in(Region region, const CoreSettings& core) {
    std::vector<Dependences> all(region.size());
    for (std::size_t i = region.size(); i-- > 0;) {
        const CoreInstruction& earlier = region[i];
        const Cycles latency = core.latency[earlier.op];
        CoreRegister result = earlier.result;
        all[i].height = latency;
        for (std::size_t j = i + 1; j < region.size(); ++j) {
            const CoreInstruction& later = region[j];
            const bool feeds = reads_register(later, result);
            const bool overwrites = result != 0 && later.result == result;
            if (overwrites) result = 0;
            if (!feeds && !overwrites && !reads_register(earlier, later.result) && !may_conflict(earlier, later))
                continue;
            all[i].followers.push_back(j);
            ++all[j].leaders;
            all[i].height = std::max(all[i].height, (feeds ? latency : 1) + all[j].height);
        }
    }
    return all;
}

/// List scheduling. Next is whichever instruction can issue first, then the one that heads the longest chain, then
/// the first in program order.
void schedule_region(Region region, std::vector<Dependences> dependences, IssueModel& model) {
    const Straight original(region.begin(), region.end());
    std::vector<std::size_t> candidates;
    for (std::size_t i = 0; i < original.size(); ++i)
        if (dependences[i].leaders == 0) candidates.push_back(i);

    for (CoreInstruction& place : region) {
        const std::size_t next = std::ranges::min(candidates, {}, [&](std::size_t i) {
            return std::tuple(model.earliest(original[i]), ~dependences[i].height, i);
        });
        std::erase(candidates, next);
        place = original[next];

        model.issue(place);
        for (const std::size_t follower : dependences[next].followers)
            if (--dependences[follower].leaders == 0) candidates.push_back(follower);
    }
}

}  // namespace

void reorder(Straight& code, CoreRegister registers, const CoreSettings& core, IssueModel& model) {
    const auto is_fixed = [](const CoreInstruction& instruction) {
        const Purpose purpose = instruction.purpose;
        return purpose == Purpose::increment || purpose == Purpose::compare || purpose == Purpose::branch;
    };
    for (auto start = std::ranges::find_if_not(code, is_fixed); start != code.end();) {
        const auto end = std::find_if(start, start + std::min(longest_region, code.end() - start), is_fixed);
        const Region region(start, end);
        model.restart(registers);
        schedule_region(region, dependences_in(region, core), model);
        start = std::find_if_not(end, code.end(), is_fixed);
    }
}

}  // namespace spansim
