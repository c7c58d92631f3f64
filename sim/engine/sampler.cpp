#include "sim/engine/sampler.hpp"

#include <numeric>

namespace spansim {
namespace {

/// A window spans a whole instance, or a pass through an outer loop, if each core has at least this many of them.
constexpr double least_units_left = 24;
/// For tasks that are most of the graph's work: the fewest windows, and the standard error to aim at.
struct SampleAims {
    double windows, error;
    double ratio;  ///< however much the pace varies, a skip may be this many times as long as a window
};
constexpr SampleAims on_chip_aims{16, 0.003, 60}, offchip_aims{12, 0.006, 300};
/// A step that is in doubt gets this many times the windows.
constexpr double doubted_density = 6;
constexpr std::uint64_t longest_disturbance = 8;
/// This share of a step that is in doubt is simulated before its first skip.
constexpr double doubted_start = 0.015;
constexpr double least_change_of_pattern = 0.025;
constexpr std::size_t windows_after_first_skip = 4;

}  // namespace

Sampler::Sampler(EventEngine& engine, StoreWarmer* warmer, const SampleOptions& options)
    : engine_(engine),
      warmer_(warmer),
      options_(options),
      random_(options.seed),
      planner_(engine),
      meter_(engine, warmer != nullptr, options.seed + 100),
      step_variances_(engine.jobs().graph().topology().steps().size()) {
    for (TaskId task = 0; task < engine.jobs().graph().topology().size(); ++task)
        graph_work_ += task_work(engine.jobs().graph(), task);
}

bool Sampler::run(std::uint64_t most_accesses) {
    while (!engine_.done() && engine_.accesses() < most_accesses) {
        if (engine_.jobs().phase() != phase_.number) {
            end_phase();
            phase_ = {engine_.jobs().phase()};
            planner_.restart();
            meter_.restart();
        }
        // Off chip, windows are too costly to span long instances, and fall on their parts at random instead.
        const std::uint64_t unit = warmer_ == nullptr ? meter_.largest_unit(least_units_left) : 0;
        const std::optional<Window> window = meter_.measure(unit, phase_.window_scale, most_accesses);
        if (!window || is_passing_transient(*window, unit)) continue;
        // The size of a skip must not depend on the window that it goes by, or slow windows would count for less.
        const double work = allowed_work(*window);
        learn(*window);
        if (work >= window->work)
            skip(*window, work, warmer_ == nullptr ? meter_.covered_unit(unit, phase_.window_scale) : never);
    }
    end_phase();
    return engine_.done();
}

/// Where only passes through a loop are skipped, the start of every instance is simulated. A window that stands out
/// is then likely to hold such a start, and must stand for nothing else, unless the next one is like it.
bool Sampler::is_passing_transient(const Window& window, std::uint64_t unit) {
    const double previous = std::exchange(phase_.previous_cost, window.cost());
    if (warmer_ != nullptr || !phase_.has_skipped ||
        meter_.largest_unit(0) <= meter_.covered_unit(unit, phase_.window_scale))
        return false;
    const double tolerance = std::max(0.03, 4 * std::sqrt(phase_.variance()));
    const auto differs = [&](double cost) { return std::abs(window.cost() / cost - 1) > tolerance; };
    return differs(phase_.latest->cost()) && differs(previous);
}

/// `relative` is the variance of the cost at which some skipped cycles were charged, over the square of that cost.
void Sampler::add_variance(double cycles, double relative) {
    if (cycles == 0) return;
    const double variance = cycles * cycles * relative;
    variance_ += variance;
    for (const auto& [task, progress] : phase_.latest->tasks)
        step_variances_[engine_.jobs().graph().topology().step_place(task)] += variance;
}

/// A skip that no comparable window follows is taken to be as uncertain as the others.
void Sampler::count_unchecked_skip() { add_variance(phase_.skipped.cycles, phase_.variance()); }

/// If two series of costs differ by more than chance, `share` of the skipped cycles are in doubt by that much.
void Sampler::doubt_change(std::span<const double> before, std::span<const double> after, double share) {
    if (before.empty() || after.empty()) return;
    const auto mean = [](std::span<const double> costs) {
        return std::accumulate(costs.begin(), costs.end(), 0.0) / as_real(costs.size());
    };
    const double change = mean(before) / mean(after) - 1;
    if (std::abs(change) > std::max(least_change_of_pattern, 2 * std::sqrt(phase_.variance())))
        add_variance(share * phase_.all_skipped_cycles, change * change);
}

void Sampler::end_phase() {
    count_unchecked_skip();
    // A skip may have knocked the cores out of a pattern that would have lasted.
    const std::span<const double> before = phase_.costs_before, costs = phase_.on_chip_costs;
    if (warmer_ == nullptr && phase_.has_skipped)
        doubt_change(before.last(std::max<std::size_t>(2, before.size() / 2)), phase_.costs_after, 1);
    // Cores settle into a pattern only during windows, so a steady trend may be a short transient drawn out.
    if (engine_.machine().cores > 1) doubt_change(costs.first(costs.size() / 3), costs.last(costs.size() / 3), 0.5);
}

/// The most work that the next skip may stand for.
double Sampler::allowed_work(const Window& window) {
    // The first skip waits until two windows agree, or it is clear that none will.
    constexpr int most_starting_windows = 6;
    if (!phase_.latest ||
        (!phase_.has_skipped && phase_.window_scale == 1 && phase_.windows_at_scale < most_starting_windows &&
         std::abs(window.cost() / phase_.latest->cost() - 1) > 0.1))
        return 0;
    const PricedGraph& graph = engine_.jobs().graph();
    double total = 0;
    bool is_doubted = false;
    for (const auto& [task, progress] : window.tasks) {
        total += task_work(graph, task);
        is_doubted =
            is_doubted || std::ranges::count(options_.doubted_steps, graph.topology().step_place(task)) != 0;
    }
    if (is_doubted && warmer_ == nullptr && phase_.work_done < doubted_start * total) return 0;
    const double density = is_doubted ? doubted_density : 1;
    const SampleAims& aims = warmer_ == nullptr ? on_chip_aims : offchip_aims;
    // Tasks that are a small part of the graph need fewer windows.
    const double importance = std::clamp(3 * std::sqrt(total / graph_work_), 0.2, 1.0);
    const double even = total / (aims.windows * importance * density);
    const double error = aims.error / std::max(importance, 0.6);
    const double steady =
        phase_.weight == 0 ? 0 : error * error * total / density / std::max(1e-12, phase_.variance());
    // On the chip each step must be right, and a small one can afford to be simulated whole.
    const double ratio = warmer_ == nullptr ? aims.ratio * importance * importance * importance : aims.ratio;
    const double affordable = ratio / density * window.work;
    // The start of a task says little about the rest, so skips grow step by step.
    const double earned = std::max(even / 8, phase_.work_done * (warmer_ == nullptr ? 2 : 4));
    if (steady < even / 2 && std::max(8 * window.work, 4 * affordable) < even && phase_.windows_at_scale >= 4) {
        // Longer windows even out what is periodic, and cost no more where the variation is random.
        phase_.window_scale *= 2;
        phase_.windows_at_scale = 0;
        phase_.weighted_variance /= 4;
        phase_.weight /= 2;
    }
    const double busy_share = std::min(1.0, as_real(window.busy_cores) / as_real(phase_.most_busy_cores));
    return std::min({even, std::max(steady, affordable), earned}) * busy_share * (0.5 + random_.uniform());
}

/// The cost that a window gives to some skipped work, whose misses may be known.
double Sampler::cost_for(const Window& window, std::optional<double> misses, double work) const {
    return misses && work > 0 && warmer_ != nullptr
               ? phase_.misses.cost_with(*misses / work, window, engine_.machine())
               : window.cost();
}

/// Compares a window with the one before. The work skipped between them is taken to have gone at the mean of their
/// paces, and half their squared difference estimates the variance of one window.
void Sampler::learn(const Window& window) {
    // The traffic of the start, with its write-backs, serves as the pattern only until later windows have some.
    if (phase_.has_skipped && window.traffic() > 0 && !std::exchange(phase_.has_later_traffic, true))
        phase_.offchip = {};
    phase_.offchip.add(window.offchip, {}, 1);
    // A core that has run out of work changes the pace of the others only from then on.
    if (phase_.latest &&
        (window.busy_cores == phase_.latest->busy_cores || engine_.machine().scheduler.rate.dispatches != 0)) {
        const Skipped& skipped = phase_.skipped;
        const double before = cost_for(*phase_.latest, skipped.misses, skipped.work),
                     after = cost_for(window, skipped.misses, skipped.work);
        const double change = 2 * (after - before) / (after + before);
        const double weight = skipped.work + window.work;
        // What happened while the tasks were starting up is soon forgotten.
        const double kept = phase_.has_skipped ? 1 : 0.25;
        phase_.weighted_variance = kept * phase_.weighted_variance + weight * change * change / 2;
        phase_.weight = kept * phase_.weight + weight;
        phase_.correction += skipped.ideal_cycles * (before + after) / 2 - skipped.cycles;
        add_variance(skipped.cycles, change * change / 2);
    } else {
        count_unchecked_skip();
    }
    if (!phase_.has_skipped && warmer_ != nullptr)
        meter_.expect_misses(window.traffic() * window.work / window.cycles);
    if (!phase_.has_skipped)
        phase_.costs_before.push_back(window.cost());
    else if (phase_.costs_after.size() < windows_after_first_skip && window.busy_cores >= phase_.most_busy_cores)
        phase_.costs_after.push_back(window.cost());
    const double waited = total_of(window.offchip.offchip_by_core, &OffchipCounts::waited);
    if (phase_.has_skipped && window.busy_cores >= phase_.most_busy_cores && waited < window.taken / 10)
        phase_.on_chip_costs.push_back(window.cost() - waited / window.work);
    phase_.latest = window;
    phase_.most_busy_cores = std::max(phase_.most_busy_cores, window.busy_cores);
    ++phase_.windows_at_scale;
    phase_.work_done += window.work;
    phase_.skipped = {};
    phase_.misses.add(window, !phase_.has_skipped);
}

/// Skips in the largest units that fit. Where those are much longer than a window, it then skips a part of one, so
/// that the windows fall on all their parts.
void Sampler::skip(const Window& window, double work, std::uint64_t largest_unit) {
    double cycles = work * window.cycles / window.work;
    for (double unit = cycles;
         cycles >= window.cycles && (phase_.skipped.cycles == 0 || unit > 4 * window.cycles);) {
        std::optional<PlannedSkip> planned = planner_.plan(window, std::min(cycles, unit), largest_unit);
        if (!planned) return;
        apply(window, *planned);
        cycles -= planned->cycles;
        unit = 0.99 * planned->longest_unit;
    }
}

void Sampler::apply(const Window& window, PlannedSkip& planned) {
    const Machine& machine = engine_.machine();
    if (options_.disturbs)
        for (std::uint64_t core = 0; core < machine.cores; ++core)
            planned.skip.delays.push_back(random_.below(longest_disturbance));
    engine_.move_cores(planned.skip);
    const double work = window.work * planned.cycles / window.cycles;
    std::optional<double> misses = warmer_ != nullptr ? warm(planned) : std::nullopt;
    if (misses && !phase_.misses.believes(*misses / work, machine)) misses.reset();

    const double ideal_cycles = planned.cycles / window.cost(),
                 cycles = ideal_cycles * cost_for(window, misses, work);
    const Cycles most = engine_.jobs().dispatcher().next_release() - engine_.jobs().now() - 1;
    planned.skip.cycles =
        std::min(most, std::max({Cycles{1}, planned.least_cycles, nearest_count(cycles + phase_.correction)}));
    phase_.correction -= as_real(planned.skip.cycles) - cycles;
    engine_.pass_cycles(planned.skip);
    if (warmer_ != nullptr)
        add_traffic(misses ? phase_.offchip : window.offchip, misses.value_or(window.traffic() * work),
                    std::max(0.0, cycles - ideal_cycles) * window.busy_cores, planned.skip.cycles);

    meter_.expect_misses(std::max(misses.value_or(0), window.traffic() * work) / cycles);

    Skipped& skipped = phase_.skipped;
    skipped = {skipped.work + work, skipped.cycles + cycles, skipped.ideal_cycles + ideal_cycles,
               misses && skipped.misses ? std::optional(*misses + *skipped.misses) : std::nullopt};
    phase_.all_skipped_cycles += cycles;
    phase_.work_done += work;
    phase_.has_skipped = true;
    meter_.unsettle();
}

/// Adds the off-chip counts of skipped work to the engine's, shared out among cores and arrays as in `pattern`.
/// They stay within the work's stalls, and within what the channel can move in its cycles.
void Sampler::add_traffic(const MemoryCounts& pattern, double misses, double stalls, Cycles cycles) {
    const auto total = [&](std::uint64_t OffchipCounts::*field) {
        return total_of(pattern.offchip_by_core, field);
    };
    if (total(&OffchipCounts::misses) == 0) return;
    const std::uint64_t line = engine_.machine().memory.line;
    // Memory itself counts the lines that the cores find fetched ahead after the skip.
    const double fetched_ahead = as_real(engine_.jobs().busy_cores() * engine_.machine().offchip.lookahead);
    const double most_lines =
        as_real(cycles) * engine_.machine().offchip.bandwidth / as_real(line) -
        fetched_ahead * total(&OffchipCounts::bytes) / total(&OffchipCounts::misses) / as_real(line) - 1;
    const double most_bytes = std::max(0.0, most_lines) * as_real(line);
    const double scale =
        std::min(misses / total(&OffchipCounts::misses), most_bytes / total(&OffchipCounts::bytes));
    const double wait_scale = std::min(scale, stalls / std::max(1.0, total(&OffchipCounts::waited)));

    const auto add = [&](std::vector<OffchipCounts>& counts, const std::vector<OffchipCounts>& measured) {
        // Fractions carry over from one item to the next, so that the totals are right.
        double misses = 0, lines = 0;
        const auto take_whole = [](double& amount) {
            const std::uint64_t whole = nearest_count(amount);
            amount -= as_real(whole);
            return whole;
        };
        for (std::size_t i = 0; i < counts.size(); ++i) {
            counts[i].misses += take_whole(misses += scale * as_real(measured[i].misses));
            counts[i].bytes += take_whole(lines += scale * as_real(measured[i].bytes) / as_real(line)) * line;
            counts[i].waited += nearest_count(wait_scale * as_real(measured[i].waited));
        }
    };
    add(engine_.counts().offchip_by_array, pattern.offchip_by_array);
    add(engine_.counts().offchip_by_core, pattern.offchip_by_core);
}

/// Warms the store with the skipped work, and then with what each core has done of the instance that it has moved
/// to. Gives the misses that the work would have had, if they could be counted.
std::optional<double> Sampler::warm(const PlannedSkip& planned) {
    const std::optional<double> misses = warmer_->warm(planned.works);
    const std::uint64_t misses_before = warmer_->misses();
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
    if (!misses) return std::nullopt;
    return *misses + as_real(warmer_->misses() - misses_before);
}

}  // namespace spansim
