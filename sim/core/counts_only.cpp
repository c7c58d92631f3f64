#include "sim/core/counts_only.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

bool has_only_counts(const Profile& profile) { return profile.kernel == no_id && profile.ops != OpCounts{}; }

std::string first_counted_task(const Recording& recording) {
    if (std::ranges::none_of(recording.profiles, has_only_counts)) return "";
    for (const GraphRecord& graph : recording.graphs)
        for (TaskId task = 0; task < graph.size(); ++task)
            for (const InstanceRange& range : graph.ranges(task))
                if (has_only_counts(recording.profiles[range.profile]))
                    return "task " + quoted_excerpt(recording.steps[graph.task(task).step].name);
    return "";
}

}  // namespace

std::vector<UncountableSetting> settings_that_need_code(const CoreSettings& core, bool knows_compares) {
    std::vector<UncountableSetting> found;
    const auto require = [&](const char* key, const auto& value, const auto& countable) {
        if (value != countable) found.push_back({key, fmt::format("{}", value), fmt::format("{}", countable)});
    };
    const auto name = [](const auto& names, auto value) { return names[static_cast<std::size_t>(value)]; };
    const Loops best_loops = knows_compares ? Loops::fused : Loops::compare;
    require("core.pipeline", name(pipeline_names, core.pipeline), name(pipeline_names, Pipeline::serial));
    require("core.unroll", core.unroll, 1U);
    require("core.loops", name(loops_names, core.loops), name(loops_names, std::min(core.loops, best_loops)));
    require("core.addressing", name(addressing_names, core.addressing), name(addressing_names, Addressing::free));
    require("core.fma", core.fma, false);
    require("core.simd", core.simd, 0U);
    require("core.registers", core.registers, 0U);
    require("latency.branch_not_taken", core.branch_not_taken, core.latency[Op::branch]);
    return found;
}

void require_countable(const std::string& subject, const Machine& machine, bool knows_compares) {
    std::vector<UncountableSetting> found = settings_that_need_code(machine.core, knows_compares);
    if (machine.memory.banks != 0) found.push_back({"memory.banks", std::to_string(machine.memory.banks), "0"});
    if (found.empty()) return;
    std::string settings, cures;
    for (const auto& [key, value, countable_value] : found) {
        settings += fmt::format("{}{} = {}", settings.empty() ? "" : ", ", key, value);
        cures += fmt::format(" --set {}={}", key, countable_value);
    }
    throw InputError(fmt::format("{}: {} has only counts of its operations, with no order or addresses; use{}",
                                 settings, subject, cures));
}

CountedTasks::CountedTasks(const Recording& recording) : subject_(first_counted_task(recording)) {
    if (!any()) return;
    for (const Profile& profile : recording.profiles)
        if (has_only_counts(profile) && profile.ops[Op::branch] != 0 && !profile.branch_compares)
            knows_compares_ = false;
}

}  // namespace spansim
