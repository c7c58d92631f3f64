#include "isa/analysis/ordering.hpp"

#include <fmt/format.h>

#include "isa/support/text.hpp"

namespace spansim {

std::vector<TaskId> execution_order(std::span<const detail::TaskDefinition> tasks) {
    enum class Mark : std::uint8_t { unseen, waiting, placed };
    struct Visit {
        TaskId task;
        std::size_t next_predecessor;
    };
    std::vector<Mark> marks(tasks.size());
    std::vector<TaskId> order;
    std::vector<Visit> chain;
    const auto visit = [&](TaskId task) {
        if (marks[task] == Mark::waiting) {
            std::string cycle = tasks[task].step.name;
            for (; chain.back().task != task; chain.pop_back())
                cycle += " -> " + tasks[chain.back().task].step.name;
            throw InputError(fmt::format("the graph has a cycle: {} -> {}", cycle, tasks[task].step.name));
        }
        if (marks[task] == Mark::placed) return;
        marks[task] = Mark::waiting;
        chain.push_back({task, 0});
    };
    for (TaskId root = 0; root < tasks.size(); ++root) {
        for (visit(root); !chain.empty();) {
            auto& [task, next] = chain.back();
            if (next < tasks[task].predecessors.size()) {
                visit(tasks[task].predecessors[next++]);
            } else {
                marks[task] = Mark::placed;
                order.push_back(task);
                chain.pop_back();
            }
        }
    }
    return order;
}

Ancestry::Ancestry(std::span<const detail::TaskDefinition> tasks, std::span<const TaskId> order)
    : words_(divide_up<std::size_t>(tasks.size(), 64)) {
    if (tasks.size() > most_tasks)
        throw InputError(
            fmt::format("a graph with kernels has {} tasks; the limit is {}, so make like tasks the "
                        "instances of one duplicable task",
                        with_commas(tasks.size()), with_commas(most_tasks)));
    bits_.resize(tasks.size() * words_);
    for (const TaskId task : order) {
        for (const TaskId predecessor : tasks[task].predecessors) {
            for (std::size_t word = 0; word < words_; ++word)
                bits_[task * words_ + word] |= bits_[predecessor * words_ + word];
            bits_[task * words_ + predecessor / 64] |= std::uint64_t{1} << (predecessor % 64);
        }
    }
}

}  // namespace spansim
