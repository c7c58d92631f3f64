#include "sim/engine/recurrence.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t first_search_accesses = 1 << 18;
constexpr std::uint64_t rest_for_each_search = 3;
constexpr std::size_t most_marks = 64;
/// A skip is not worth its cost unless it saves this many accesses for each core.
constexpr std::uint64_t least_skip_for_each_core = 64;

}  // namespace

RecurrenceFinder::RecurrenceFinder(EventEngine& engine, std::span<const ArrayInfo> arrays)
    : engine_(engine),
      arrays_(arrays),
      skipped_jobs_(engine.machine().cores),
      search_length_(first_search_accesses) {
    const std::optional<MemoryState> memory = engine.memory().state();
    mark_cost_ = 16 * engine.machine().cores + (memory ? memory->words.size() : 0);
    // The rate's own state is not compared, and a lone core stops only for long runs of accesses.
    if (!memory || engine.machine().scheduler.rate.dispatches != 0 || engine.machine().cores == 1)
        rest_left_ = never;
}

void RecurrenceFinder::run(std::uint64_t accesses) {
    constexpr std::uint64_t most_at_once = 1 << 16;
    for (const std::uint64_t start = engine_.accesses();
         !engine_.done() && engine_.accesses() - start < accesses;) {
        const std::uint64_t phase = engine_.jobs().phase(), before = engine_.accesses();
        if (rest_left_ == never) {
            engine_.simulate(most_at_once);
        } else if (rest_left_ != 0) {
            engine_.simulate(std::min(rest_left_, most_at_once));
            rest_left_ -= std::min(rest_left_, engine_.accesses() - before);
        } else if (!search(std::min(search_length_, accesses))) {
            rest_left_ = rest_for_each_search * search_length_;
            search_length_ *= 2;
        }
        if (phase == engine_.jobs().phase() || rest_left_ == never) continue;
        // New tasks may well recur where the last ones did not.
        rest_left_ = std::min(rest_left_, rest_for_each_search * first_search_accesses);
        search_length_ = first_search_accesses;
    }
}

/// Gives whether it skipped more than it simulated.
bool RecurrenceFinder::search(std::uint64_t accesses) {
    const std::uint64_t end = engine_.accesses() + accesses, skipped_before = skipped_accesses_;
    while (!engine_.done() && engine_.accesses() < end) {
        const std::vector<Job>& jobs = engine_.jobs().jobs();
        const auto is_busy = [](const Job& job) { return job.task != no_id; };
        const auto watched = static_cast<std::uint32_t>(std::ranges::find_if(jobs, is_busy) - jobs.begin());
        const std::uint64_t most = std::min(end - engine_.accesses(), 4096 * engine_.machine().cores);
        if (engine_.simulate(most, watched) && jobs[watched].task != no_id) visit(watched);
    }
    return skipped_accesses_ - skipped_before > accesses;
}

void RecurrenceFinder::visit(std::uint32_t watched) {
    const EventCores::Status status = engine_.cores().status(watched);
    const TraceCursor& cursor = status.cursor.instance();
    if (!status.access || cursor.trace().gathers) return;
    if (std::exchange(marked_phase_, engine_.jobs().phase()) != engine_.jobs().phase() ||
        marks_.size() > most_marks)
        marks_.clear();

    Mark& mark = marks_[{cursor.instance().profile, cursor.item()}];
    const bool is_stale = mark.cores.empty() || has_left_loop(mark.cores[watched], watched) || skip_periods(mark);
    if (is_stale) {
        mark.cores.clear();
        mark.visits = 0;
        mark.next_renewal = 1;
    }
    if (++mark.visits >= mark.next_renewal && engine_.accesses() >= marking_allowed_from_) leave_mark(mark);
}

/// A segment's mark serves the innermost repeat around it, and is of no use once the core has left that repeat.
bool RecurrenceFinder::has_left_loop(const CoreMark& mark, std::uint32_t core) const {
    const TraceCursor& cursor = engine_.cores().status(core).cursor.instance();
    std::vector<std::size_t> repeats = cursor.enclosing_repeats();
    if (repeats.empty()) return false;
    repeats.pop_back();
    return mark.state.task == no_id || mark.instance != cursor.instance().number ||
           mark.variables.size() != cursor.variables().size() ||
           std::ranges::any_of(repeats, [&](std::size_t repeat) {
               const std::uint32_t variable = cursor.trace().items[repeat].variable;
               return mark.variables[variable] != cursor.variables()[variable];
           });
}

RecurrenceFinder::CoreState RecurrenceFinder::state_of(std::uint32_t core) const {
    const Job& job = engine_.jobs().jobs()[core];
    if (job.task == no_id) return {};
    const EventCores::Status status = engine_.cores().status(core);
    return {job.task,      job.range,    status.cursor.range(), job.count, status.cursor.instance().item(),
            status.access, status.state, status.due_in};
}

