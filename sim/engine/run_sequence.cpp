#include "sim/engine/run_sequence.hpp"

#include "sim/machine/placement.hpp"

namespace spansim {
namespace {

/// Runs of one kind are all simulated unless they have this many accesses in all.
constexpr double least_sampled_run_accesses = 20e6;
constexpr double aimed_run_error = 0.003;
/// How many skipped runs of one shape warm the store. The latest of them decide what it holds.
constexpr std::size_t most_warming_runs = 3;

/// Numbers graphs so that those are equal that differ only in their gathered addresses.
std::vector<GraphId> shapes_of(const Recording& recording) {
    Recorder shapes;
    std::vector<GraphId> numbers;
    numbers.reserve(recording.graphs.size());
    for (GraphRecord graph : recording.graphs) {
        for (TaskId task = 0; task < graph.size(); ++task) graph.task(task).snapshot = no_id;
        numbers.push_back(shapes.graph(std::move(graph)));
    }
    return numbers;
}

/// Runs of one shape and, with off-chip memory, after runs of one shape. They are sampled as windows are within a
/// run.
struct RunKind {
    std::uint64_t runs = 0;
    GraphId graph = no_id;  ///< of all its runs, or no_id if they have several

    std::uint64_t seen = 0, simulated = 0;
    GraphId example = no_id;  ///< the graph of `latest`
    GraphOutcome latest;
    std::uint64_t stood_for = 0, may_stand_for = 0;  ///< further runs, since the latest was simulated
    double squared_changes = 0;                      ///< the sum of those from one simulated run to the next

    double variance() const { return simulated < 2 ? 0 : squared_changes / as_real(2 * (simulated - 1)); }
};

/// The largest relative change between two runs in their length, or in that of a step that matters, weighted.
double largest_change(const GraphTiming& a, const GraphTiming& b, double step_weight) {
    const auto change = [](Cycles x, Cycles y) {
        return std::abs(as_real(x) - as_real(y)) / std::max(1.0, as_real(x));
    };
    double largest = change(a.length, b.length);
    for (std::size_t step = 0; step < a.steps.size(); ++step)
        if (a.steps[step].length() >= a.length / 128)
            largest = std::max(largest, change(a.steps[step].length(), b.steps[step].length()) * step_weight);
    return largest;
}

class SequenceTimer {
public:
    SequenceTimer(GraphSimulator& simulator, std::span<const GraphRuns> sequence, bool offchip)
        : totals(simulator.recording().steps.size()),
          simulator_(simulator),
          addresses_(base_addresses(simulator.recording().arrays, simulator.machine().memory.padding)) {
        if (offchip) store_.emplace(simulator.machine().memory);
        const bool may_sample = simulator.engine() == Engine::fast &&
                                (sequence.size() > 1 || (offchip && !sequence.empty() && sequence[0].times > 1));
        if (may_sample) count_kinds(sequence);

        GraphId previous = no_id;
        for (const auto [graph, times] : sequence) {
            run(graph, 1, previous);
            run(graph, times - 1, previous = graph);
        }
        for (auto& [key, kind] : kinds_) settle(kind, kind.latest);
        totals.error += 2.5 * std::sqrt(variance_);
    }

    RunTotals totals;

private:
    RunKind& kind_of(GraphId graph, GraphId previous) {
        return kinds_[{shapes_[graph], store_ && previous != no_id ? shapes_[previous] : no_id}];
    }

    void count_kinds(std::span<const GraphRuns> sequence) {
        shapes_ = shapes_of(simulator_.recording());
        const auto count = [&](GraphId graph, std::uint64_t times, GraphId previous) {
            if (times == 0) return;
            RunKind& kind = kind_of(graph, previous);
            kind.graph = kind.runs == 0 || kind.graph == graph ? graph : no_id;
            kind.runs += times;
        };
        GraphId previous = no_id;
        for (const auto [graph, times] : sequence) {
            count(graph, 1, previous);
            count(graph, times - 1, previous = graph);
        }
    }

    /// Times some runs of a graph, each of which follows a run of `previous`.
    void run(GraphId graph, std::uint64_t times, GraphId previous) {
        if (times == 0) return;
        RunKind* kind = shapes_.empty() ? nullptr : &kind_of(graph, previous);
        std::vector<std::uint64_t> contents;  // of the store before the latest run, if they were taken
        for (std::uint64_t done = 0; done < times;) {
            const std::uint64_t left = times - done;
            if (graph == latest_graph_ && (!store_ || is_steady(contents, done, left))) {
                totals.add(simulator_.topology(graph), latest_, left);
                if (kind != nullptr) kind->seen += left;
                return;
            }
            if (kind != nullptr && kind->stood_for < kind->may_stand_for) {
                done += stand_in(*kind, graph, std::min(left, kind->may_stand_for - kind->stood_for));
            } else {
                simulate(graph, kind);
                ++done;
            }
        }
    }

