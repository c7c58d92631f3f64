#include "sim/engine/event_engine.hpp"

#include <numeric>

namespace spansim {

EventEngine::EventEngine(const Machine& machine, const Core& rules, TraceCache& traces)
    : machine_(machine), rules_(rules), traces_(traces) {}

void EventEngine::start(const PricedGraph& graph, LineStore* store, const ActivityObserver* observer,
                        Progress* progress) {
    counts_ = no_counts(machine_, traces_.source().recording().arrays.size(), store != nullptr);
    memory_ = make_memory(machine_, store, counts_);  // This refuses a machine that is too large to go on with.
    if (!cores_) cores_.emplace(machine_, rules_, traces_);
    cores_->start(graph.topology(), *memory_);
    jobs_.emplace(graph, machine_, counts_, observer);
    progress_ = progress;
    skipped_ = 0;
    dispatch();
}

void EventEngine::dispatch() {
    while (const auto core = jobs_->dispatch()) {
        const Job& job = jobs_->jobs()[*core];
        cores_->begin(*core, job, job.start - jobs_->now());
    }
}

/// Brings the scheduler to the cores' cycle, retires what ends in it, and dispatches.
void EventEngine::catch_up() {
    const Cycles now = checked_add(cores_->now(), skipped_);
    while (jobs_->dispatcher().next_wakeup() < now) jobs_->advance(jobs_->dispatcher().next_wakeup());
    jobs_->advance(now);
    while (const auto core = cores_->take_finished()) {
        // Skips are rounded, but no job may beat ideal memory.
        const Job& job = jobs_->jobs()[*core];
        if (now < job.start + job.ideal)
            cores_->finish_later(*core, job.start + job.ideal - now);
        else
            jobs_->complete(*core);
    }
    dispatch();
}

bool EventEngine::simulate(std::uint64_t accesses, std::uint32_t watched) {
    const std::uint64_t before = cores_->grants();
    cores_->watch(watched);
    bool watched_event = false;
    while (!done() && cores_->grants() - before < accesses && !watched_event) {
        const Cycles wakeup = jobs_->dispatcher().next_wakeup();
        cores_->run(wakeup == never ? never : wakeup - skipped_, before + accesses);
        catch_up();
        watched_event = cores_->take_watched_event();
    }
    cores_->tidy();
    if (progress_ != nullptr) progress_->advance(cores_->grants() - before);
    return watched_event;
}

void EventEngine::pass_cycles(const Skip& skip) {
    jobs_->skip(skip.cycles, skip.dispatches, skip.queued);
    skipped_ += skip.cycles;
}

void EventEngine::move_cores(const Skip& skip) {
    const std::uint64_t queue_shift = std::reduce(skip.dispatches.begin(), skip.dispatches.end()) *
                                      jobs_->dispatcher().upcoming().first.instances;
    for (std::uint32_t core = 0; core < machine_.cores; ++core) {
        if (jobs_->jobs()[core].task == no_id) continue;
        const std::uint64_t shift =
            skip.dispatches[core] != 0 && jobs_->shift_job(core, queue_shift) ? queue_shift : 0;
        if (cores_->status(core).access) cores_->move(core, shift, skip.instances[core], skip.accesses[core]);
    }
    cores_->update_requests(skip.delays);
}

}  // namespace spansim