void RecurrenceFinder::leave_mark(Mark& mark) {
    const JobTable& jobs = engine_.jobs();
    mark.cores.resize(jobs.jobs().size());
    for (std::uint32_t core = 0; core < mark.cores.size(); ++core) {
        const TraceCursor& cursor = engine_.cores().status(core).cursor.instance();
        CoreMark& noted = mark.cores[core];
        noted.state = state_of(core);
        noted.jobs = jobs.totals(core).jobs + skipped_jobs_[core];
        noted.job_first = jobs.jobs()[core].first;
        noted.instance = cursor.instance().number;
        noted.variables.assign(cursor.variables().begin(), cursor.variables().end());
    }
    mark.time = jobs.now();
    mark.accesses = engine_.accesses() + skipped_accesses_;
    mark.queue_instance = jobs.dispatcher().upcoming().first.first_instance;
    mark.memory = engine_.memory().state();
    mark.counts = engine_.counts();
    mark.next_renewal = 2 * mark.visits;
    marking_allowed_from_ = engine_.accesses() + mark_cost_;
}

/// Gives whether the run has become periodic since the mark, and some periods were skipped.
bool RecurrenceFinder::skip_periods(const Mark& mark) {
    const JobTable& jobs = engine_.jobs();
    const auto cores = static_cast<std::uint32_t>(mark.cores.size());
    for (std::uint32_t core = 0; core < cores; ++core)
        if (state_of(core) != mark.cores[core].state) return false;

    const Dispatcher& dispatcher = jobs.dispatcher();
    const auto [head, dispatches] = dispatcher.upcoming();
    const std::uint64_t queue_shift = head.first_instance - mark.queue_instance;
    Skip skip(cores);
    skip.cycles = jobs.now() - mark.time;
    if (skip.cycles == 0 || (dispatches == 0 && queue_shift != 0)) return false;
    std::uint64_t periods = (dispatcher.next_release() - 1 - jobs.now()) / skip.cycles;
    if (queue_shift != 0) {
        if (!dispatcher.joins_streak({0, cores})) return false;
        periods = std::min(periods, (dispatches - 1) * head.instances / queue_shift);
    }
    AddressShift shift(*mark.memory, arrays_);
    for (std::uint32_t core = 0; core < cores && periods != 0; ++core)
        if (jobs.jobs()[core].task != no_id)
            periods = std::min(periods, plan_period(mark.cores[core], core, queue_shift, shift, skip));
    const std::uint64_t accesses = engine_.accesses() + skipped_accesses_ - mark.accesses;
    if (periods == 0 || accesses == 0 || periods < least_skip_for_each_core * cores / accesses ||
        engine_.memory().state() != mark.memory)
        return false;

    skip.cycles = checked_multiply(skip.cycles, periods);
    for (std::uint32_t core = 0; core < cores; ++core) {
        for (auto* moves : {&skip.dispatches, &skip.instances, &skip.accesses}) (*moves)[core] *= periods;
        skipped_jobs_[core] += skip.dispatches[core];
    }
    engine_.counts().add(MemoryCounts(engine_.counts()), mark.counts, periods);
    engine_.skip(skip);
    skipped_accesses_ += periods * accesses;
    return true;
}

/// Notes in `period` how a busy core has moved since its mark. Gives how many more times it can move just so.
std::uint64_t RecurrenceFinder::plan_period(const CoreMark& mark, std::uint32_t core, std::uint64_t queue_shift,
                                            AddressShift& shift, Skip& period) const {
    const JobTable& jobs = engine_.jobs();
    const Job& job = jobs.jobs()[core];
    const JobCursor& job_cursor = engine_.cores().status(core).cursor;
    const TraceCursor& cursor = job_cursor.instance();
    if (cursor.trace().gathers) return 0;

    const TraceItem* moved_repeat = nullptr;
    for (const std::size_t place : cursor.enclosing_repeats()) {
        const TraceItem& repeat = cursor.trace().items[place];
        if (mark.variables[repeat.variable] == cursor.variables()[repeat.variable]) continue;
        if (std::exchange(moved_repeat, &repeat) != nullptr) return 0;
    }
    const std::uint64_t instances = cursor.instance().number - mark.instance;
    if ((instances != 0) == (moved_repeat != nullptr)) return 0;
    if (moved_repeat != nullptr) {
        const std::uint64_t passes =
            cursor.variables()[moved_repeat->variable] - mark.variables[moved_repeat->variable];
        period.accesses[core] = passes * moved_repeat->accesses;
        return shift.add_passes(cursor, *moved_repeat, passes);
    }
    if (job.first == mark.job_first) {
        period.instances[core] = instances;
        const std::uint64_t alike =
            jobs.graph().topology().range_end(job_cursor.range()) - job_cursor.next_instance();
        return std::min(std::min(alike, job_cursor.instances_left()) / instances,
                        shift.add_instances(cursor, instances));
    }
    const Dispatch head = jobs.dispatcher().upcoming().first;
    if (instances != queue_shift || job.first - mark.job_first != queue_shift || job.task != head.task ||
        job.range != head.range || job.count != head.instances)
        return 0;
    period.dispatches[core] = jobs.totals(core).jobs + skipped_jobs_[core] - mark.jobs;
    return shift.add_instances(cursor, instances);
}

}  // namespace spansim
