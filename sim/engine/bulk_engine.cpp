#include "sim/engine/bulk_engine.hpp"

#include <utility>

#include "isa/support/text.hpp"
#include "sim/engine/heap.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t most_instant_dispatches = 1'000'000'000;

constexpr auto ends_later = [](const auto& a, const auto& b) { return a.end > b.end; };

/// Nothing is skipped for dispatches that take no cycles, so a rate limit costs an event for each.
void limit_instant_dispatches(const Dispatcher::Streak& streak, const Dispatch& instant) {
    if (streak.first.task == instant.task && streak.first.range == instant.range &&
        streak.dispatches > most_instant_dispatches)
        throw InputError("scheduler.rate: found " + with_commas(streak.dispatches) +
                         " dispatches that take no cycles, expected at most " +
                         with_commas(most_instant_dispatches) + " under a rate limit; raise scheduler.grain");
}

}  // namespace

void BulkEngine::push(const Running& running) { push_item(running_, running, ends_later); }

BulkEngine::Running BulkEngine::pop() { return pop_least(running_, ends_later); }

Cycles BulkEngine::length_of(const Dispatch& dispatch) const {
    return checked_add(hold_,
                       durations_->of(dispatch.task, dispatch.range, dispatch.first_instance, dispatch.instances));
}

const GraphTiming& BulkEngine::run(const PricedGraph& graph, const Durations& durations,
                                   const SchedulerSettings& settings, std::uint64_t cores,
                                   const ActivityObserver* observer) {
    if (graph.team() != nullptr) return team_engine_.run(graph, settings, cores, observer);
    using Numbers = Dispatcher::CoreNumbers;
    dispatcher_.start(graph, settings, cores, observer != nullptr ? Numbers::matter : Numbers::do_not_matter);
    durations_ = &durations;
    observer_ = observer;
    hold_ = settings.latency;
    rate_ = settings.rate;
    running_.clear();
    latest_.groups = 0;

    const bool limited = rate_.dispatches != 0;
    std::size_t events_until_skip = 0;  // Looking for rounds must cost no more than the events themselves.
    while (!dispatcher_.done()) {
        bool has_dispatched = false;
        while (const auto dispatch = dispatcher_.next()) {
            start(*dispatch);
            has_dispatched = true;
        }
        if (events_until_skip != 0) {
            --events_until_skip;
        } else if (has_dispatched || !limited) {
            limited ? skip_limited_rounds() : skip_rounds();
            events_until_skip = running_.size() - std::min<std::size_t>(running_.size(), 1);
        }
        if (limited && dispatcher_.counts_cores()) skip_periods(has_dispatched);
        dispatcher_.advance(std::min(dispatcher_.next_wakeup(), next_end()));
        complete_due();
    }
    return dispatcher_.finish();
}

[[gnu::flatten]] void BulkEngine::start(const Dispatch& dispatch) {
    const Cycles now = dispatcher_.now();
    const Running started{checked_add(now, length_of(dispatch)), dispatch.task, dispatch.cores};
    if (observer_ != nullptr)
        (*observer_)(
            {dispatch.task, dispatch.cores.first, dispatch.cores.count, dispatch.instances, now, started.end});
    if (rate_.dispatches != 0 && started.end == now) limit_instant_dispatches(dispatcher_.upcoming(), dispatch);
    if (rate_.dispatches == 0 || !dispatcher_.counts_cores()) return push(started);

    if (latest_.groups != 0 && latest_.task == started.task && latest_.cores.count == started.cores.count &&
        last_end(latest_) + rate_.period == started.end) {
        ++latest_.groups;
        return;
    }
    if (latest_.groups != 0) push(latest_);
    latest_ = started;
}

void BulkEngine::complete(Running& running, std::uint32_t groups) {
    dispatcher_.complete(running.task, {running.cores.first, groups * running.cores.count});
    running.groups -= groups;
    running.end += groups * rate_.period;
}

[[gnu::flatten]] void BulkEngine::complete_due() {
    while (!running_.empty() && next_heap_end() == dispatcher_.now()) {
        Running due = pop();
        complete(due, 1);
        if (due.groups != 0) push(due);
    }
    if (latest_.groups != 0 && latest_.end == dispatcher_.now()) complete(latest_, 1);
}

