#include "workloads/nn/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "isa/support/text.hpp"

namespace spansim::nn {

void Steps::add(Step step) {
    if (size() == most)
        throw InputError(fmt::format("the net needs more than the limit of {} steps", with_commas(most)));
    const std::vector<Footprint> touched = footprints(step.kernel);
    std::set<std::size_t, std::greater<>> earlier(step.predecessors.begin(), step.predecessors.end());
    for (const Footprint& footprint : touched) {
        uses_.resize(std::max<std::size_t>(uses_.size(), footprint.array + 1));
        Set implied;
        const auto& uses = uses_[footprint.array];
        for (auto use = uses.rbegin(); use != uses.rend(); ++use) {
            if (implied[use->step] || !may_conflict(use->footprint, footprint)) continue;
            implied |= ancestors_[use->step];
            const auto [first, last] = joined_[use->step];
            for (std::size_t other = first; other <= last; ++other) earlier.insert(other);
        }
    }
    // Going from the latest to the first leaves out each edge that another implies.
    Set ancestors;
    step.predecessors.clear();
    for (const std::size_t other : earlier) {
        if (ancestors[other]) continue;
        step.predecessors.insert(step.predecessors.begin(), other);
        (ancestors |= ancestors_[other]).set(other);
    }
    for (const Footprint& footprint : touched) uses_[footprint.array].push_back({size(), footprint});
    joined_.emplace_back(size(), size());
    ancestors_.push_back(ancestors);
    steps_.push_back(std::move(step));
}

void Steps::join(std::size_t first) {
    std::fill(joined_.begin() + first, joined_.end(), std::pair(first, size() - 1));
}

std::vector<std::size_t> Steps::users(BufferId buffer) const {
    std::vector<std::size_t> found;
    if (buffer >= uses_.size()) return found;
    for (const Use& use : uses_[buffer])
        if (found.empty() || found.back() != use.step) found.push_back(use.step);
    return found;
}

Graph Steps::graph(std::span<const ArrayId> arrays) const {
    Graph graph;
    std::vector<Task> tasks;
    tasks.reserve(size());
    for (const Step& step : steps_) {
        const Task task = graph.add(step.label.name, placed(step.kernel, arrays));
        task.phase(step.phase).group(step.label.group);
        if (!step.tile.empty()) task.tile(step.tile);
        for (const std::size_t predecessor : step.predecessors) task.after(tasks[predecessor]);
        tasks.push_back(task);
    }
    return graph;
}

KernelCode placed(KernelCode kernel, std::span<const ArrayId> arrays) {
    for_each_instruction(kernel.body, [&](Instruction& instruction) {
        if (instruction.touches_memory()) instruction.access.array = arrays[instruction.access.array];
    });
    return kernel;
}

}  // namespace spansim::nn
