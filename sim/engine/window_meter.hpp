#pragma once

#include "isa/support/random.hpp"
#include "sim/engine/skip_planner.hpp"

namespace spansim {

/// Runs an engine for the sampler's windows.
///
/// A unit is an instance or a pass through a loop, and its size is its accesses. Cores often stall most where a
/// unit begins, so whole units can be skipped only at a pace that was measured over a whole one. Where that is
/// longer than a plain window, the window itself skips passes through the loops inside the unit, once its pace has
/// settled.
class WindowMeter {
public:
    /// The engine must outlive it.
    WindowMeter(EventEngine& engine, bool offchip, std::uint64_t seed)
        : engine_(engine), offchip_(offchip), random_(seed), planner_(engine) {}

    /// The largest unit that the busy cores run, among those of which their tasks have `least_count` for each core.
    std::uint64_t largest_unit(double least_count) const;
    /// The largest unit that a window for this unit and scale spans.
    std::uint64_t covered_unit(std::uint64_t unit, double scale) const;

    /// Runs a window that spans `unit` on every core, and is `scale` times the least length. It gives nothing if a
    /// task begins or ends meanwhile, or the engine has simulated `most_accesses`.
    std::optional<Window> measure(std::uint64_t unit, double scale, std::uint64_t most_accesses);

    /// Lets the cores settle before the next window.
    void unsettle() { must_settle_ = true; }
    /// The more misses a cycle there are, the longer a window must be.
    void expect_misses(double misses) {
        channel_load_ = misses * as_real(engine_.machine().memory.line) / engine_.machine().offchip.bandwidth;
    }
    /// Other tasks are running now.
    void restart();

private:
    double plain_accesses() const;
    std::uint64_t largest_pass_within(double accesses) const;
    bool can_go_on() const;
    std::optional<Window> measure_span(std::uint64_t unit, double scale);
    void simulate(double accesses);
    void traverse(double accesses, std::uint64_t unit);

    EventEngine& engine_;
    bool offchip_;
    Random random_;
    SkipPlanner planner_;
    std::uint64_t phase_ = 0, most_accesses_ = 0;
    bool must_settle_ = true;
    double channel_load_ = 0;
    std::uint64_t skipped_accesses_ = 0;
    /// By the unit of some inner windows: the latest one's cost, and for how many cycles that has held.
    std::map<std::uint64_t, std::pair<double, double>> steady_;
};

}  // namespace spansim
