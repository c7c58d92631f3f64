#include "sim/engine/window.hpp"

namespace spansim {
namespace {

/// Within an instance, work is taken to be spread evenly over the accesses.
double work_done_in_job(const EventEngine& engine, std::uint32_t core) {
    const Job& job = engine.jobs().jobs()[core];
    const EventCores::Status status = engine.cores().status(core);
    const double until_due = static_cast<double>(std::max<std::int64_t>(status.due_in, 0));
    if (!status.access) return as_real(job.ideal) - until_due;
    const Cycles begun = engine.jobs().graph().durations().of(job.task, job.range, job.first,
                                                              status.cursor.next_instance() - job.first);
    const double fraction_left =
        1 - as_real(status.position()) / as_real(status.cursor.instance().trace().accesses);
    return as_real(begun) - instance_work(engine, core) * fraction_left - until_due;
}

}  // namespace

double instance_work(const EventEngine& engine, std::uint32_t core) {
    const JobCursor& cursor = engine.cores().status(core).cursor;
    return as_real(engine.jobs().graph().durations().of(engine.jobs().jobs()[core].task, cursor.range(),
                                                        cursor.instance().instance().number, 1));
}

Reading::Reading(EventEngine& engine)
    : time(engine.jobs().now()),
      cores(engine.machine().cores),
      offchip{{}, {}, engine.counts().offchip_by_core, engine.counts().offchip_by_array} {
    for (std::uint32_t core = 0; core < cores.size(); ++core) {
        const auto [jobs, ideal, taken] = engine.jobs().totals(core);
        cores[core] = {as_real(ideal), as_real(taken), as_real(taken + jobs * engine.machine().scheduler.latency)};
        const Job& job = engine.jobs().jobs()[core];
        if (job.task == no_id) continue;
        cores[core].occupied += as_real(time - job.dispatched);
        if (job.start < time) cores[core] += {work_done_in_job(engine, core), as_real(time - job.start), 0};
    }
}

/// A core's own pace counts as far as the two halves of the window agree on which cores are the slow ones.
/// Otherwise it has its task's, which keeps cores that run in step so.
Window::Window(const EventEngine& engine, const Reading& start, const Reading& middle, const Reading& end)
    : cycles(as_real(end.time - start.time)), busy_cores(engine.jobs().busy_cores()), core_paces(end.cores.size()) {
    offchip.add(end.offchip, start.offchip, 1);
    const Dispatcher::Streak queue = engine.jobs().dispatcher().upcoming();
    std::map<TaskId, std::vector<std::uint32_t>> task_cores;
    for (std::uint32_t core = 0; core < end.cores.size(); ++core) {
        const TaskId task = engine.jobs().jobs()[core].task;
        if (task != no_id) task_cores[task].push_back(core);
        // A free core beside a queue is waiting for the rate, between two jobs of the queue's task.
        if (task != no_id || queue.dispatches != 0)
            tasks[task != no_id ? task : queue.first.task] += end.cores[core] - start.cores[core];
    }
    for (const auto& [task, progress] : tasks) {
        work += progress.work;
        taken += progress.taken;
    }
    if (!is_usable()) return;

    constexpr double least_lead = 0.01;
    for (const auto& [task, cores] : task_cores) {
        const double task_pace = pace(task);
        const auto lead = [&](std::uint32_t core, const Reading& from, const Reading& to) {
            const CoreProgress progress = to.cores[core] - from.cores[core];
            return progress.work - task_pace * progress.taken;
        };
        double agreement = 0, spread = 0;
        for (const std::uint32_t core : cores) {
            agreement += 4 * lead(core, start, middle) * lead(core, middle, end);
            spread += lead(core, start, end) * lead(core, start, end);
        }
        const double noise = least_lead * task_pace * cycles;
        // Off chip, the cores that lead wait for the misses and the others catch up, so no lead lasts.
        const bool leads_last = offchip.offchip_by_core.empty();
        const double trust =
            leads_last && agreement > noise * noise * as_real(cores.size()) ? agreement / spread : 0;
        for (const std::uint32_t core : cores) {
            const double own = lead(core, start, end) / std::max(1.0, (end.cores[core] - start.cores[core]).taken);
            core_paces[core] = std::clamp(task_pace + trust * own, task_pace / 16, 1.0);
        }
    }
}

bool Window::is_usable() const {
    return !tasks.empty() && std::ranges::all_of(tasks, [](const auto& entry) {
        return entry.second.work > 0 && entry.second.taken > 0;
    });
}

}  // namespace spansim
