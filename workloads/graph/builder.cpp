#include "workloads/graph/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "isa/support/text.hpp"

namespace spansim::graph_file {
namespace {

constexpr Cycles small_costs = 1 << 16;

/// The tasks of one cycle, each a predecessor of the next, lowest number first; none if there is no cycle.
/// A depth-first search with its own stack, since a chain may be millions long.
std::vector<TaskId> find_cycle(const GraphRecord& graph) {
    enum class Mark : std::uint8_t { unseen, on_path, clear };
    std::vector<Mark> marks(graph.size(), Mark::unseen);
    std::vector<std::uint32_t> followed(graph.size());
    std::vector<TaskId> path;
    for (TaskId start = 0; start < graph.size(); ++start) {
        if (marks[start] == Mark::unseen) path.push_back(start);
        while (!path.empty()) {
            const TaskId task = path.back();
            marks[task] = Mark::on_path;
            if (followed[task] == graph.predecessors(task).size()) {
                marks[task] = Mark::clear;
                path.pop_back();
                continue;
            }
            const TaskId next = graph.predecessors(task)[followed[task]++];
            if (marks[next] == Mark::unseen) path.push_back(next);
            if (marks[next] != Mark::on_path) continue;
            std::vector<TaskId> cycle(path.rbegin(), std::find(path.rbegin(), path.rend(), next) + 1);
            std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());
            return cycle;
        }
    }
    return {};
}

std::string cycle_text(const GraphRecord& graph, const std::vector<TaskId>& cycle) {
    constexpr std::size_t most_named = 12;
    std::string text;
    for (std::size_t i = 0; i < std::min(cycle.size(), most_named); ++i)
        text += quoted_excerpt(graph.names[cycle[i]]) + " -> ";
    if (cycle.size() > most_named) text += fmt::format("({} more) -> ", with_commas(cycle.size() - most_named));
    return text + quoted_excerpt(graph.names[cycle.front()]);
}

}  // namespace

void refuse(const std::string& path, std::size_t line, std::string_view problem) {
    throw InputError(fmt::format("{}:{}: {}", path, line, problem));
}

void refuse_other_formats(const std::string& path, std::string_view text) {
    const std::string_view start = trim(text.substr(0, 4096));
    const auto has = [&](std::string_view part) { return start.find(part) != std::string_view::npos; };
    std::string_view format;
    if (start.starts_with('<'))
        format = has("<adag") ? "a Pegasus DAX workflow (XML)" : has("<graphml") ? "GraphML (XML)" : "XML or HTML";
    if (start.starts_with('{') || start.starts_with('[')) format = "JSON";
    if (!format.empty())
        refuse(path, 1, fmt::format("found {}, which spansim does not read; expected DOT or STG", format));
}

GraphBuilder::GraphBuilder(Recorder& recorder, std::string path, std::size_t tasks, std::size_t edges)
    : recorder_(recorder), path_(std::move(path)) {
    if (tasks > most_steps) shared_step_ = recorder.step({"tasks", Phase::none, ""});
    graph_.reserve(tasks, edges);
    graph_.names.reserve(tasks);
    lines_.reserve(tasks);
}

ProfileId GraphBuilder::costing(Cycles cycles) {
    const auto recorded = [&] { return recorder_.profile({{}, cycles, no_id, {}}); };
    if (cycles >= small_costs) return recorded();
    if (cycles >= by_small_cost_.size()) by_small_cost_.resize(cycles + 1, no_id);
    if (by_small_cost_[cycles] == no_id) by_small_cost_[cycles] = recorded();
    return by_small_cost_[cycles];
}

void GraphBuilder::add(std::string name, std::size_t line, TaskRecord task,
                       std::span<const InstanceRange> instances, std::span<const TaskId> predecessors) {
    task.step = shared_step_ != no_id ? shared_step_ : recorder_.step({name, Phase::none, ""});
    const TaskId id = graph_.add(task, instances, predecessors);
    for (const TaskId predecessor : predecessors) in_order_ = in_order_ && predecessor < id;
    graph_.names.push_back(std::move(name));
    lines_.push_back(static_cast<std::uint32_t>(line));
}

void GraphBuilder::run(std::uint64_t times) {
    if (const auto cycle = in_order_ ? std::vector<TaskId>{} : find_cycle(graph_); !cycle.empty())
        refuse(path_, lines_[cycle.front()],
               fmt::format("found the cycle {}; expected a graph without cycles", cycle_text(graph_, cycle)));
    if (shared_step_ == no_id) graph_.names.clear();
    recorder_.ran(recorder_.graph(std::exchange(graph_, {})), times);
    lines_.clear();
}

}  // namespace spansim::graph_file
