#include "sim/engine/sampler.hpp"

namespace spansim {
namespace {

/// A window measures about this many accesses, after half as many in which the cores settle.
constexpr double window_accesses_for_each_core = 256;
constexpr double least_window_accesses = 8192;
/// For tasks that are most of the graph's work: the fewest windows, and the standard error to aim at.
constexpr double least_windows = 24;
constexpr double aimed_error = 0.003, aimed_offchip_error = 0.006;
constexpr std::uint64_t longest_disturbance = 8;

}  // namespace

Sampler::Sampler(EventEngine& engine, StoreWarmer* warmer, const SampleOptions& options)
    : engine_(engine), warmer_(warmer), options_(options), random_(options.seed), planner_(engine) {
    for (TaskId task = 0; task < engine.jobs().graph().topology().size(); ++task) graph_work_ += task_work(task);
}

double Sampler::task_work(TaskId task) const {
    const PricedGraph& graph = engine_.jobs().graph();
    const std::uint64_t instances = graph.topology().instances(task);
    return instances == 0 ? 0
                          : as_real(graph.durations().of(task, graph.topology().first_range(task), 0, instances));
}

bool Sampler::run(std::uint64_t most_accesses) {
    while (!engine_.done() && engine_.accesses() < most_accesses) {
        const std::optional<Window> window = measure();
        if (!window) continue;
        // The size of a skip must not depend on the window that it goes by, or slow windows would count for less.
        const double work = allowed_work(*window);
        learn(*window);
        if (work >= window->work) skip(*window, work);
    }
    return engine_.done();
}

/// Gives nothing if a task began or ended meanwhile.
std::optional<Window> Sampler::measure() {
    const auto phase_holds = [&] { return !engine_.done() && engine_.jobs().phase() == phase_.number; };
    if (std::exchange(must_settle_, false)) simulate_half_window();
    const Reading start(engine_);
    if (phase_holds()) simulate_half_window();
    const Reading middle(engine_);
    if (phase_holds()) simulate_half_window();
    if (phase_holds()) {
        Window window(engine_, start, middle, Reading(engine_));
        return window.is_usable() ? std::optional(std::move(window)) : std::nullopt;
    }
    count_unchecked_skip();
    phase_ = {engine_.jobs().phase()};
    planner_.restart();
    must_settle_ = true;
    return std::nullopt;
}

/// A skip that no comparable window follows is taken to be as uncertain as the others.
void Sampler::count_unchecked_skip() {
    if (phase_.weight != 0)
        variance_ += phase_.skipped_cycles * phase_.skipped_cycles * phase_.weighted_variance / phase_.weight;
}

/// Windows vary in length, so as not to keep step with anything periodic in the program.
void Sampler::simulate_half_window() {
    const double cores = engine_.jobs().busy_cores();
    const double scale = phase_.window_scale * (0.375 + 0.25 * random_.uniform());
    const std::uint64_t accesses =
        nearest_count(scale * std::max(least_window_accesses, window_accesses_for_each_core * cores));
    // With off-chip memory it must also outlast a miss that waits behind those of all other cores.
    const Machine& machine = engine_.machine();
    const double queue = cores *
                         as_real(std::max<std::uint64_t>(1, machine.offchip.lookahead) * machine.memory.line) /
                         machine.offchip.bandwidth;
    const Cycles until =
        engine_.jobs().now() +
        (warmer_ == nullptr ? 0 : nearest_count(2 * scale * (as_real(machine.offchip.latency) + queue)));
    engine_.simulate(accesses);
    while (!engine_.done() && engine_.jobs().now() < until) engine_.simulate(accesses / 4);
}

/// The most work that the next skip may stand for.
double Sampler::allowed_work(const Window& window) {
    if (phase_.weight == 0) return 0;
    double total = 0;
    for (const auto& [task, progress] : window.tasks) total += task_work(task);
    // Tasks that are a small part of the graph need fewer windows.
    const double importance = std::clamp(3 * std::sqrt(total / graph_work_), 0.2, 1.0);
    const double even = total / (least_windows * importance * options_.density);
    const double error = (warmer_ == nullptr ? aimed_error : aimed_offchip_error) / std::max(importance, 0.6);
    const double steady =
        error * error * total / options_.density / std::max(1e-12, phase_.weighted_variance / phase_.weight);
    // The start of a task says little about the rest, and a store takes long to fill, so skips grow step by step.
    const double earned = std::max(even / 8, phase_.work_done * (warmer_ == nullptr ? 1 : 0.5));
    if (steady < even / 2 && 8 * window.work < even && phase_.windows_at_scale >= 4) {
        // Longer windows even out what is periodic, and cost no more where the variation is random.
        phase_.window_scale *= 2;
        phase_.windows_at_scale = 0;
        phase_.weighted_variance /= 2;
    }
    const double busy_share = std::min(1.0, as_real(window.busy_cores) / as_real(phase_.most_busy_cores));
    return std::min({even, steady, earned}) * busy_share * (0.5 + random_.uniform());
}

/// Compares a window with the one before. The work skipped between them is taken to have gone at the mean of their
/// paces, and half their squared difference estimates the variance of one window.
void Sampler::learn(const Window& window) {
    const double cost = window.taken / window.work;
    // A core that has run out of work changes the pace of the others only from then on.
    const bool same_cores =
        window.busy_cores == phase_.busy_cores || engine_.machine().scheduler.rate.dispatches != 0;
    if (phase_.cost != 0 && same_cores) {
        const double change = 2 * (cost - phase_.cost) / (cost + phase_.cost);
        const double weight = phase_.skipped_work + window.work;
        // What happened while the tasks were starting up is soon forgotten.
        const double kept = phase_.has_skipped ? 1 : 0.25;
        phase_.weighted_variance = kept * phase_.weighted_variance + weight * change * change / 2;
        phase_.weight = kept * phase_.weight + weight;
        phase_.correction += phase_.skipped_cycles * (cost / phase_.cost - 1) / 2;
        variance_ += phase_.skipped_cycles * phase_.skipped_cycles * change * change / 2;
    } else {
        count_unchecked_skip();
    }
    phase_.busy_cores = window.busy_cores;
    phase_.most_busy_cores = std::max(phase_.most_busy_cores, window.busy_cores);
    ++phase_.windows_at_scale;
    phase_.cost = cost;
    phase_.work_done += window.work;
    phase_.skipped_work = phase_.skipped_cycles = 0;
}

/// Skips in the largest units that fit. Where those are much longer than a window, it then skips a part of one, so
/// that the windows fall on all their parts.
void Sampler::skip(const Window& window, double work) {
    double cycles = work * window.cycles / window.work;
    for (double unit = cycles;
         cycles >= window.cycles && (phase_.skipped_cycles == 0 || unit > 4 * window.cycles);) {
        const double until_release = as_real(engine_.jobs().dispatcher().next_release() - engine_.jobs().now() - 1);
        std::optional<PlannedSkip> planned = planner_.plan(window, std::min({cycles, unit, until_release}));
        if (!planned) return;
        apply(window, *planned);
        cycles -= planned->cycles;
        unit = 0.99 * planned->longest_unit;
    }
}

void Sampler::apply(const Window& window, PlannedSkip& planned) {
    const Machine& machine = engine_.machine();
    const double share = planned.cycles / window.cycles;
    const auto add_traffic = [&](std::vector<OffchipCounts>& counts, const std::vector<OffchipCounts>& measured) {
        // Fractions carry over from one item to the next, so that the total is right.
        double misses = 0, lines = 0;
        const auto take_whole = [](double& amount) {
            const std::uint64_t whole = nearest_count(amount);
            amount -= as_real(whole);
            return whole;
        };
        std::uint64_t bytes = 0;
        for (std::size_t i = 0; i < counts.size(); ++i) {
            misses += share * as_real(measured[i].misses);
            lines += share * as_real(measured[i].bytes / machine.memory.line);
            const std::uint64_t moved = take_whole(lines) * machine.memory.line;
            counts[i].misses += take_whole(misses);
            counts[i].bytes += moved;
            counts[i].waited += nearest_count(share * as_real(measured[i].waited));
            bytes += moved;
        }
        return bytes;
    };
    add_traffic(engine_.counts().offchip_by_array, window.offchip.offchip_by_array);
    const std::uint64_t bytes = add_traffic(engine_.counts().offchip_by_core, window.offchip.offchip_by_core);

    const Cycles least = std::max(
        {Cycles{1}, planned.least_cycles, nearest_count(std::ceil(as_real(bytes) / machine.offchip.bandwidth))});
    const Cycles most = engine_.jobs().dispatcher().next_release() - engine_.jobs().now() - 1;
    planned.skip.cycles = std::min(most, std::max(least, nearest_count(planned.cycles + phase_.correction)));
    phase_.correction -= as_real(planned.skip.cycles) - planned.cycles;
    if (options_.disturbs)
        for (std::uint64_t core = 0; core < machine.cores; ++core)
            planned.skip.delays.push_back(random_.below(longest_disturbance));
    engine_.skip(planned.skip);
    if (warmer_ != nullptr) warm(planned);

    phase_.skipped_cycles += planned.cycles;
    phase_.skipped_work += share * window.work;
    phase_.work_done += share * window.work;
    phase_.has_skipped = must_settle_ = true;
}

/// Warms the store with the skipped work, and then with what each core has done of the instance that it has moved
/// to.
void Sampler::warm(const PlannedSkip& planned) {
    warmer_->warm(planned.works);
    std::vector<SkippedWork> begun;
    std::vector<std::pair<Instance, std::uint64_t>> places;
    for (std::uint32_t core = 0; core < engine_.machine().cores; ++core) {
        const TaskId task = engine_.jobs().jobs()[core].task;
        if (task == no_id) continue;
        const EventCores::Status status = engine_.cores().status(core);
        if (!status.access) continue;
        const TraceCursor& cursor = status.cursor.instance();
        places.emplace_back(cursor.instance(), status.position());
        if (planned.skip.accesses[core] != 0) continue;
        for (const std::size_t repeat : cursor.enclosing_repeats())
            begun.push_back({task,
                             cursor.instance().number,
                             cursor.variables()[cursor.trace().items[repeat].variable],
                             {{repeat, 0, status.position()}}});
    }
    warmer_->warm(begun);
    for (const auto& [instance, position] : places) warmer_->warm_recent(instance, position);
}

}  // namespace spansim
