#include "isa/analysis/ordering.hpp"

#include <fmt/format.h>

#include "isa/support/text.hpp"

namespace spansim {

TaskOrder sort_tasks(const GraphRecord& graph) {
    enum class Mark : std::uint8_t { unseen, on_stack, sorted };
    struct Visit {
        TaskId task;
        std::size_t next_predecessor;
    };
    std::vector<Mark> marks(graph.size());
    std::vector<Visit> stack;  // Each task on it is a predecessor of the one below.
    TaskOrder order;
    order.sorted.reserve(graph.size());
    for (TaskId root = 0; root < graph.size(); ++root) {
        if (marks[root] == Mark::unseen) stack.push_back({root, 0});
        while (!stack.empty()) {
            auto& [task, next] = stack.back();
            const auto predecessors = graph.predecessors(task);
            marks[task] = Mark::on_stack;
            while (next < predecessors.size() && marks[predecessors[next]] == Mark::sorted) ++next;
            if (next == predecessors.size()) {
                marks[task] = Mark::sorted;
                order.sorted.push_back(task);
                stack.pop_back();
            } else if (const TaskId predecessor = predecessors[next]; marks[predecessor] == Mark::unseen) {
                stack.push_back({predecessor, 0});
            } else {
                for (order.cycle = {predecessor}; stack.back().task != predecessor; stack.pop_back())
                    order.cycle.push_back(stack.back().task);
                return order;
            }
        }
    }
    return order;
}

std::string describe_cycle(std::span<const TaskId> cycle, const std::function<std::string(TaskId)>& name_of) {
    constexpr std::size_t most_named = 8;
    std::string text;
    for (const TaskId task : cycle.first(std::min(cycle.size(), most_named))) text += name_of(task) + " -> ";
    if (cycle.size() > most_named) text += fmt::format("({} more) -> ", with_commas(cycle.size() - most_named));
    return text + name_of(cycle.front());
}

Ancestry::Ancestry(const GraphRecord& graph, std::span<const TaskId> sorted)
    : words_(divide_up<std::size_t>(graph.size(), 64)) {
    if (graph.size() > most_tasks)
        throw InputError(
            fmt::format("a graph with kernels has {} tasks; the limit is {}, so make like tasks the "
                        "instances of one duplicable task",
                        with_commas(graph.size()), with_commas(most_tasks)));
    bits_.resize(graph.size() * words_);
    for (const TaskId task : sorted) {
        for (const TaskId predecessor : graph.predecessors(task)) {
            for (std::size_t word = 0; word < words_; ++word)
                bits_[task * words_ + word] |= bits_[predecessor * words_ + word];
            bits_[task * words_ + predecessor / 64] |= std::uint64_t{1} << (predecessor % 64);
        }
    }
}

}  // namespace spansim
