#include "sim/engine/tree_estimate.hpp"

namespace spansim {

std::optional<GraphOutcome> estimate_tree(const PricedGraph& graph, const SchedulerSettings& settings,
                                          std::uint64_t cores) {
    constexpr double greatest_error = 0.001;
    const PricedTeam* team = graph.team();
    if (team == nullptr || team->tree() == nullptr || settings.rate.dispatches != 0 || settings.barrier != 0)
        return std::nullopt;
    const Topology& topology = graph.topology();
    const std::uint64_t used = topology.graph().cores_used(cores);
    if (team->locks() != 0 && !settings.free_locks && used > 1) return std::nullopt;

    GraphOutcome outcome;
    std::vector<StepTiming>& steps = outcome.timing.steps;
    steps.resize(topology.steps().size());
    std::vector<Cycles> occupied(steps.size());  // by step: the core-cycles of its strands and their dispatches
    Cycles total = 0;
    for (TaskId task = 0; task < topology.size(); ++task) {
        std::size_t range = topology.first_range(task);
        for (const InstanceRange& strands : topology.graph().ranges(task)) {
            const Cycles each = team->range(range++).cycles;
            const Cycles cycles =
                checked_multiply(strands.count, each == 0 ? 0 : checked_add(each, settings.latency));
            total = checked_add(total, cycles);
            occupied[topology.step_place(task)] += cycles;
            steps[topology.step_place(task)].cycles.scheduler += cycles - strands.count * each;
        }
    }
    // A strand lasts at least a cycle, so no path has more strands than the span has cycles.
    const Cycles slack = used == 1 ? 0 : checked_multiply(graph.span(), settings.latency + 1);
    const Cycles least = divide_up(total, used);
    outcome.estimated = slack != 0;
    outcome.error = static_cast<double>(divide_up<Cycles>(slack, 2));
    if (outcome.error > greatest_error * static_cast<double>(least)) return std::nullopt;

    outcome.timing.length = least + slack / 2;
    for (StepTiming& step : steps) {
        step.first_start = 0;
        step.last_end = outcome.timing.length;
    }
    const auto largest = static_cast<std::size_t>(std::ranges::max_element(occupied) - occupied.begin());
    steps[largest].cycles.too_few = checked_multiply(outcome.timing.length, cores) - total;
    return outcome;
}

}  // namespace spansim
