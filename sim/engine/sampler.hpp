#pragma once

#include "isa/support/random.hpp"
#include "sim/engine/skip_planner.hpp"

namespace spansim {

struct SampleOptions {
    std::uint64_t seed = 1;
    /// The number of windows is about proportional to this.
    double density = 1;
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

private:
    /// What is known about the stretch of the run in which the same tasks run.
    struct Phase {
        std::uint64_t number = 0;
        double window_scale = 1;
        int windows_at_scale = 0;
        bool has_skipped = false;
        std::uint32_t busy_cores = 0, most_busy_cores = 0;
        double work_done = 0;
        /// Of the latest window: a core's cycles for each unit of work. Then the work and the cycles skipped after
        /// it.
        double cost = 0, skipped_work = 0, skipped_cycles = 0;
        /// The relative variance of a window's cost is the first of these over the second.
        double weighted_variance = 0, weight = 0;
        /// The cycles by which the earlier skips turned out too short.
        double correction = 0;
    };

    std::optional<Window> measure();
    void simulate_half_window();
    double allowed_work(const Window& window);
    void count_unchecked_skip();
    void learn(const Window& window);
    void skip(const Window& window, double work);
    void apply(const Window& window, PlannedSkip& planned);
    void warm(const PlannedSkip& planned);
    double task_work(TaskId task) const;

    EventEngine& engine_;
    StoreWarmer* warmer_;
    SampleOptions options_;
    Random random_;
    SkipPlanner planner_;
    double graph_work_ = 0;
    Phase phase_;
    bool must_settle_ = true;
    double variance_ = 0;
};

}  // namespace spansim