/// Cores that are busy with a streak's task, and come free within one of its dispatches, take the streak in turn
/// until it runs out or some other core comes free.
void BulkEngine::skip_rounds() {
    const auto [first, dispatches] = dispatcher_.streak();
    if (dispatches < 2) return;
    const Cycles round = length_of(first);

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

    const Cycles last = rotation_.back().end;
    const Cycles next_other = std::max(last, std::min(next_heap_end(), dispatcher_.next_release()));
    const std::uint64_t rounds = std::min(dispatches / cores, divide_up(next_other - last, round));
    if (rounds != 0) dispatcher_.skip(rounds * cores);
    repeat_rotation(first, rounds, round);
    for (const Running& group : rotation_) push(group);
}

/// Gives each core of the rotation a dispatch in each of `rounds` rounds.
void BulkEngine::repeat_rotation(const Dispatch& dispatch, std::uint64_t rounds, Cycles round) {
    if (rounds == 0) return;
    const Cycles gap = round - length_of(dispatch);
    for (Running& group : rotation_) {
        const Cycles start = group.end + gap;
        group.end = checked_add(group.end, checked_multiply(rounds, round));
        if (observer_ != nullptr)
            (*observer_)({group.task, group.cores.first, group.cores.count, rounds * dispatch.instances, start,
                          group.end, gap == 0 ? 1 : rounds, gap});
    }
}

/// Whether the rate would let each core of the rotation have a dispatch in the cycle in which it comes free.
bool BulkEngine::rate_allows_rotation() const {
    Cycles cycle = rotation_.front().end;
    std::uint64_t in_cycle = 0;
    for (const Running& group : rotation_) {
        if (group.end != cycle && group.end < cycle + rate_.period) return false;
        in_cycle = group.cores.count + (group.end == cycle ? in_cycle : 0);
        if (in_cycle > rate_.dispatches) return false;
        if (group.groups > 1) in_cycle = group.cores.count;
        cycle = last_end(group);
    }
    return true;
}

/// As `skip_rounds`, under a rate limit and just after a dispatch. A streak settles in one of two ways. If the
/// cores are the bottleneck, none is free and each has its next dispatch as soon as it ends one. If the rate is,
/// every period is full, and the lowest cores take turns while the others wait.
void BulkEngine::skip_limited_rounds() {
    const auto [first, dispatches] = dispatcher_.upcoming();
    const Cycles now = dispatcher_.now();
    if (dispatches < 2 || next_end() == now) return;
    const Cycles length = length_of(first);

    rotation_.clear();
    while (!running_.empty() && next_heap_end() - now <= length && running_.front().task == first.task)
        rotation_.push_back(pop());
    const bool has_latest = latest_.groups != 0;
    if (has_latest) rotation_.push_back(latest_);
    if (rotation_.empty()) return;
    std::uint64_t cores = 0;
    std::uint32_t highest_core = 0;
    for (const Running& group : rotation_) {
        cores += group.cores.count * group.groups;
        highest_core = std::max(highest_core, group.cores.end() - 1);
    }

    const FreeCores& free = dispatcher_.free_cores();
    const Cycles first_end = rotation_.front().end, last = last_end(rotation_.back());
    const std::uint64_t periods = divide_up(length, rate_.period);
    const bool limited_by_cores = free.count() == 0 && first_end >= now + rate_.period;
    const bool limited_by_rate = cores % rate_.dispatches == 0 && cores / rate_.dispatches == periods &&
                                 last - first_end == (periods - 1) * rate_.period &&
                                 (dispatcher_.counts_cores() || free.lowest() > highest_core);
    if ((limited_by_cores || limited_by_rate) && rotation_.back().task == first.task && last == now + length &&
        rate_allows_rotation() && dispatcher_.joins_streak({0, dispatcher_.cores()})) {
        const Cycles round = limited_by_cores ? length : periods * rate_.period;
        // A free core counts as waiting for the scheduler only while a dispatch is left for it.
        const std::uint64_t reserve = limited_by_cores ? 0 : free.count() + rate_.dispatches;
        const Cycles next_other = std::min(next_heap_end(), dispatcher_.next_release());
        const std::uint64_t rounds =
            std::min((dispatches - std::min(dispatches, reserve)) / cores, (next_other - 1 - now) / round);
        repeat_rotation(first, rounds, round);
        if (rounds != 0)
            dispatcher_.skip_cycles(
                {rounds * round, rounds * cores, 0, rounds * (round * (free.count() + cores) - length * cores), 0});
    }
    if (has_latest) {
        latest_ = rotation_.back();
        rotation_.pop_back();
    }
    for (const Running& group : rotation_) push(group);
}

