#include "sim/schedule/dispatcher.hpp"

#include "isa/support/text.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t most_pinned_shares = 100'000'000;

/// The first of the instances that the static policy gives a core.
std::uint64_t share_start(std::uint64_t core, std::uint64_t instances, std::uint64_t cores) {
    return core * (instances / cores) + core * (instances % cores) / cores;
}

/// Most grains are 1, and a division costs as much as the rest of a dispatch.
std::uint64_t whole_grains(std::uint64_t instances, std::uint64_t grain) {
    return grain == 1 ? instances : instances / grain;
}

}  // namespace

void Dispatcher::start(const PricedGraph& graph, const SchedulerSettings& settings, std::uint64_t cores,
                       CoreNumbers numbers) {
    graph_ = &graph;
    topology_ = &graph.topology();
    settings_ = settings;
    cores_ = topology_->graph().cores_used(cores);
    outside_cores_ = cores - cores_;
    numbers_ = numbers;
    counts_cores_ = numbers == CoreNumbers::do_not_matter && !graph.has_static_tasks();
    now_ = allowance_renews_ = 0;
    allowance_ = settings.rate.dispatches;
    pinned_shares_ = ready_dispatches_ = active_tasks_ = active_instances_ = 0;
    ready_.reset(topology_->size());
    free_.reset(cores_);
    pinned_.reset(cores_);
    ledger_.start(*topology_);
    unpinned_.clear();
    barriers_.clear();

    tasks_.resize(topology_->size());
    waiting_for_.resize(topology_->size());
    released_.resize(topology_->size());
    released_count_ = 0;
    for (TaskId task = 0; task < topology_->size(); ++task) {
        waiting_for_[task] = static_cast<std::uint32_t>(topology_->graph().predecessors(task).size());
        // The count then wraps as the predecessors end, and never comes back to 0.
        if (settings.free_locks && topology_->graph().task(task).hands_over != no_id) waiting_for_[task] = 0;
        release_if_due(task);
    }
    admit_released();
}

std::uint64_t Dispatcher::grain(TaskId task) const {
    const std::uint32_t own = topology_->graph().task(task).grain;
    return own != 0 ? own : settings_.grain;
}

std::uint64_t Dispatcher::guided_grain(TaskId task, std::uint64_t left) const {
    return std::min(left, std::max(grain(task), divide_up<std::uint64_t>(left, cores_)));
}

std::uint64_t Dispatcher::dispatches_of(TaskId task) const {
    const std::uint64_t instances = topology_->instances(task);
    const TaskRecord& record = topology_->graph().task(task);
    if (instances == 1 || record.core != no_id) return 1;
    if (record.split == Split::cyclic) return std::min<std::uint64_t>(divide_up(instances, grain(task)), cores_);
    if (record.split == Split::guided) {
        std::uint64_t dispatches = 0;
        for (std::uint64_t left = instances; left != 0; left -= guided_grain(task, left)) ++dispatches;
        return dispatches;
    }
    return graph_->is_static(task) ? std::min<std::uint64_t>(instances, cores_)
                                   : whole_grains(instances - 1, grain(task)) + 1;
}

std::uint64_t Dispatcher::queued_cores() const {
    const std::uint32_t pinned = pinned_.startable_count();
    return pinned + std::min<std::uint64_t>(free_.count() - pinned, ready_dispatches_);
}

/// Moves the clock on, and counts the core-cycles in which cores ran nothing.
void Dispatcher::pass(Cycles cycles, Cycles free, Cycles idle) {
    const Cycles until = checked_add(now_, cycles);
    checked_multiply(until, cores_ + outside_cores_);  // No part of the cycle account can be larger than this.
    if (barriers_.empty()) {
        const Cycles too_few = cycles * (cores_ - std::min<std::uint64_t>(cores_, active_instances_));
        ledger_.pass(now_, free - idle, too_few, idle - too_few);
        ledger_.pass_outside(cycles * outside_cores_);
    } else {
        ledger_.pass(now_, free + cycles * outside_cores_, 0, 0);
    }
    now_ = until;
}

void Dispatcher::advance(Cycles now) {
    if (now == now_) return;
    const Cycles cycles = now - now_;
    pass(cycles, cycles * free_.count(), cycles * (free_.count() - queued_cores()));
    allowance_ = now >= allowance_renews_ ? settings_.rate.dispatches : 0;
    for (; next_release() == now; barriers_.pop_front()) {
        release_successors(barriers_.front().task);
        admit_released();
    }
}

