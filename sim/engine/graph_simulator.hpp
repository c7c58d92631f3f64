#pragma once

#include "sim/core/price.hpp"
#include "sim/engine/sampler.hpp"
#include "sim/simulator.hpp"

namespace spansim {

/// A run that the sampler took to its end. The outcome's `error` is at first its standard error.
struct Sample {
    SampleOptions options;
    GraphOutcome outcome;
    std::vector<double> step_variances = {};
    std::optional<LineStore> store = {};
};

/// Times single runs of a recording's graphs on one machine, access by access, with the chosen engine.
class GraphSimulator {
public:
    /// `graphs` is by GraphId. All must outlive it.
    GraphSimulator(const Recording& recording, PricedRecording& priced, std::span<const PricedGraph> graphs,
                   const Machine& machine, Engine engine);

    const Recording& recording() const { return source_.recording(); }
    const Machine& machine() const { return machine_; }
    Engine engine() const { return engine_; }
    const Topology& topology(GraphId graph) const { return graphs_[graph].topology(); }
    /// The loads and stores of one run.
    std::uint64_t accesses(GraphId graph) const;

    /// `store` is null if the job fits on the chip. Otherwise the run starts from it, and leaves its own lines in
    /// it.
    GraphOutcome run(GraphId graph, LineStore* store, const ActivityObserver* observer = nullptr);
    /// Leaves the store about as a run would, for much less than a run costs.
    void warm(GraphId graph, LineStore& store);

private:
    GraphOutcome run_exact(GraphId graph, LineStore* store, const ActivityObserver* observer);
    GraphOutcome run_fast(GraphId graph, LineStore* store, const ActivityObserver* observer);
    std::optional<GraphOutcome> run_with_recurrence(GraphId graph, LineStore* store,
                                                    const ActivityObserver* observer, std::uint64_t budget);
    double drifting_accesses(GraphId graph, bool offchip) const;
    std::optional<Sample> estimate(GraphId graph, const LineStore* store);
    std::optional<Sample> sample(GraphId graph, const LineStore* store, const SampleOptions& options,
                                 std::uint64_t budget, const ActivityObserver* observer = nullptr);

    const PricedRecording& priced_;
    std::span<const PricedGraph> graphs_;
    const Machine& machine_;
    Engine engine_;
    std::vector<Cycles> unlisted_cycles_;
    StreamSource source_;
    TraceCache traces_;
    EventEngine events_;
};

}  // namespace spansim