/// Skips periods of the rate in which the same number of cores come free and the same number have a dispatch, as
/// while a task starts on one core after another, or ends so. The number of free cores then changes linearly.
void BulkEngine::skip_periods(bool has_dispatched) {
    const Cycles now = dispatcher_.now(), period = rate_.period;
    const std::uint64_t free = dispatcher_.free_cores().count(), ready = dispatcher_.ready_dispatches();
    if (next_end() == now) return;

    // Either dispatches go on as in this cycle, or there are none left.
    std::uint64_t periods = (never - now) / period, dispatched = 0;
    if (ready != 0) {
        const auto [first, dispatches] = dispatcher_.upcoming();
        if (!has_dispatched || dispatches < 2 || latest_.task != first.task ||
            last_end(latest_) - now != length_of(first))
            return;
        dispatched = latest_.cores.count;
        periods = std::min(periods, dispatches / dispatched);
    } else if (free == 0) {
        return;
    }

    std::uint64_t freed = 0;  // in each period
    Cycles freed_cycles = 0;  // for which those cores are free until the end of their period
    const auto add_freed = [&](const Running& running, bool is_refilled) {
        // The last group may end its task, which is an event.
        if (!is_refilled) periods = std::min<std::uint64_t>(periods, running.groups - 1);
        freed += running.cores.count;
        freed_cycles += running.cores.count * (period - (running.end - now));
    };
    const bool latest_ends = latest_.groups != 0 && latest_.end - now <= period;
    if (latest_ends) add_freed(latest_, dispatched != 0);
    rotation_.clear();
    while (periods != 0 && !running_.empty() && next_heap_end() - now <= period)
        add_freed(rotation_.emplace_back(pop()), false);

    const Cycles next_other = std::min(latest_ends ? next_heap_end() : next_end(), dispatcher_.next_release());
    periods = std::min(periods, (next_other - 1 - now) / period);
    if (dispatched != 0 && dispatched != rate_.dispatches && (free != 0 || freed != dispatched)) periods = 0;
    if (dispatched > freed) periods = std::min(periods, free / (dispatched - freed));
    // Once more cores are free than dispatches are left, each core that comes free is one more idle core.
    if (ready > free && freed != 0) periods = std::min(periods, (ready - free) / freed);

    if (periods != 0) {
        // These sums may wrap on the way, but each total is at most cores x cycles, which the dispatcher checks.
        const Cycles cycles = periods * period;
        const Cycles rising = period * static_cast<Cycles>(__uint128_t{periods} * (periods - 1) / 2);
        const Cycles newly_free = periods * freed_cycles + freed * rising;
        const bool is_refilled = latest_ends && dispatched != 0;
        const auto groups = static_cast<std::uint32_t>(periods);  // used only where the cores bound it
        for (Running& running : rotation_) complete(running, groups);
        if (is_refilled)
            latest_.end = checked_add(latest_.end, cycles);
        else if (latest_ends)
            complete(latest_, groups);
        else if (dispatched != 0)
            latest_.groups += groups;
        dispatcher_.skip_cycles({cycles, periods * dispatched, is_refilled ? 0 : periods * dispatched,
                                 free * cycles + newly_free - dispatched * rising,
                                 ready > free ? 0 : (free - ready) * cycles + newly_free});
    }
    for (const Running& running : rotation_) push(running);
}

}  // namespace spansim
