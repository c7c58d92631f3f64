#pragma once

// What the sampler measures. Work is counted in cycles of ideal memory, and a pace is work for each cycle. These
// are real numbers, but only operations that IEEE 754 fixes touch them, so every host gets the same.

#include <cmath>
#include <map>

#include "sim/engine/event_engine.hpp"

namespace spansim {

inline double as_real(std::uint64_t count) { return static_cast<double>(count); }
/// The nearest whole number, and no less than 0.
inline std::uint64_t nearest_count(double amount) {
    if (amount >= as_real(never)) throw_overflow();
    return amount <= 0 ? 0 : static_cast<std::uint64_t>(std::round(amount));
}

inline double total_of(std::span<const OffchipCounts> counts, std::uint64_t OffchipCounts::*field) {
    double total = 0;
    for (const OffchipCounts& item : counts) total += as_real(item.*field);
    return total;
}

/// What a core has done in simulated cycles.
struct CoreProgress {
    double work = 0;
    double taken = 0;     ///< the cycles from the start of its jobs
    double occupied = 0;  ///< those, and the holds before them

    CoreProgress operator-(const CoreProgress& earlier) const {
        return {work - earlier.work, taken - earlier.taken, occupied - earlier.occupied};
    }
    void operator+=(const CoreProgress& more) {
        *this = {work + more.work, taken + more.taken, occupied + more.occupied};
    }
};

/// A run at one moment.
struct Reading {
    explicit Reading(EventEngine& engine);

    Cycles time;
    std::vector<CoreProgress> cores;
    MemoryCounts offchip;  ///< only the off-chip counts
};

/// A stretch of exact simulation in which no task began or ended.
struct Window {
    Window(const EventEngine& engine, const Reading& start, const Reading& middle, const Reading& end);

    /// Whether every running task got on, so that there are paces to go by.
    bool is_usable() const;
    double pace(TaskId task) const { return std::min(1.0, tasks.at(task).work / tasks.at(task).taken); }

    /// A core's cycles for each unit of work, and the misses for each.
    double cost() const { return taken / work; }
    double traffic() const { return total_of(offchip.offchip_by_core, &OffchipCounts::misses) / work; }

    double cycles = 0;
    double work = 0, taken = 0;    ///< of all cores
    std::uint32_t busy_cores = 0;  ///< at its end
    std::map<TaskId, CoreProgress> tasks;
    std::vector<double> core_paces;
    MemoryCounts offchip;
};

/// The work of all of a task's instances.
inline double task_work(const PricedGraph& graph, TaskId task) {
    const std::uint64_t instances = graph.topology().instances(task);
    return instances == 0 ? 0
                          : as_real(graph.durations().of(task, graph.topology().first_range(task), 0, instances));
}

/// The work of the instance that a busy core is running.
double instance_work(const EventEngine& engine, std::uint32_t core);

}  // namespace spansim
