#include "sim/engine/window_meter.hpp"

namespace spansim {
namespace {

/// A plain window measures about this many accesses, after half as many in which the cores settle.
constexpr double window_accesses_for_each_core = 160;
constexpr double least_window_accesses = 8192;
constexpr double least_channel_load = 0.2;
/// A unit of up to this many plain windows is simulated whole.
constexpr double most_plain_windows = 4;
/// Inner windows whose costs differ by less are steady, and then stand for this many times the cycles since they
/// became so.
constexpr double steady_change = 0.03, steady_growth = 4;

/// The most accesses in a pass through any of a trace's repeats, up to a limit; 0 if none is so short.
std::uint64_t largest_pass(const AccessTrace& trace, double limit) {
    std::uint64_t largest = 0;
    for (const TraceItem& item : trace.items)
        if (item.kind == TraceItem::Kind::repeat && as_real(item.accesses) <= limit)
            largest = std::max(largest, item.accesses);
    return largest;
}

}  // namespace

void WindowMeter::restart() {
    planner_.restart();
    steady_.clear();
    channel_load_ = 0;
    must_settle_ = true;
}

double WindowMeter::plain_accesses() const {
    return std::max(least_window_accesses, window_accesses_for_each_core * engine_.jobs().busy_cores());
}

std::uint64_t WindowMeter::largest_unit(double least_count) const {
    const JobTable& jobs = engine_.jobs();
    std::uint64_t largest = 0;
    const AccessTrace* previous = nullptr;
    for (std::uint32_t core = 0; core < jobs.jobs().size(); ++core) {
        const TaskId task = jobs.jobs()[core].task;
        if (task == no_id) continue;
        const AccessTrace& trace = engine_.cores().status(core).cursor.instance().trace();
        if (std::exchange(previous, &trace) == &trace || trace.accesses == 0) continue;
        const double instances = task_work(jobs.graph(), task) / instance_work(engine_, core) / jobs.busy_cores();
        largest = std::max(largest, instances >= least_count
                                        ? trace.accesses
                                        : largest_pass(trace, as_real(trace.accesses) * instances / least_count));
    }
    return largest;
}

std::uint64_t WindowMeter::largest_pass_within(double accesses) const {
    std::uint64_t largest = 0;
    for (std::uint32_t core = 0; core < engine_.machine().cores; ++core)
        if (engine_.jobs().jobs()[core].task != no_id)
            largest =
                std::max(largest, largest_pass(engine_.cores().status(core).cursor.instance().trace(), accesses));
    return largest;
}

std::uint64_t WindowMeter::covered_unit(std::uint64_t unit, double scale) const {
    return std::max(unit, nearest_count(scale * plain_accesses() / std::max(1U, engine_.jobs().busy_cores())));
}

bool WindowMeter::can_go_on() const {
    return !engine_.done() && engine_.jobs().phase() == phase_ && engine_.accesses() < most_accesses_;
}

std::optional<Window> WindowMeter::measure(std::uint64_t unit, double scale, std::uint64_t most_accesses) {
    phase_ = engine_.jobs().phase();
    most_accesses_ = most_accesses;
    if (std::exchange(must_settle_, false)) simulate(scale * plain_accesses() * (0.375 + 0.25 * random_.uniform()));
    return measure_span(unit, scale);
}

/// Plain windows vary in length, so as not to keep step with anything periodic in the program.
std::optional<Window> WindowMeter::measure_span(std::uint64_t unit, double scale) {
    if (!can_go_on()) return std::nullopt;
    const double plain = plain_accesses() * (0.75 + 0.5 * random_.uniform());
    const double round = as_real(unit) * engine_.jobs().busy_cores();
    const double accesses = round == 0 ? scale * plain : round * std::round(scale * std::max(1.0, plain / round));
    const bool skips = round > most_plain_windows * plain_accesses();
    const auto run_half = [&] {
        if (can_go_on())
            skips ? traverse(accesses / 2, largest_pass_within(as_real(unit) / 2)) : simulate(accesses / 2);
        return Reading(engine_);
    };
    const Reading start(engine_);
    const Reading middle = run_half();
    const Reading end = run_half();
    if (!can_go_on()) return std::nullopt;
    Window window(engine_, start, middle, end);
    return window.is_usable() ? std::optional(std::move(window)) : std::nullopt;
}

void WindowMeter::simulate(double accesses) {
    // Where there are many misses, half a window must also use up the lines that all cores have on their way.
    const Machine& machine = engine_.machine();
    const double queue = as_real(engine_.jobs().busy_cores() *
                                 std::max<std::uint64_t>(1, machine.offchip.lookahead) * machine.memory.line) /
                         machine.offchip.bandwidth;
    const bool misses_matter = offchip_ && channel_load_ > least_channel_load;
    const double cycles =
        misses_matter ? as_real(machine.offchip.latency) + 1.25 * queue / std::clamp(channel_load_, 0.5, 1.0) : 0;
    const Cycles until = engine_.jobs().now() + nearest_count(cycles);
    const std::uint64_t count = std::max<std::uint64_t>(4, nearest_count(accesses));
    engine_.simulate(count);
    while (can_go_on() && engine_.jobs().now() < until) engine_.simulate(count / 4);
}

/// Goes on by so many accesses, and skips passes of at most `unit` accesses where the pace is steady.
void WindowMeter::traverse(double accesses, std::uint64_t unit) {
    const double end = as_real(engine_.accesses() + skipped_accesses_) + accesses;
    const auto left = [&] { return end - as_real(engine_.accesses() + skipped_accesses_); };
    const double inner_window = std::max(plain_accesses(), as_real(unit) * engine_.jobs().busy_cores());
    while (can_go_on() && left() > 1.25 * inner_window) {
        const double before = left();
        const std::optional<Window> window = measure_span(unit, 1);
        if (!window) continue;
        auto& [cost, steady_cycles] = steady_[unit];
        steady_cycles =
            std::abs(window->cost() - cost) <= steady_change * cost ? steady_cycles + window->cycles : 0;
        cost = window->cost();
        const double cycles_left = window->cycles * left() / (before - left());
        std::optional<PlannedSkip> planned =
            planner_.plan(*window, std::min(steady_growth * steady_cycles, cycles_left), unit);
        if (!planned) continue;
        planned->skip.cycles = std::max(planned->least_cycles, nearest_count(planned->cycles));
        engine_.skip(planned->skip);
        skipped_accesses_ += nearest_count((before - left()) * planned->cycles / window->cycles);
        steady_cycles += planned->cycles;
    }
    if (can_go_on() && left() > 0) simulate(left());
}

}  // namespace spansim
