#include "sim/memory/job_board.hpp"

#include <utility>

namespace spansim {

JobBoard::JobBoard(const PricedGraph& plan, const Machine& machine, const ActivityObserver* observer)
    : plan_(plan),
      observer_(observer),
      hold_(machine.scheduler.latency),
      jobs_(machine.cores),
      totals_(machine.cores),
      tasks_(plan.topology().size()),
      stalls_(plan.topology().steps().size()) {
    dispatcher_.start(plan, machine.scheduler, machine.cores);
}

std::optional<std::uint32_t> JobBoard::dispatch() {
    const std::optional<Dispatch> next = dispatcher_.next(1);
    if (!next) return std::nullopt;
    const Cycles ideal = plan_.durations().of(next->task, next->range, next->first_instance, next->instances);
    jobs_[next->cores.first] = {next->task, next->first_instance, next->instances, next->range, now(), next->start,
                                ideal};
    ++busy_cores_;
    if (!std::exchange(tasks_[next->task].begun, true)) last_change_ = now();
    return next->cores.first;
}

void JobBoard::complete(std::uint32_t core) {
    account(core, 1, now());
    const TaskId task = std::exchange(jobs_[core].task, no_id);
    --busy_cores_;
    if (tasks_[task].ended == plan_.topology().instances(task)) last_change_ = now();
    dispatcher_.complete(task, {core, 1});
}

void JobBoard::account(std::uint32_t core, std::uint64_t times, Cycles end) {
    const Job& job = jobs_[core];
    const Cycles taken = end - job.dispatched - times * hold_;
    stalls_[plan_.topology().step_place(job.task)] += taken - times * job.ideal;
    totals_[core].ideal += times * job.ideal;
    totals_[core].taken += taken;
    tasks_[job.task].ended += times * job.count;
    if (observer_ != nullptr) (*observer_)({job.task, core, 1, times * job.count, job.dispatched, end});
}

JobBoard::Rotation JobBoard::rotation() const {
    const Dispatcher::Streak streak = dispatcher_.streak();
    Rotation rotation;
    if (streak.dispatches == 0) return rotation;
    for (std::uint32_t core = 0; core < jobs_.size(); ++core) {
        const Job& job = jobs_[core];
        if (job.task == streak.first.task && job.range == streak.first.range &&
            job.count == streak.first.instances && dispatcher_.joins_streak({core, 1}))
            rotation.cores.push_back(core);
    }
    if (!rotation.cores.empty()) rotation.rounds = streak.dispatches / rotation.cores.size();
    return rotation;
}

void JobBoard::skip_rounds(const Rotation& rotation, std::uint64_t rounds, Cycles length) {
    dispatcher_.skip(rounds * rotation.cores.size());
    for (const std::uint32_t core : rotation.cores) {
        Job& job = jobs_[core];
        account(core, rounds, job.dispatched + length);
        job.first += rounds * rotation.cores.size() * job.count;
        job.dispatched += length;
        job.start += length;
    }
    advance(checked_add(now(), length));
}

GraphTiming JobBoard::finish() {
    GraphTiming run = dispatcher_.finish();
    for (std::size_t place = 0; place < run.steps.size(); ++place) run.steps[place].cycles.memory = stalls_[place];
    return run;
}

std::uint64_t run_exactly(JobBoard& board, Cores& cores, std::uint64_t grants) {
    const std::uint64_t before = cores.grants();
    while (true) {
        while (const auto core = board.dispatch()) cores.begin(*core, board.jobs()[*core]);
        if (board.done() || cores.grants() - before >= grants) break;
        cores.run(board.next_wakeup(), before + grants);
        board.advance(cores.now());
        while (const auto core = cores.take_finished()) board.complete(*core);
    }
    cores.tidy();
    return cores.grants() - before;
}

}  // namespace spansim
