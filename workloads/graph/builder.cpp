#include "workloads/graph/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "isa/analysis/ordering.hpp"
#include "isa/support/text.hpp"

namespace spansim::graph_file {
namespace {

constexpr Cycles small_costs = 1 << 16;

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
    if (auto cycle = in_order_ ? std::vector<TaskId>{} : sort_tasks(graph_).cycle; !cycle.empty()) {
        std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());
        const auto name_of = [&](TaskId task) { return quoted_excerpt(graph_.names[task]); };
        refuse(path_, lines_[cycle.front()],
               fmt::format("found the cycle {}; expected a graph without cycles", describe_cycle(cycle, name_of)));
    }
    if (shared_step_ == no_id) graph_.names.clear();
    recorder_.ran(recorder_.graph(std::exchange(graph_, {})), times);
    lines_.clear();
}

}  // namespace spansim::graph_file