[[gnu::flatten]] void Dispatcher::complete(TaskId task, CoreRange cores) {
    if (counts_cores_) {
        free_.release_any(cores.count);
    } else {
        free_.release(cores);
        pinned_.freed(cores);
    }
    const bool is_single = graph_->is_single(task);
    if (!is_single && (tasks_[task].unfinished -= cores.count) != 0) return;
    --active_tasks_;
    if (graph_->has_static_tasks()) counts_cores_ = false;
    active_instances_ -= is_single ? 1 : topology_->instances(task);
    ledger_.ended(task, now_);
    if (settings_.barrier == 0) {
        release_successors(task);
        admit_released();
    } else if (!topology_->successors(task).empty()) {
        barriers_.push_back({checked_add(now_, settings_.barrier), task});
    }
}

/// This has no branch, because the host could not predict one.
void Dispatcher::release_if_due(TaskId task) {
    released_[released_count_] = task;
    released_count_ += static_cast<std::size_t>(waiting_for_[task] == 0);
}

void Dispatcher::release_successors(TaskId task) {
    for (const TaskId successor : topology_->successors(task)) {
        --waiting_for_[successor];
        release_if_due(successor);
    }
}

void Dispatcher::admit_released() {
    while (released_count_ != 0) {
        const TaskId task = released_[--released_count_];
        if (graph_->is_single(task)) {  // It needs no TaskState, which spares the host's caches.
            ++active_tasks_;
            active_instances_ = checked_add(active_instances_, 1);
            ++ready_dispatches_;
            ready_.insert(graph_->rank(task));
            continue;
        }
        if (graph_->durations().longest(task) == 0) {
            if (const std::uint32_t lock = topology_->graph().task(task).hands_over; lock != no_id)
                ledger_.handed_over(lock);
            release_successors(task);
            continue;
        }
        ++active_tasks_;
        active_instances_ = checked_add(active_instances_, topology_->instances(task));
        tasks_[task] = {0, dispatches_of(task)};
        if (graph_->is_static(task)) {
            unpinned_.push_back(task);
        } else {
            ready_dispatches_ += tasks_[task].unfinished;
            ready_.insert(graph_->rank(task));
        }
    }
}

[[gnu::noinline]] void Dispatcher::pin_shares() {
    if (const TaskId task = unpinned_.front(); numbers_ == CoreNumbers::do_not_matter && active_tasks_ == 1 &&
                                               barriers_.empty() && topology_->graph().ranges(task).size() == 1) {
        counts_cores_ = true;
        ready_dispatches_ += tasks_[task].unfinished;
        ready_.insert(graph_->rank(task));
        unpinned_.clear();
    }
    for (const TaskId task : unpinned_) pinned_shares_ += tasks_[task].unfinished;
    if (pinned_shares_ > most_pinned_shares)
        throw InputError("scheduler.policy = static: found a graph whose tasks have over " +
                         with_commas(most_pinned_shares) +
                         " shares to time one by one, expected fewer; use fewer cores or another policy");
    for (const TaskId task : unpinned_) {
        const std::uint64_t shares = tasks_[task].unfinished;
        const TaskRecord& record = topology_->graph().task(task);
        for (std::uint64_t share = 1; share <= shares; ++share) {
            const auto core = static_cast<std::uint32_t>(record.core != no_id ? record.core % cores_
                                                         : record.split != Split::by_policy
                                                             ? share - 1
                                                             : divide_up(share * cores_, shares) - 1);
            pinned_.pin(core, graph_->rank(task), free_.contains(core));
        }
    }
    unpinned_.clear();
}

[[gnu::flatten]] std::optional<Dispatch> Dispatcher::next(std::uint64_t most) {
    if (!unpinned_.empty()) pin_shares();
    const bool limited = settings_.rate.dispatches != 0;
    if (limited) most = std::min(most, allowance_);
    if (most == 0 || free_.count() == 0 || (ready_.empty() && pinned_.startable().empty())) return std::nullopt;

    Dispatch dispatch = counts_cores_ ? dispatch_shared(most) : dispatch_to_lowest_core(most);
    dispatch.start = checked_add(now_, settings_.latency);
    ledger_.dispatched(dispatch.task, now_, settings_.latency * dispatch.cores.count);
    if (limited) {
        allowance_ -= dispatch.cores.count;
        allowance_renews_ = checked_add(now_, settings_.rate.period);
    }
    return dispatch;
}

Dispatch Dispatcher::dispatch_to_lowest_core(std::uint64_t most) {
    const std::uint32_t core = ready_.empty() ? pinned_.startable().first() : free_.lowest();
    if (!pinned_.startable().empty())
        most = std::min<std::uint64_t>(most, pinned_.startable().at_or_after(core + 1) - core);
    const Dispatch dispatch = pinned_.best(core) < ready_.first() ? dispatch_pinned(core) : dispatch_shared(most);
    pinned_.occupied(core);
    return dispatch;
}

