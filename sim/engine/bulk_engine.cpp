#include "sim/engine/bulk_engine.hpp"

#include <utility>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t most_rate_limited_dispatches = 1'000'000'000;

constexpr auto ends_later = [](const auto& a, const auto& b) { return a.end > b.end; };

Cycles duration_of(const Dispatch& dispatch, const Durations& durations) {
    return durations.of(dispatch.task, dispatch.range, dispatch.first_instance, dispatch.instances);
}

void check_dispatch_count(std::uint64_t dispatches) {
    if (dispatches > most_rate_limited_dispatches)
        throw InputError("scheduler.rate: found a graph of " + with_commas(dispatches) +
                         " dispatches, expected at most " + with_commas(most_rate_limited_dispatches) +
                         " under a rate limit; raise scheduler.grain");
}

}  // namespace

void BulkEngine::push(const Running& running) {
    running_.push_back(running);
    std::push_heap(running_.begin(), running_.end(), ends_later);
}

/// std::pop_heap branches on which child is earlier, and the host mispredicts that half the time.
BulkEngine::Running BulkEngine::pop() {
    const Running earliest = running_.front();
    const std::size_t last = running_.size() - 1;
    std::size_t hole = 0;
    for (std::size_t child = 1; child < last; child = 2 * hole + 1) {
        child += static_cast<std::size_t>(ends_later(running_[child], running_[child + 1]));
        if (!ends_later(running_[last], running_[child])) break;
        running_[hole] = running_[child];
        hole = child;
    }
    running_[hole] = running_[last];
    running_.pop_back();
    return earliest;
}

const GraphTiming& BulkEngine::run(const PricedGraph& graph, const Durations& durations,
                                   const SchedulerSettings& settings, std::uint64_t cores,
                                   const ActivityObserver* observer) {
    using Numbers = Dispatcher::CoreNumbers;
    dispatcher_.start(graph, settings, cores, observer != nullptr ? Numbers::matter : Numbers::do_not_matter);
    const bool limited = settings.rate.dispatches != 0;
    if (limited) check_dispatch_count(dispatcher_.total_dispatches());
    running_.clear();
    last_seen_ = {};
    std::uint64_t dispatches_until_skip = 1;
    std::size_t events_until_skip = 0;  // so that looking for rounds costs no more than the events themselves
    while (!dispatcher_.done()) {
        while (const auto dispatch = dispatcher_.next()) {
            const Cycles end = checked_add(dispatch->start, duration_of(*dispatch, durations));
            push({end, dispatch->task, dispatch->cores});
            dispatches_until_skip -= std::min<std::uint64_t>(dispatches_until_skip, dispatch->cores.count);
            if (observer != nullptr)
                (*observer)({dispatch->task, dispatch->cores.first, dispatch->cores.count, dispatch->instances,
                             dispatcher_.now(), end});
        }
        if (limited && observer == nullptr && dispatches_until_skip == 0) {
            dispatches_until_skip = skip_periods(durations, settings.latency, cores);
        } else if (!limited && events_until_skip-- == 0) {
            skip_rounds(durations, settings.latency, observer);
            events_until_skip = running_.size() - std::min<std::size_t>(running_.size(), 1);
        }

        dispatcher_.advance(std::min(dispatcher_.next_wakeup(), running_.empty() ? never : running_.front().end));
        while (!running_.empty() && running_.front().end == dispatcher_.now()) {
            const Running ended = pop();
            dispatcher_.complete(ended.task, ended.cores);
        }
    }
    return dispatcher_.finish();
}

/// Cores that are busy with a streak's task, and come free within one of its dispatches, take the streak in turn
/// until it runs out or some other core comes free.
void BulkEngine::skip_rounds(const Durations& durations, Cycles hold, const ActivityObserver* observer) {
    const auto [first, dispatches] = dispatcher_.streak();
    if (dispatches < 2) return;
    const Cycles round = checked_add(hold, duration_of(first, durations));

    rotation_.clear();
    std::uint64_t cores = 0;
    while (!running_.empty() && cores <= dispatches) {
        const Running& earliest = running_.front();
        if (earliest.task != first.task || earliest.end - dispatcher_.now() > round ||
            earliest.end == dispatcher_.now() || !dispatcher_.joins_streak(earliest.cores))
            break;
        cores += earliest.cores.count;
        rotation_.push_back(pop());
    }
    if (cores == 0) return;

    std::uint64_t rounds = dispatches / cores;
    if (!running_.empty()) rounds = std::min(rounds, divide_up(running_.front().end - rotation_.back().end, round));
    const Cycles release = std::max(dispatcher_.next_release(), rotation_.back().end);
    rounds = std::min(rounds, divide_up(release - rotation_.back().end, round));
    if (rounds != 0) dispatcher_.skip(rounds * cores);
    for (const Running& group : rotation_) {
        const Cycles end = checked_add(group.end, checked_multiply(rounds, round));
        if (observer != nullptr && rounds != 0)
            (*observer)(
                {group.task, group.cores.first, group.cores.count, rounds * first.instances, group.end, end});
        push({end, group.task, group.cores});
    }
}

/// Under a rate limit a streak settles into a pattern, which repeats each time that all its busy cores have had a
/// dispatch. Skips the repeats of one seen twice running. Returns the dispatches to wait before looking again.
std::uint64_t BulkEngine::skip_periods(const Durations& durations, Cycles hold, std::uint64_t cores) {
    const auto [first, dispatches] = dispatcher_.upcoming();
    if (dispatches < 4 * cores || !dispatcher_.joins_streak({0, static_cast<std::uint32_t>(cores)}))
        return running_.size();

    const Cycles now = dispatcher_.now();
    Pattern pattern{first.task, first.range, dispatcher_.next_release(), {}};
    std::uint64_t own_cores = 0, other_cores = 0;
    for (const Running& group : running_) {
        const bool own = group.task == first.task;
        (own ? own_cores : other_cores) += group.cores.count;
        if (own)
            pattern.ends_in[group.end - now] += group.cores.count;
        else
            pattern.other_end = std::min(pattern.other_end, group.end);
    }
    // If a dispatch ends now, this cycle may have more to come.
    if (own_cores == 0 || running_.front().end == now) return running_.size();

    const Sighting last = std::exchange(last_seen_, {std::move(pattern), now, dispatches});
    if (last.pattern == last_seen_.pattern && last.time < now && now < last.pattern.other_end) {
        const Cycles period = now - last.time;
        const std::uint64_t each = last.dispatches_left - dispatches;
        const std::uint64_t periods =
            std::min((dispatches - cores) / each, (last.pattern.other_end - 1 - now) / period);
        const Cycles cycles = periods * period;
        const Cycles queued = period * (cores - other_cores) - each * (hold + duration_of(first, durations));
        dispatcher_.skip_cycles(periods * each, cycles, periods * queued);
        for (Running& group : running_)
            if (group.task == first.task) group.end = checked_add(group.end, cycles);
        std::make_heap(running_.begin(), running_.end(), ends_later);
        last_seen_ = {};
    }
    return divide_up<std::uint64_t>(running_.size(), own_cores) * own_cores;
}

}  // namespace spansim
