#include "sim/memory/banked_engine.hpp"

#include <numeric>
#include <utility>

#include "isa/support/progress.hpp"
#include "sim/memory/sampler.hpp"

namespace spansim {
namespace {

/// About how many accesses of a graph run the fast engine simulates, try by try. More cores take longer to settle.
std::array<std::uint64_t, 3> sample_sizes(std::uint64_t cores) {
    const std::uint64_t first = std::max<std::uint64_t>(4'000'000, 16'000 * cores);
    return {first, 8 * first, std::max<std::uint64_t>(256'000'000, 16 * first)};
}

/// An estimate stands if its standard error, and its change from the one before, are at most these shares of it.
constexpr double most_standard_error = 0.003;
constexpr double most_change = 0.01;
/// The first has none before it, so it stands only if stalls are at most this share of the cycles that are not
/// idle.
constexpr double most_unchecked_stalls = 0.05;

double stalled_share(const GraphTiming& run, std::uint64_t cores) {
    Cycles stalled = 0;
    Cycles occupied = cores * run.length;
    for (const StepTiming& step : run.steps) {
        stalled += step.cycles.memory;
        occupied -= step.cycles.idle();
    }
    return occupied == 0 ? 0 : real(stalled) / real(occupied);
}

std::uint64_t count_accesses(const Recording& recording, const GraphRecord& graph) {
    std::uint64_t count = 0;
    for (TaskId task = 0; task < graph.size(); ++task)
        for (const InstanceRange& run : graph.ranges(task)) {
            const OpCounts& ops = recording.profiles[run.profile].ops;
            count = checked_add(count, checked_multiply(run.count, checked_add(ops[Op::load], ops[Op::store])));
        }
    return count;
}

std::uint64_t count_accesses(const Recording& recording, std::span<const GraphRuns> graphs) {
    std::uint64_t count = 0;
    for (const GraphRuns& runs : graphs)
        count = checked_add(count, count_accesses(recording, recording.graphs[runs.graph]));
    return count;
}

bool has_snapshots(const GraphRecord& graph) {
    for (TaskId task = 0; task < graph.size(); ++task)
        if (graph.task(task).snapshot != no_id) return true;
    return false;
}

void add_requests(std::vector<RequestCounts>& sums, const std::vector<RequestCounts>& counts, std::uint64_t times) {
    sums.resize(counts.size());
    for (std::size_t i = 0; i < counts.size(); ++i) {
        sums[i].granted = checked_add(sums[i].granted, checked_multiply(counts[i].granted, times));
        sums[i].refused = checked_add(sums[i].refused, checked_multiply(counts[i].refused, times));
    }
}

/// Those with the most refusals; none that had none.
std::vector<Hotspot> hottest(const std::vector<RequestCounts>& counts,
                             const std::function<std::string(std::size_t)>& name) {
    constexpr std::size_t most = 8;
    std::vector<std::size_t> order(counts.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return counts[i].refused; });
    std::vector<Hotspot> spots;
    for (const std::size_t i : order)
        if (counts[i].refused != 0 && spots.size() < most)
            spots.push_back({name(i), counts[i].granted, counts[i].refused});
    return spots;
}

}  // namespace

struct BankedEngine::State {
    State(const Recording& recorded, const Machine& simulated, Engine chosen, std::uint64_t accesses)
        : recording(recorded), machine(simulated), engine(chosen), cores(recorded, simulated) {
        if (engine == Engine::exact) progress.emplace("simulating accesses", accesses);
    }

    /// Makes `last_run` from about `sample` of the graph's accesses, or all if they are not twice as many. Gives
    /// the standard error of its length, as a share of it.
    double attempt(const PricedGraph& plan, std::uint64_t sample, const ActivityObserver* observer) {
        JobBoard board(plan, machine, observer);
        cores.start(plan);
        const std::uint64_t accesses = count_accesses(recording, plan.topology().graph());
        const double ratio = real(accesses) / real(sample) - 1;
        if (engine == Engine::fast) progress.emplace("sampling accesses", ratio > 1 ? sample : accesses);
        const auto simulate = [&](std::uint64_t grants) { progress->advance(run_exactly(board, cores, grants)); };
        Sampler sampler(board, cores, machine, ratio);
        if (ratio > 1) sampler.run(simulate);
        constexpr std::uint64_t grants_between_reports = 1 << 16;
        while (!board.done()) simulate(grants_between_reports);
        last_run = board.finish();
        last_leapt = sampler.leapt();
        return sampler.standard_error();
    }

    /// Tries ever larger samples until `last_run` can be trusted.
    void estimate(const PricedGraph& plan, const ActivityObserver* observer) {
        std::uint64_t chosen = 0;
        for (const std::uint64_t sample : sample_sizes(machine.cores)) {
            const double before = real(last_run.length);
            const bool is_first = std::exchange(chosen, sample) == 0;
            const double error = attempt(plan, sample, nullptr);
            const bool steady = is_first ? stalled_share(last_run, machine.cores) <= most_unchecked_stalls
                                         : std::abs(real(last_run.length) - before) <= most_change * before;
            if (!last_leapt || (error <= most_standard_error && steady)) break;
        }
        if (observer != nullptr) attempt(plan, chosen, observer);
    }

    const Recording& recording;
    const Machine& machine;
    Engine engine;
    Cores cores;
    std::optional<Progress> progress;

    GraphTiming last_run;
    bool last_leapt = false;
    bool estimated = false;
    std::vector<RequestCounts> by_bank, by_array;
};

BankedEngine::BankedEngine(const Recording& recording, const Machine& machine, Engine engine,
                           std::span<const GraphRuns> to_come)
    : state_(std::make_unique<State>(recording, machine, engine, count_accesses(recording, to_come))) {}

BankedEngine::~BankedEngine() = default;

const GraphTiming& BankedEngine::run(const PricedGraph& plan, std::uint64_t times,
                                     const ActivityObserver* observer) {
    State& state = *state_;
    if (state.engine == Engine::exact) {
        state.attempt(plan, never, observer);
    } else {
        state.estimate(plan, observer);
        // Later runs of a graph were recorded with the first one's gathers.
        state.estimated |= state.last_leapt || (times > 1 && has_snapshots(plan.topology().graph()));
    }
    add_requests(state.by_bank, state.cores.by_bank(), times);
    add_requests(state.by_array, state.cores.by_array(), times);
    return state.last_run;
}

void BankedEngine::describe(Result& result) const {
    const State& state = *state_;
    result.estimated = state.estimated;
    if (state.estimated) return;
    result.hot_banks = hottest(state.by_bank, [](std::size_t bank) { return std::to_string(bank); });
    result.hot_arrays =
        hottest(state.by_array, [&](std::size_t array) { return state.recording.arrays[array].name; });
}

}  // namespace spansim
