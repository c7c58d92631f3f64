#pragma once

#include "sim/engine/warming.hpp"
#include "sim/engine/window.hpp"

namespace spansim {

struct PlannedSkip {
    Skip skip;
    double cycles = 0;        ///< what its work takes at the window's paces
    Cycles least_cycles = 0;  ///< what it takes on ideal memory
    double longest_unit = 0;  ///< the cycles of the longest round, instance or pass that it counts in
    std::vector<SkippedWork> works;
};

/// Chooses the work that the cores would do in some cycles, at the paces that a window measured. Even a small shift
/// of one core against another can knock them out of a pattern for good, so it skips only whole rounds of jobs,
/// whole instances or whole passes through a loop. What rounding costs a core is made up in its next skip.
class SkipPlanner {
public:
    /// The engine must outlive it.
    explicit SkipPlanner(const EventEngine& engine) : engine_(engine), owed_(engine.machine().cores) {}

    /// A skip of at most `cycles` in the largest units that fit, if there is one. No instance or pass that it skips
    /// has more than `largest_unit` accesses.
    std::optional<PlannedSkip> plan(const Window& window, double cycles, std::uint64_t largest_unit);
    /// Forgets what the cores are owed, which is right once other tasks run.
    void restart() { std::fill(owed_.begin(), owed_.end(), 0); }

private:
    /// A way for a core to move on within its job: by instances, or by passes through a repeat.
    struct Unit {
        double work = 0;
        std::uint64_t left = 0;
        std::optional<std::size_t> repeat;
    };

    std::optional<PlannedSkip> plan_rounds(const Window& window, double cycles);
    std::optional<PlannedSkip> plan_within_jobs(const Window& window, double cycles);
    std::vector<Unit> units_of(std::uint32_t core) const;
    double room_of(std::uint32_t core, const Window& window) const;
    Unit unit_for(std::uint32_t core, double work) const;
    void move_within_job(std::uint32_t core, const Unit& unit, double work, PlannedSkip& planned);

    const EventEngine& engine_;
    std::uint64_t largest_unit_ = 0;  ///< of the skip that is being planned
    std::vector<double> owed_;        ///< by core, the work that earlier skips rounded away
};

}  // namespace spansim
