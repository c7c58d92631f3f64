#include "sim/engine/graph_simulator.hpp"

#include "sim/engine/reference_engine.hpp"
#include "sim/engine/team_engine.hpp"

namespace spansim {

GraphSimulator::GraphSimulator(const Recording& recording, PricedRecording& priced,
                               std::span<const PricedGraph> graphs, const Machine& machine, Engine engine)
    : priced_(priced),
      graphs_(graphs),
      machine_(machine),
      engine_(engine),
      unlisted_cycles_(priced.unlisted_cycles()),
      source_(recording, priced.programs(), unlisted_cycles_, machine.memory.padding),
      traces_(source_),
      events_(machine, priced.core(), traces_) {}

std::uint64_t GraphSimulator::accesses(GraphId graph) const {
    const GraphRecord& record = recording().graphs[graph];
    std::uint64_t count = 0;
    for (TaskId task = 0; task < record.size(); ++task)
        for (const InstanceRange& range : record.ranges(task))
            count = checked_add(count, checked_multiply(range.count, priced_.price(range.profile).accesses()));
    return count;
}

GraphOutcome GraphSimulator::run(GraphId graph, LineStore* store, const ActivityObserver* observer) {
    // Such a graph has no addresses, and its own engine already follows every core.
    if (graphs_[graph].team() != nullptr)
        return {TeamEngine().run(graphs_[graph], machine_.scheduler, machine_.cores, observer), {}};
    source_.drop_snapshots();
    switch (engine_) {
        case Engine::reference:
            return run_reference(graphs_[graph], machine_, priced_.core(), source_, store, observer);
        case Engine::exact: return run_exact(graph, store, observer);
        case Engine::fast: break;
    }
    return run_fast(graph, store, observer);
}

GraphOutcome GraphSimulator::run_exact(GraphId graph, LineStore* store, const ActivityObserver* observer) {
    constexpr std::uint64_t accesses_between_reports = 1 << 16;
    Progress progress("simulating accesses", accesses(graph));
    events_.start(graphs_[graph], store, observer, &progress);
    while (!events_.done()) events_.simulate(accesses_between_reports);
    return events_.finish();
}

void GraphSimulator::warm(GraphId graph, LineStore& store) {
    source_.drop_snapshots();
    StoreWarmer(traces_, topology(graph), store).warm_graph();
}

}  // namespace spansim
