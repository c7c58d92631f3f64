#include "isa/graph.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/build/builder.hpp"
#include "isa/support/text.hpp"

namespace spansim {

void Counter::charge(std::string_view name, std::uint64_t times) {
    if (const auto op = op_named(name)) return charge(*op, times);
    std::vector<std::string> names;
    names.reserve(op_table.size());
    for (const auto& entry : op_table) names.emplace_back(entry.name);
    throw InputError(
        fmt::format("a task charges the unknown operation {}{}", quoted_excerpt(name), suggestion(name, names)));
}

detail::TaskDefinition& Task::edit() const {
    graph_->plan.reset();
    return graph_->tasks[id_];
}

Task Task::after(const Task& predecessor) const {
    if (predecessor.graph_ != graph_)
        throw InputError(fmt::format("task '{}' is to follow a task of another graph", edit().step.name));
    edit().predecessors.push_back(predecessor.id_);
    return *this;
}

Task Task::after(const std::vector<Task>& predecessors) const {
    for (const Task& predecessor : predecessors) after(predecessor);
    return *this;
}

Task Task::priority(std::int32_t priority) const {
    edit().settings.priority = priority;
    return *this;
}

Task Task::policy(Policy policy) const {
    edit().settings.policy = policy;
    return *this;
}

Task Task::grain(std::uint32_t grain) const {
    edit().settings.grain = grain;
    return *this;
}

Task Task::quota(std::int64_t quota) const {
    auto& task = edit();
    if (!task.kernel.duplicable())
        throw InputError(fmt::format("task '{}' is regular, so it has no quota", task.step.name));
    detail::check_extent(quota);
    task.kernel.extents.front() = quota;
    return *this;
}

Task Task::tile(Shape factors) const {
    constexpr std::int64_t largest_block = 4096;
    auto& task = edit();
    if (task.counted)
        throw InputError(fmt::format("task '{}' is hand-counted, so it has no kernel to tile", task.step.name));
    if (factors.size() != task.kernel.extents.size())
        throw InputError(fmt::format("task '{}' has {} axes, but its tile has {} factors", task.step.name,
                                     task.kernel.extents.size(), factors.size()));
    std::int64_t block = 1;
    for (const auto factor : factors)
        if (factor < 1 || factor > largest_block || (block *= factor) > largest_block)
            throw InputError(
                fmt::format("task '{}' has the tile {}; expected factors from 1 with a product of at most {}",
                            task.step.name, fmt::join(factors, "x"), with_commas(largest_block)));
    task.tile = std::move(factors);
    return *this;
}

Task Task::phase(Phase phase) const {
    edit().step.phase = phase;
    return *this;
}

Task Task::group(std::string group) const {
    edit().step.group = std::move(group);
    return *this;
}

Task Graph::serial(std::string name, const std::function<void(Kernel&)>& body) {
    return add(std::move(name), Kernel::record({}, [&](Kernel& k, auto) { body(k); }));
}

Task Graph::counted(std::string name, std::int64_t instances, std::function<void(Counter&, std::int64_t)> body) {
    Task task = add(std::move(name), Kernel::record({instances}, [](Kernel&, auto) {}));
    definition_->tasks.back().counted = std::move(body);
    return task;
}

Task Graph::counted(std::string name, std::function<void(Counter&)> body) {
    Task task = add(std::move(name), {});
    definition_->tasks.back().counted = [body = std::move(body)](Counter& counter, std::int64_t) { body(counter); };
    return task;
}

Task Graph::add(std::string name, KernelCode kernel) {
    auto& task = definition_->tasks.emplace_back();
    task.step.name = std::move(name);
    task.settings.duplicable = kernel.duplicable();
    task.kernel = std::move(kernel);
    definition_->plan.reset();
    return {definition_, static_cast<TaskId>(definition_->tasks.size() - 1)};
}

void Graph::add_input(ArrayId array) {
    auto& inputs = definition_->inputs;
    if (!std::ranges::binary_search(inputs, array)) inputs.insert(std::ranges::lower_bound(inputs, array), array);
}

}  // namespace spansim
