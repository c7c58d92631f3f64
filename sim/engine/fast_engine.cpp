// How the fast engine chooses between recurrence, sampling and simulating everything.

#include "sim/engine/graph_simulator.hpp"
#include "sim/engine/recurrence.hpp"

namespace spansim {
namespace {

/// No shorter run is sampled.
constexpr std::uint64_t least_sampled_accesses = 4'000'000, least_sampled_offchip_accesses = 16'000'000;
/// The shares of a run's accesses that may go to a first search for recurrence, and to all its samples. What those
/// waste, if the run must be simulated whole after all, stays under a tenth.
constexpr double recurrence_share = 0.0075, sample_share = 0.07;
constexpr std::uint64_t most_recurrence_accesses = 4'000'000;
/// The search goes on for as long as it skips this many accesses for each one that it simulates.
constexpr std::uint64_t recurrence_gain = 30;
/// A longer run would take minutes to simulate whole, so its estimate stands even if its error is large.
constexpr std::uint64_t most_unsampled_accesses = 5'000'000'000;

/// On the chip, cores were seen to change their pattern late in a run only with instances as short as the first of
/// these, or with few rounds of instances as long as the second.
constexpr double most_short_accesses = 128, least_long_accesses = 1'000'000;
constexpr std::uint64_t most_long_rounds = 8;

/// Off chip, a longer sample is not taken twice. It has so many windows that they show its error by themselves.
constexpr std::uint64_t most_repeated_accesses = 3'000'000;

/// How far two samples of a run may be apart. Off chip, a step's own length is only a rough guide.
struct Tolerance {
    double length, step, standard_error;
};
constexpr Tolerance on_chip_tolerance{0.008, 0.012, 0.005}, offchip_tolerance{0.025, 0.5, 0.015};
/// Shorter steps need not agree.
constexpr double least_step_share = 0.009;

double relative_difference(Cycles a, Cycles b) {
    return std::abs(as_real(a) - as_real(b)) / std::max(1.0, as_real(a));
}

/// The steps that need more windows, by Topology::step_place. There are none if the samples agree.
std::vector<std::uint32_t> doubted_steps(const Sample& a, const Sample& b, const Tolerance& tolerance) {
    const GraphTiming &first = a.outcome.timing, &second = b.outcome.timing;
    const double length = as_real(first.length);
    const bool is_length_doubted = relative_difference(first.length, second.length) > tolerance.length ||
                                   std::max(a.outcome.error, b.outcome.error) > tolerance.standard_error * length;
    std::vector<std::uint32_t> doubted, all;
    for (std::uint32_t step = 0; step < first.steps.size(); ++step) {
        const double cycles = as_real(std::max(first.steps[step].length(), second.steps[step].length()));
        const double difference =
            std::abs(as_real(first.steps[step].length()) - as_real(second.steps[step].length()));
        const double spread =
            std::max(difference, 2 * std::sqrt(std::max(a.step_variances[step], b.step_variances[step])));
        if ((cycles >= least_step_share * length && spread > tolerance.step * cycles) ||
            (is_length_doubted && spread > tolerance.length * length / 4))
            doubted.push_back(step);
        all.push_back(step);
    }
    return is_length_doubted && doubted.empty() ? all : doubted;
}

/// The error that is reported, from two samples whose `error` is their standard error. Its last part stands for
/// what neither can see, such as the rounding of skips.
double error_bound(const GraphOutcome& a, const GraphOutcome& b, bool offchip) {
    const double length = as_real(a.timing.length);
    return 2 * std::max(a.error, b.error) +
           (relative_difference(a.timing.length, b.timing.length) + (offchip ? 0.04 : 0.004)) * length;
}

}  // namespace

GraphOutcome GraphSimulator::run_fast(GraphId graph, LineStore* store, const ActivityObserver* observer) {
    const std::uint64_t total = accesses(graph);
    if (total >= (store != nullptr ? least_sampled_offchip_accesses : least_sampled_accesses)) {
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

/// The accesses of tasks in which cores can drift past one another for long. After any length of time they may then
/// fall into a far slower pattern of conflicts, or stop sharing lines, which no sample rules out. On the chip these
/// are static blocks of short instances, and a few rounds of very long ones. Off chip they are dispatches that can
/// sweep the whole store, and static blocks that can do so together.
double GraphSimulator::drifting_accesses(GraphId graph, bool offchip) const {
    if (machine_.cores == 1) return 0;
    const GraphRecord& record = recording().graphs[graph];
    double drifting = 0;
    for (TaskId task = 0; task < record.size(); ++task) {
        const bool is_static = graphs_[graph].policy(task) == Policy::static_blocks;
        const std::uint64_t instances = topology(graph).instances(task),
                            rounds = divide_up(instances, machine_.cores);
        const std::uint64_t grain =
            record.task(task).grain != 0 ? record.task(task).grain : machine_.scheduler.grain;
        const double dispatched = as_real(is_static ? instances : grain);
        for (const InstanceRange& range : record.ranges(task)) {
            const double each = as_real(priced_.price(range.profile).accesses());
            if (offchip ? dispatched * each * sizeof(Word) > as_real(machine_.memory.size)
                        : (is_static && each <= most_short_accesses) ||
                              (rounds <= most_long_rounds && each >= least_long_accesses))
                drifting += as_real(range.count) * each;
        }
    }
    return drifting;
}

/// Samples the run twice, the second time with other windows. The first sample stands if the two agree. If they do
/// not, it tries once more with more windows. One sample does for a lone core, which has no pattern to fall into,
/// and for a long run off chip. Gives nothing if the run must be simulated whole.
std::optional<Sample> GraphSimulator::estimate(GraphId graph, const LineStore* store) {
    const std::uint64_t total = accesses(graph);
    if (total <= most_unsampled_accesses && drifting_accesses(graph, store != nullptr) > as_real(total) / 4)
        return std::nullopt;
    std::uint64_t budget = nearest_count(sample_share * as_real(total));
    // Many cores that read the same words stay in step by themselves, and a disturbance would only break that up.
    const bool disturbs = !machine_.memory.multicast || machine_.cores <= 16;
    std::optional<Sample> doubtful;
    SampleOptions options;
    for (int attempt = 0; attempt < 2; ++attempt, options.seed += 2) {
        // Off chip there is no recurrence to fall back on, so the first sample is worth finishing at any length.
        std::optional<Sample> first = sample(graph, store, options,
                                             store == nullptr ? budget / 2
                                             : attempt == 0   ? never
                                                              : budget);
        if (!first) break;
        budget -= std::min(budget, events_.accesses());
        std::optional<Sample> second;
        if (machine_.cores > 1 &&
            (store == nullptr || events_.accesses() < std::min(budget, most_repeated_accesses))) {
            second = sample(graph, store, {options.seed + 1, options.doubted_steps, disturbs}, budget);
            if (!second && store == nullptr) break;
            budget -= std::min(budget, events_.accesses());
        }
        const Sample& other = second ? *second : *first;
        options.doubted_steps =
            doubted_steps(*first, other, store != nullptr ? offchip_tolerance : on_chip_tolerance);
        first->outcome.error = error_bound(first->outcome, other.outcome, store != nullptr);
        if (options.doubted_steps.empty()) return first;
        doubtful = std::move(first);
    }
    return total > most_unsampled_accesses ? doubtful : std::nullopt;
}

/// Gives nothing if the budget of accesses runs out.
std::optional<Sample> GraphSimulator::sample(GraphId graph, const LineStore* store, const SampleOptions& options,
                                             std::uint64_t budget, const ActivityObserver* observer) {
    Sample sample{options, {}, {}, store != nullptr ? std::optional(*store) : std::nullopt};
    std::optional<StoreWarmer> warmer;
    if (sample.store) warmer.emplace(traces_, topology(graph), *sample.store);
    events_.start(graphs_[graph], sample.store ? &*sample.store : nullptr, observer, nullptr);
    Sampler sampler(events_, warmer ? &*warmer : nullptr, options);
    if (!sampler.run(budget)) return std::nullopt;
    sample.outcome = events_.finish();
    sample.outcome.estimated = true;
    sample.outcome.error = sampler.standard_error();
    sample.step_variances = sampler.step_variances();
    return sample;
}

}  // namespace spansim
