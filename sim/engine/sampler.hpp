#pragma once

#include "isa/support/random.hpp"
#include "sim/engine/miss_costs.hpp"
#include "sim/engine/window_meter.hpp"

namespace spansim {

struct SampleOptions {
    std::uint64_t seed = 1;
    /// Steps that get more windows, by Topology::step_place.
    std::vector<std::uint32_t> doubted_steps = {};
    /// Holds each core back by a few cycles at each skip. If the cores can lock into several patterns, that brings
    /// out the others.
    bool disturbs = false;
};

/// Estimates a run of a graph. Windows of exact simulation measure how fast the running tasks go, and between them
/// the engine skips work at that pace. The more the pace varies from window to window, the shorter the skips are.
class Sampler {
public:
    /// The engine has been started. `warmer` is null if the job fits on the chip. Both must outlive the sampler.
    Sampler(EventEngine& engine, StoreWarmer* warmer, const SampleOptions& options);

    /// Gives whether the run is done, which it is not if the engine has simulated `most_accesses` before that.
    bool run(std::uint64_t most_accesses);

    /// That of the run's length, in cycles.
    double standard_error() const { return std::sqrt(variance_); }

    /// By Topology::step_place, the variance of each step's length.
    const std::vector<double>& step_variances() const { return step_variances_; }

private:
    /// What has been skipped since the latest window.
    struct Skipped {
        double work = 0, cycles = 0;
        double ideal_cycles = 0;           ///< what it would have been charged at a cost of 1
        std::optional<double> misses = 0;  ///< if warming could count them all
    };

    /// What is known about the stretch of the run in which the same tasks run.
    struct Phase {
        std::uint64_t number = 0;
        double window_scale = 1;
        int windows_at_scale = 0;
        bool has_skipped = false, has_later_traffic = false;
        std::uint32_t most_busy_cores = 0;
        double work_done = 0;
        double previous_cost = 1;  ///< of the window before, even if it was passed over
        std::optional<Window> latest = {};
        Skipped skipped = {};
        /// The relative variance of a window's cost is the first of these over the second.
        double weighted_variance = 0, weight = 0;
        double correction = 0;  ///< the cycles by which the earlier skips turned out too short
        /// The costs of the windows before the first skip, and of the first few after it.
        std::vector<double> costs_before = {}, costs_after = {};
        /// Of the windows since the first skip that hardly waited for off-chip memory, the costs without that wait.
        std::vector<double> on_chip_costs = {};
        double all_skipped_cycles = 0;
        MissCosts misses = {};
        MemoryCounts offchip = {};  ///< summed over its windows

        double variance() const { return weight == 0 ? 0 : weighted_variance / weight; }
    };

    bool is_passing_transient(const Window& window, std::uint64_t unit);
    double allowed_work(const Window& window);
    double cost_for(const Window& window, std::optional<double> misses, double work) const;
    void add_variance(double cycles, double relative);
    void count_unchecked_skip();
    void doubt_change(std::span<const double> before, std::span<const double> after, double share);
    void end_phase();
    void learn(const Window& window);
    void skip(const Window& window, double work, std::uint64_t largest_unit);
    void apply(const Window& window, PlannedSkip& planned);
    void add_traffic(const MemoryCounts& pattern, double misses, double stalls, Cycles cycles);
    std::optional<double> warm(const PlannedSkip& planned);

    EventEngine& engine_;
    StoreWarmer* warmer_;
    SampleOptions options_;
    Random random_;
    SkipPlanner planner_;
    WindowMeter meter_;
    double graph_work_ = 0;
    Phase phase_;

    double variance_ = 0;
    std::vector<double> step_variances_;
};

}  // namespace spansim