    /// Whether the latest run left the store as it found it. Looking costs a step for each line, so it looks only
    /// at runs 1, 2, 4, 8, ... and at the one after each.
    bool is_steady(std::vector<std::uint64_t>& contents, std::uint64_t done, std::uint64_t left) {
        const std::vector<std::uint64_t> before = std::exchange(contents, {});
        const bool looks = left > 1 && std::has_single_bit(done + 1) && simulator_.engine() != Engine::reference &&
                           !latest_.estimated;
        if (before.empty() && !looks) return false;
        std::vector<std::uint64_t> now = store_->contents();
        if (now == before) return true;
        if (looks) contents = std::move(now);
        return false;
    }

    std::uint64_t stand_in(RunKind& kind, GraphId graph, std::uint64_t times) {
        totals.estimated = true;
        kind.stood_for += times;
        kind.seen += times;
        latest_graph_ = no_id;
        if (!store_) return times;
        std::erase(unwarmed_, graph);
        unwarmed_.push_back(graph);
        const auto is_alike = [&](GraphId other) { return shapes_[other] == shapes_[graph]; };
        if (static_cast<std::size_t>(std::ranges::count_if(unwarmed_, is_alike)) > most_warming_runs)
            unwarmed_.erase(std::ranges::find_if(unwarmed_, is_alike));
        return times;
    }

    void drop_host_writes(GraphId graph) {
        const Recording& recording = simulator_.recording();
        for (const ArrayId array : recording.graphs[graph].host_written)
            store_->drop(addresses_[array], static_cast<std::uint64_t>(recording.arrays[array].bytes()));
    }

    void simulate(GraphId graph, RunKind* kind) {
        for (const GraphId skipped : std::exchange(unwarmed_, {})) {
            drop_host_writes(skipped);
            simulator_.warm(skipped, *store_);
        }
        if (store_) drop_host_writes(graph);
        latest_ = simulator_.run(graph, store_ ? &*store_ : nullptr);
        latest_graph_ = graph;
        totals.add(simulator_.topology(graph), latest_, 1);
        if (kind != nullptr) learn(*kind, graph);
    }

    void learn(RunKind& kind, GraphId graph) {
        if (kind.simulated != 0) {
            const double change = largest_change(kind.latest.timing, latest_.timing, store_ ? 0.1 : 0.7);
            kind.squared_changes += change * change;
        }
        ++kind.simulated;
        ++kind.seen;
        settle(kind, latest_);
        kind.example = graph;
        kind.latest = latest_;
        kind.may_stand_for = 0;

        // The two samples behind an estimate already show how much runs of one graph vary. Runs whose addresses
        // differ may also drift, so some are taken from all along the sequence.
        const bool is_one_graph = kind.graph != no_id;
        const std::uint64_t least_simulated = !is_one_graph ? (store_ ? 2 : 6) : latest_.estimated ? 1 : 2;
        if (kind.simulated < least_simulated ||
            as_real(kind.runs) * as_real(simulator_.accesses(graph)) < least_sampled_run_accesses)
            return;
        const double runs = as_real(kind.runs);
        const double spread =
            is_one_graph ? runs : (store_ ? runs / 2 : std::min(runs / 8, 8 * as_real(kind.seen)));
        kind.may_stand_for = nearest_count(
            std::min(spread, aimed_run_error * aimed_run_error * runs / std::max(1e-12, kind.variance())));
    }

    /// Counts the runs that were skipped since the latest one of their kind: half as that one, and half as `next`.
    void settle(RunKind& kind, const GraphOutcome& next) {
        if (kind.stood_for == 0) return;
        totals.add(simulator_.topology(kind.example), kind.latest, kind.stood_for - kind.stood_for / 2);
        totals.add(simulator_.topology(kind.example), next, kind.stood_for / 2);
        const double cycles = as_real(std::exchange(kind.stood_for, 0)) * as_real(kind.latest.timing.length);
        variance_ += cycles * cycles * kind.variance();
        // Runs that agreed so far may still differ a little.
        totals.error += aimed_run_error * cycles / 3;
    }

    GraphSimulator& simulator_;
    std::vector<std::uint64_t> addresses_;  ///< by array
    std::optional<LineStore> store_;
    GraphOutcome latest_;
    GraphId latest_graph_ = no_id;  ///< of the run just before, if that was simulated

    std::vector<GraphId> shapes_;  ///< by graph; empty if runs are not sampled
    std::map<std::pair<GraphId, GraphId>, RunKind> kinds_;
    std::vector<GraphId> unwarmed_;  ///< the skipped runs that the store has yet to see, in order
    double variance_ = 0;            ///< of the length of the skipped runs
};

}  // namespace

RunTotals time_sequence(GraphSimulator& simulator, std::span<const GraphRuns> sequence, bool offchip) {
    return SequenceTimer(simulator, sequence, offchip).totals;
}

}  // namespace spansim
