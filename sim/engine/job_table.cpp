#include "sim/engine/job_table.hpp"

#include <numeric>
#include <utility>

namespace spansim {

JobTable::JobTable(const PricedGraph& graph, const Machine& machine, const MemoryCounts& counts,
                   const ActivityObserver* observer)
    : graph_(graph),
      counts_(counts),
      observer_(observer),
      hold_(machine.scheduler.latency),
      jobs_(machine.cores),
      totals_(machine.cores),
      offchip_settled_(counts.offchip_by_core.size()),
      tasks_(graph.topology().size()),
      steps_(graph.topology().steps().size()) {
    dispatcher_.start(graph, machine.scheduler, machine.cores);
}

std::optional<std::uint32_t> JobTable::dispatch() {
    const std::optional<Dispatch> next = dispatcher_.next(1);
    if (!next) return std::nullopt;
    const Cycles ideal = graph_.durations().of(next->task, next->range, next->first_instance, next->instances);
    jobs_[next->cores.first] = {next->task, next->first_instance, next->instances, next->range, now(), next->start,
                                ideal};
    ++busy_cores_;
    if (!std::exchange(tasks_[next->task].begun, true)) ++phase_;
    return next->cores.first;
}

void JobTable::complete(std::uint32_t core) {
    Job& job = jobs_[core];
    const TaskId task = std::exchange(job.task, no_id);
    StepMemory& step = step_of(task);
    const Cycles taken = now() - job.start;
    step.stalls += taken - job.ideal;
    if (!offchip_settled_.empty()) {
        const OffchipCounts& counts = counts_.offchip_by_core[core];
        const OffchipCounts settled = std::exchange(offchip_settled_[core], counts);
        step.offchip.misses += counts.misses - settled.misses;
        step.offchip.bytes += counts.bytes - settled.bytes;
        step.offchip.waited += counts.waited - settled.waited;
    }
    totals_[core] = {totals_[core].jobs + 1, totals_[core].ideal + job.ideal, totals_[core].taken + taken};
    if (observer_ != nullptr) (*observer_)({task, core, 1, job.count, job.dispatched, now()});

    --busy_cores_;
    if ((tasks_[task].ended += job.count) == graph_.topology().instances(task)) ++phase_;
    dispatcher_.complete(task, {core, 1});
}

void JobTable::skip(Cycles cycles, std::span<const std::uint64_t> dispatches, Cycles queued) {
    const std::uint64_t skipped = std::reduce(dispatches.begin(), dispatches.end());
    if (skipped == 0) return advance(checked_add(now(), cycles));
    const Dispatch first = dispatcher_.upcoming().first;
    std::uint64_t cores = jobs_.size() - busy_cores_;
    for (std::uint32_t core = 0; core < jobs_.size(); ++core) {
        if (dispatches[core] == 0) continue;
        Job& job = jobs_[core];
        if (observer_ != nullptr)
            (*observer_)(
                {job.task, core, 1, dispatches[core] * first.instances, job.dispatched, job.dispatched + cycles});
        job.dispatched += cycles;
        job.start += cycles;
        ++cores;
    }
    const std::uint64_t instances = skipped * first.instances;
    const Cycles lost = checked_multiply(cycles, cores) - skipped * hold_ -
                        graph_.durations().of(first.task, first.range, first.first_instance, instances);
    queued = std::min(queued, lost);
    step_of(first.task).stalls += lost - queued;
    tasks_[first.task].ended += instances;
    dispatcher_.skip_cycles({cycles, skipped, 0, queued, 0});
}

bool JobTable::shift_job(std::uint32_t core, std::uint64_t instances) {
    Job& job = jobs_[core];
    if (job.first + job.count + instances > graph_.topology().range_end(job.range)) return false;
    job.first += instances;
    return true;
}

GraphTiming JobTable::finish() {
    GraphTiming timing = dispatcher_.finish();
    for (std::size_t place = 0; place < steps_.size(); ++place) {
        const auto& [stalls, offchip] = steps_[place];
        timing.steps[place].cycles.memory = stalls;
        // A core that overlaps instructions hides some of its waits, and those for banks are the shortest.
        timing.steps[place].cycles.offchip = std::min(stalls, offchip.waited);
        timing.steps[place].offchip = offchip.traffic();
    }
    return timing;
}

}  // namespace spansim
