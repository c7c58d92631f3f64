#include "sim/engine/skip_planner.hpp"

namespace spansim {
namespace {

/// The largest n up to `most` for which `fits` holds, given that it holds for 0 and, once false, stays so.
template <class Fits>
std::uint64_t largest_that_fits(std::uint64_t most, const Fits& fits) {
    std::uint64_t found = 0;
    for (std::uint64_t step = std::bit_floor(most); step != 0; step /= 2)
        if (found + step <= most && fits(found + step)) found += step;
    return found;
}

}  // namespace

std::optional<PlannedSkip> SkipPlanner::plan(const Window& window, double cycles, std::uint64_t largest_unit) {
    largest_unit_ = largest_unit;
    cycles = std::min(cycles, as_real(engine_.jobs().dispatcher().next_release() - engine_.jobs().now() - 1));
    if (auto rounds = plan_rounds(window, cycles)) return rounds;
    return plan_within_jobs(window, cycles);
}

/// The cores that take jobs from the head of the queue each skip the same number. Other cores move within their
/// own.
std::optional<PlannedSkip> SkipPlanner::plan_rounds(const Window& window, double cycles) {
    const JobTable& jobs = engine_.jobs();
    const Machine& machine = engine_.machine();
    const Dispatcher::Streak queue = jobs.dispatcher().upcoming();
    const Dispatch& head = queue.first;
    if (queue.dispatches == 0 || !jobs.dispatcher().joins_streak({0, jobs.dispatcher().cores()}))
        return std::nullopt;
    std::vector<std::uint32_t> rotating, others;
    for (std::uint32_t core = 0; core < machine.cores; ++core)
        if (const TaskId task = jobs.jobs()[core].task; task != no_id)
            (task == head.task ? rotating : others).push_back(core);
    const auto is_too_long = [&](std::uint32_t core) {
        return engine_.cores().status(core).cursor.instance().trace().accesses > largest_unit_;
    };
    if (std::ranges::all_of(rotating, is_too_long)) return std::nullopt;
    for (const std::uint32_t core : others) cycles = std::min(cycles, room_of(core, window));

    const Durations& durations = jobs.graph().durations();
    const std::uint64_t available = machine.cores - others.size(), round = rotating.size() * head.instances;
    const auto work_of = [&](std::uint64_t rounds) {
        return durations.of(head.task, head.range, head.first_instance, rounds * round);
    };
    const DispatchRate rate = machine.scheduler.rate;
    const double occupied =
        rate.dispatches == 0 ? as_real(available) : window.tasks.at(head.task).occupied / window.cycles;
    const auto occupied_cycles = [&](std::uint64_t rounds) {
        return as_real(rounds * rotating.size() * machine.scheduler.latency) +
               as_real(work_of(rounds)) / window.pace(head.task);
    };
    const auto cycles_of = [&](std::uint64_t rounds) {
        const double by_rate =
            rate.dispatches == 0 ? 0 : as_real(rounds * rotating.size() * rate.period) / as_real(rate.dispatches);
        return std::max(by_rate, occupied_cycles(rounds) / occupied);
    };
    // What is left must keep every core busy for longer than any skipped job could have.
    const std::uint64_t left = jobs.graph().topology().instances(head.task) - head.first_instance;
    const double kept_work = as_real(durations.longest(head.task)) * as_real(available * head.instances);
    const double work_left = as_real(durations.of(head.task, head.range, head.first_instance, left));
    const std::uint64_t rounds = largest_that_fits(left / round, [&](std::uint64_t count) {
        return cycles_of(count) <= cycles && work_left - as_real(work_of(count)) >= kept_work;
    });
    if (rounds == 0 || work_of(rounds) == 0) return std::nullopt;

    PlannedSkip planned{Skip(machine.cores), cycles_of(rounds), 0, cycles_of(rounds) / as_real(rounds), {}};
    planned.least_cycles =
        divide_up(work_of(rounds) + rounds * rotating.size() * machine.scheduler.latency, available);
    if (rate.dispatches != 0)
        planned.skip.queued = nearest_count(planned.cycles * as_real(available) - occupied_cycles(rounds));
    for (const std::uint32_t core : rotating) planned.skip.dispatches[core] = rounds;
    planned.works.push_back(
        {head.task, head.first_instance - std::min(head.first_instance, round), rounds * round, {}, round});
    for (const std::uint32_t core : others) {
        const double work = planned.cycles * window.core_paces[core];
        move_within_job(core, unit_for(core, work), work, planned);
    }
    return planned;
}

std::optional<PlannedSkip> SkipPlanner::plan_within_jobs(const Window& window, double cycles) {
    const JobTable& jobs = engine_.jobs();
    if (jobs.dispatcher().next_wakeup() != jobs.dispatcher().next_release()) return std::nullopt;
    std::vector<std::uint32_t> busy;
    for (std::uint32_t core = 0; core < engine_.machine().cores; ++core)
        if (jobs.jobs()[core].task != no_id) busy.push_back(core);
    for (const std::uint32_t core : busy) cycles = std::min(cycles, room_of(core, window));
    if (busy.empty() || cycles <= 0) return std::nullopt;

    PlannedSkip planned{Skip(engine_.machine().cores), cycles, 0, 0, {}};
    std::vector<Unit> units;
    for (const std::uint32_t core : busy) {
        const Unit& unit = units.emplace_back(unit_for(core, cycles * window.core_paces[core]));
        planned.cycles =
            std::min(planned.cycles, (as_real(unit.left) + 0.25) * unit.work / window.core_paces[core]);
        planned.longest_unit = std::max(planned.longest_unit, unit.work / window.pace(jobs.jobs()[core].task));
    }
    planned.cycles = std::floor(planned.cycles / planned.longest_unit) * planned.longest_unit;
    if (planned.cycles == 0) return std::nullopt;
    for (std::size_t i = 0; i < busy.size(); ++i)
        move_within_job(busy[i], units[i], planned.cycles * window.core_paces[busy[i]], planned);
    return planned;
}

/// The units in which a busy core has room to move, the largest first.
std::vector<SkipPlanner::Unit> SkipPlanner::units_of(std::uint32_t core) const {
    const Job& job = engine_.jobs().jobs()[core];
    const EventCores::Status status = engine_.cores().status(core);
    std::vector<Unit> units;
    if (!status.access || job.start > engine_.jobs().now()) return units;
    const TraceCursor& cursor = status.cursor.instance();
    if (const std::uint64_t left = status.cursor.instances_left();
        left > 1 && cursor.trace().accesses <= largest_unit_) {
        const std::uint64_t next = status.cursor.next_instance();
        const std::size_t range = engine_.jobs().graph().topology().range_of(job.task, next);
        const Cycles work = engine_.jobs().graph().durations().of(job.task, range, next, left - 1);
        if (work != 0) units.push_back({as_real(work) / as_real(left - 1), left - 1, std::nullopt});
    }
    const double access_work = instance_work(engine_, core) / as_real(cursor.trace().accesses);
    for (const std::size_t place : cursor.enclosing_repeats()) {
        const TraceItem& repeat = cursor.trace().items[place];
        const std::uint64_t left = repeat.passes - 1 - cursor.variables()[repeat.variable];
        if (left != 0 && repeat.accesses <= largest_unit_)
            units.push_back({access_work * as_real(repeat.accesses), left, place});
    }
    return units;
}

/// The most cycles for which a busy core can move within its job.
double SkipPlanner::room_of(std::uint32_t core, const Window& window) const {
    double work = 0;
    for (const Unit& unit : units_of(core)) work = std::max(work, unit.work * (as_real(unit.left) + 0.25));
    return work / window.core_paces[core];
}

/// The largest unit that fits in `work`, or else the smallest.
SkipPlanner::Unit SkipPlanner::unit_for(std::uint32_t core, double work) const {
    const std::vector<Unit> units = units_of(core);
    const auto found = std::ranges::find_if(units, [&](const Unit& unit) { return unit.work <= work; });
    return found != units.end() ? *found : units.back();
}

void SkipPlanner::move_within_job(std::uint32_t core, const Unit& unit, double work, PlannedSkip& planned) {
    const TaskId task = engine_.jobs().jobs()[core].task;
    const EventCores::Status status = engine_.cores().status(core);
    const TraceCursor& cursor = status.cursor.instance();
    double& owed = owed_[core] += work;
    planned.least_cycles = std::max(planned.least_cycles, nearest_count(work));
    if (unit.repeat) {
        const TraceItem& repeat = cursor.trace().items[*unit.repeat];
        const std::uint64_t passes = std::min(unit.left, nearest_count(owed / unit.work));
        owed -= as_real(passes) * unit.work;
        planned.skip.accesses[core] = passes * repeat.accesses;
        planned.works.push_back({task,
                                 cursor.instance().number,
                                 passes,
                                 {{*unit.repeat, cursor.variables()[repeat.variable], status.position()}}});
        return;
    }
    const PricedGraph& graph = engine_.jobs().graph();
    const std::uint64_t next = status.cursor.next_instance();
    const auto work_of = [&](std::uint64_t count) {
        return count == 0 ? 0
                          : as_real(graph.durations().of(task, graph.topology().range_of(task, next), next, count));
    };
    const std::uint64_t instances =
        largest_that_fits(unit.left, [&](std::uint64_t count) { return work_of(count) <= owed + unit.work / 2; });
    owed -= work_of(instances);
    planned.skip.instances[core] = instances;
    planned.works.push_back({task, next - 1, instances});
}

}  // namespace spansim