Dispatch Dispatcher::dispatch_pinned(std::uint32_t core) {
    const TaskId task = graph_->ranked(pinned_.best(core));
    pinned_.pop_best(core);
    const TaskRecord& record = topology_->graph().task(task);
    const std::uint64_t all = topology_->instances(task);
    std::uint64_t first = 0, count = all, skipped = 0;
    if (record.split == Split::cyclic) {
        const std::uint64_t chunk = grain(task), period = chunk * cores_;
        first = core * chunk;
        count = (all - first) / period * chunk + std::min((all - first) % period, chunk);
        skipped = period - chunk;
    } else if (record.split == Split::remainder_first) {
        first = core * (all / cores_) + std::min<std::uint64_t>(core, all % cores_);
        count = all / cores_ + (core < all % cores_ ? 1 : 0);
        if (tasks_[task].unfinished == 1 && all > 1) {
            const Durations& durations = graph_->durations();
            const Cycles if_on_time =
                checked_multiply(durations.of(task, topology_->range_of(task, first), first, count), cores_);
            ledger_.started_late(
                task, if_on_time - std::min(if_on_time, durations.of(task, topology_->first_range(task), 0, all)));
        }
    } else if (record.core == no_id) {
        first = share_start(core, all, cores_);
        count = share_start(core + 1, all, cores_) - first;
    }
    return {task, free_.take(core, 1), first, count, topology_->range_of(task, first), 0, skipped};
}

Dispatch Dispatcher::dispatch_shared(std::uint64_t most) {
    Streak streak = streak_of(graph_->ranked(ready_.first()));
    most = std::min(most, streak.dispatches);
    streak.first.cores = counts_cores_ ? free_.take_any(most) : free_.take(free_.lowest(), most);
    consume(streak.first, streak.first.cores.count);
    return streak.first;
}

Dispatcher::Streak Dispatcher::streak_of(TaskId task) const {
    if (graph_->is_single(task)) return {{task, {}, 0, 1, topology_->first_range(task)}, 1};
    const std::uint64_t first = tasks_[task].next_instance;
    const std::uint64_t left = topology_->instances(task) - first;
    const std::size_t range = topology_->range_of(task, first);
    if (graph_->is_static(task)) {
        // The task has the machine to itself. Its larger shares go last, as the last core's share is one of them.
        const std::uint64_t instances = first + left, shares = dispatches_of(task);
        const std::uint64_t smaller = instances / shares, in_larger = instances % shares * (smaller + 1);
        if (topology_->graph().task(task).split == Split::remainder_first)
            return first < in_larger
                       ? Streak{{task, {}, first, smaller + 1, range}, (in_larger - first) / (smaller + 1)}
                       : Streak{{task, {}, first, smaller, range}, left / smaller};
        if (left > in_larger) return {{task, {}, first, smaller, range}, (left - in_larger) / smaller};
        return {{task, {}, first, smaller + 1, range}, left / (smaller + 1)};
    }
    const std::uint64_t each = std::min(grain(task), left);
    if (topology_->graph().task(task).split == Split::guided && guided_grain(task, left) > each)
        return {{task, {}, first, guided_grain(task, left), range}, 1};
    return {{task, {}, first, each, range},
            std::max<std::uint64_t>(1, whole_grains(topology_->range_end(range) - first, each))};
}

void Dispatcher::consume(const Dispatch& dispatch, std::uint64_t dispatches) {
    ready_dispatches_ -= dispatches;
    const TaskId task = dispatch.task;
    if (graph_->is_single(task) ||
        (tasks_[task].next_instance += dispatches * dispatch.instances) == topology_->instances(task))
        ready_.erase(ready_.first());
}

void Dispatcher::skip(std::uint64_t dispatches) {
    const Dispatch first = upcoming().first;
    consume(first, dispatches);
    tasks_[first.task].unfinished -= dispatches;
    ledger_.dispatched(first.task, now_, settings_.latency * dispatches);
}

void Dispatcher::skip_cycles(const Stretch& stretch) {
    pass(stretch.cycles, stretch.free, stretch.idle);
    if (stretch.dispatches == 0) return;
    allowance_ = 0;
    allowance_renews_ = checked_add(now_, settings_.rate.period);
    const TaskId task = upcoming().first.task;
    skip(stretch.dispatches);
    tasks_[task].unfinished += free_.take_any(stretch.newly_busy).count;
}

}  // namespace spansim
