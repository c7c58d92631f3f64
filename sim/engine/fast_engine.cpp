// How the fast engine chooses between recurrence, sampling and simulating everything.

#include "sim/engine/graph_simulator.hpp"
#include "sim/engine/recurrence.hpp"

namespace spansim {
namespace {

/// No shorter run is sampled.
constexpr std::uint64_t least_sampled_accesses = 4'000'000;
/// The shares of a run's accesses that may go to a first search for recurrence, and to all its samples. What those
/// waste, if the run must be simulated whole after all, stays under a tenth.
constexpr double recurrence_share = 0.01, sample_share = 0.06;
constexpr std::uint64_t most_recurrence_accesses = 4'000'000;
/// The search goes on for as long as it skips this many accesses for each one that it simulates.
constexpr std::uint64_t recurrence_gain = 30;
/// A longer run would take minutes to simulate whole, so its estimate stands even if its error is large.
constexpr std::uint64_t most_unsampled_accesses = 20'000'000'000;

/// How far two samples of a run may be apart.
struct Tolerance {
    double length, step, standard_error;
};
constexpr Tolerance on_chip_tolerance{0.008, 0.012, 0.005}, offchip_tolerance{0.02, 0.06, 0.012};
/// Shorter steps need not agree.
constexpr double least_step_share = 0.008;

double relative_difference(Cycles a, Cycles b) {
    return std::abs(as_real(a) - as_real(b)) / std::max(1.0, as_real(a));
}

bool samples_agree(const GraphOutcome& a, const GraphOutcome& b, const Tolerance& tolerance) {
    const double length = as_real(a.timing.length);
    for (std::size_t step = 0; step < a.timing.steps.size(); ++step) {
        const Cycles first = a.timing.steps[step].length(), second = b.timing.steps[step].length();
        if (as_real(std::max(first, second)) >= least_step_share * length &&
            relative_difference(first, second) > tolerance.step)
            return false;
    }
    return relative_difference(a.timing.length, b.timing.length) <= tolerance.length &&
           std::max(a.error, b.error) <= tolerance.standard_error * length;
}

/// The error that is reported, from two samples whose `error` is their standard error. Its last part stands for
/// what neither can see, such as the rounding of skips.
double error_bound(const GraphOutcome& a, const GraphOutcome& b, bool offchip) {
    const double length = as_real(a.timing.length);
    return 2 * std::max(a.error, b.error) +
           (relative_difference(a.timing.length, b.timing.length) + (offchip ? 0.01 : 0.002)) * length;
}

}  // namespace

GraphOutcome GraphSimulator::run_fast(GraphId graph, LineStore* store, const ActivityObserver* observer) {
    const std::uint64_t total = accesses(graph);
    if (total >= least_sampled_accesses) {
        if (store == nullptr) {
            const std::uint64_t budget =
                std::min(most_recurrence_accesses, nearest_count(recurrence_share * as_real(total)));
            if (auto outcome = run_with_recurrence(graph, nullptr, nullptr, budget))
                return observer == nullptr ? *outcome : *run_with_recurrence(graph, nullptr, observer, budget);
        }
        if (std::optional<Sample> chosen = estimate(graph, store)) {
            if (observer != nullptr) sample(graph, store, chosen->options, never, observer);
            if (store != nullptr) *store = std::move(*chosen->store);
            return std::move(chosen->outcome);
        }
    }
    return *run_with_recurrence(graph, store, observer, never);
}

/// Gives nothing if the budget of accesses runs out.
std::optional<GraphOutcome> GraphSimulator::run_with_recurrence(GraphId graph, LineStore* store,
                                                                const ActivityObserver* observer,
                                                                std::uint64_t budget) {
    Progress progress("simulating accesses", accesses(graph));
    events_.start(graphs_[graph], store, observer, &progress);
    RecurrenceFinder finder(events_, recording().arrays);
    for (std::uint64_t allowed = budget; !events_.done();
         allowed = budget + finder.skipped_accesses() / recurrence_gain) {
        if (events_.accesses() >= allowed) return std::nullopt;
        finder.run(allowed - events_.accesses());
    }
    return events_.finish();
}

/// Samples the run twice, the second time with other windows and with the cores disturbed. The first sample stands
/// if the two agree. If they do not, it tries once more with more windows.
std::optional<GraphSimulator::Sample> GraphSimulator::estimate(GraphId graph, const LineStore* store) {
    const std::uint64_t total = accesses(graph);
    std::uint64_t budget = nearest_count(sample_share * as_real(total));
    // Many cores that read the same words stay in step by themselves, and a disturbance would only break that up.
    const bool disturbs = !machine_.memory.multicast || machine_.cores <= 16;
    std::optional<Sample> doubtful;
    for (const double density : {1.0, 6.0}) {
        const auto seed = static_cast<std::uint64_t>(2 * density);
        std::optional<Sample> first = sample(graph, store, {seed, density, false}, budget / 2);
        if (!first) break;
        budget -= std::min(budget, events_.accesses());
        const std::optional<Sample> second = sample(graph, store, {seed + 1, density, disturbs}, budget);
        if (!second) break;
        budget -= std::min(budget, events_.accesses());

        const bool agree = samples_agree(first->outcome, second->outcome,
                                         store != nullptr ? offchip_tolerance : on_chip_tolerance);
        first->outcome.error = error_bound(first->outcome, second->outcome, store != nullptr);
        if (agree) return first;
        doubtful = std::move(first);
    }
    return total > most_unsampled_accesses ? doubtful : std::nullopt;
}

/// Gives nothing if the budget of accesses runs out. The outcome's `error` is its standard error.
std::optional<GraphSimulator::Sample> GraphSimulator::sample(GraphId graph, const LineStore* store,
                                                             const SampleOptions& options, std::uint64_t budget,
                                                             const ActivityObserver* observer) {
    Sample sample{options, {}, store != nullptr ? std::optional(*store) : std::nullopt};
    std::optional<StoreWarmer> warmer;
    if (sample.store) warmer.emplace(traces_, topology(graph), *sample.store);
    events_.start(graphs_[graph], sample.store ? &*sample.store : nullptr, observer, nullptr);
    Sampler sampler(events_, warmer ? &*warmer : nullptr, options);
    if (!sampler.run(budget)) return std::nullopt;
    sample.outcome = events_.finish();
    sample.outcome.estimated = true;
    sample.outcome.error = sampler.standard_error();
    return sample;
}

}  // namespace spansim
