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
    cores_ = static_cast<std::uint32_t>(cores);
    numbers_ = numbers;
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
        release_if_due(task);
    }
    admit_released();
}

bool Dispatcher::is_static(TaskId task) const {
    return graph_->policy(task) == Policy::static_blocks && topology_->graph().task(task).duplicable;
}

std::uint64_t Dispatcher::grain(TaskId task) const {
    const std::uint32_t own = topology_->graph().task(task).grain;
    return own != 0 ? own : settings_.grain;
}

std::uint64_t Dispatcher::dispatches_of(TaskId task) const {
    const std::uint64_t instances = topology_->instances(task);
    if (instances == 1) return 1;
    return is_static(task) ? std::min<std::uint64_t>(instances, cores_)
                           : whole_grains(instances - 1, grain(task)) + 1;
}

std::uint64_t Dispatcher::total_dispatches() const {
    std::uint64_t total = 0;
    for (TaskId task = 0; task < topology_->size(); ++task)
        if (graph_->durations().longest(task) != 0) total = checked_add(total, dispatches_of(task));
    return total;
}

std::uint64_t Dispatcher::queued_cores() const {
    const std::uint32_t pinned = pinned_.startable_count();
    return pinned + std::min<std::uint64_t>(free_.count() - pinned, ready_dispatches_);
}

void Dispatcher::advance(Cycles now) {
    if (now == now_) return;
    checked_multiply(now, cores_);  // No part of the cycle account can be larger than this.
    if (barriers_.empty()) {
        const std::uint64_t queued = queued_cores();
        const std::uint64_t too_few = cores_ - std::min<std::uint64_t>(cores_, active_instances_);
        ledger_.pass(now_, now, queued, too_few, free_.count() - queued - too_few);
    } else {
        ledger_.pass(now_, now, free_.count(), 0, 0);
    }
    now_ = now;
    allowance_ = now >= allowance_renews_ ? settings_.rate.dispatches : 0;
    for (; next_release() == now; barriers_.pop_front()) release_successors(barriers_.front().task);
    admit_released();
}

void Dispatcher::complete(TaskId task, CoreRange cores) {
    free_.release(cores);
    pinned_.freed(cores);
    tasks_[task].unfinished -= cores.count;
    if (tasks_[task].unfinished != 0) return;
    --active_tasks_;
    active_instances_ -= topology_->instances(task);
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
        if (graph_->durations().longest(task) == 0) {
            release_successors(task);
            continue;
        }
        ++active_tasks_;
        active_instances_ = checked_add(active_instances_, topology_->instances(task));
        tasks_[task] = {0, dispatches_of(task)};
        if (is_static(task)) {
            unpinned_.push_back(task);
        } else {
            ready_dispatches_ += tasks_[task].unfinished;
            ready_.insert(graph_->rank(task));
        }
    }
}

void Dispatcher::pin_shares() {
    if (const TaskId task = unpinned_.front(); numbers_ == CoreNumbers::do_not_matter && active_tasks_ == 1 &&
                                               barriers_.empty() && settings_.rate.dispatches == 0 &&
                                               topology_->graph().ranges(task).size() == 1) {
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
        for (std::uint64_t share = 1; share <= shares; ++share) {
            const auto core = static_cast<std::uint32_t>(divide_up(share * cores_, shares) - 1);
            pinned_.pin(core, graph_->rank(task), free_.contains(core));
        }
    }
    unpinned_.clear();
}

std::optional<Dispatch> Dispatcher::next(std::uint64_t most) {
    if (!unpinned_.empty()) pin_shares();
    const bool limited = settings_.rate.dispatches != 0;
    const std::uint32_t core = ready_.empty() ? pinned_.startable().first() : free_.lowest();
    if (core == no_id || (limited && allowance_ == 0)) return std::nullopt;

    Dispatch dispatch = pinned_.best(core) < ready_.first()
                            ? dispatch_pinned(core)
                            : dispatch_shared(limited ? std::min(most, allowance_) : most);
    dispatch.start = checked_add(now_, settings_.latency);
    pinned_.occupied(core);
    ledger_.dispatched(dispatch.task, now_, settings_.latency * dispatch.cores.count);
    if (limited) {
        allowance_ -= dispatch.cores.count;
        allowance_renews_ = checked_add(now_, settings_.rate.period);
    }
    return dispatch;
}

Dispatch Dispatcher::dispatch_pinned(std::uint32_t core) {
    const TaskId task = graph_->ranked(pinned_.best(core));
    pinned_.pop_best(core);
    const std::uint64_t first = share_start(core, topology_->instances(task), cores_);
    const std::uint64_t end = share_start(core + 1, topology_->instances(task), cores_);
    return {task, free_.take(core, 1), first, end - first, topology_->range_of(task, first)};
}

Dispatch Dispatcher::dispatch_shared(std::uint64_t most) {
    Streak streak = streak_of(graph_->ranked(ready_.first()));
    const std::uint32_t core = free_.lowest();
    if (!pinned_.startable().empty())
        most = std::min<std::uint64_t>(most, pinned_.startable().at_or_after(core + 1) - core);
    streak.first.cores = free_.take(core, std::min(most, streak.dispatches));
    consume(streak.first, streak.first.cores.count);
    return streak.first;
}

Dispatcher::Streak Dispatcher::streak_of(TaskId task) const {
    const std::uint64_t first = tasks_[task].next_instance;
    const std::uint64_t left = topology_->instances(task) - first;
    const std::size_t range = topology_->range_of(task, first);
    if (left == 1) return {{task, {}, first, 1, range}, 1};
    if (is_static(task)) {  // alone on the machine: the larger shares, then the smaller
        const std::uint64_t cores = free_.count();
        return {{task, {}, first, divide_up(left, cores), range}, left % cores != 0 ? left % cores : cores};
    }
    const std::uint64_t each = std::min(grain(task), left);
    return {{task, {}, first, each, range},
            std::max<std::uint64_t>(1, whole_grains(topology_->range_end(range) - first, each))};
}

void Dispatcher::consume(const Dispatch& dispatch, std::uint64_t dispatches) {
    ready_dispatches_ -= dispatches;
    tasks_[dispatch.task].next_instance += dispatches * dispatch.instances;
    if (tasks_[dispatch.task].next_instance == topology_->instances(dispatch.task)) ready_.erase(ready_.first());
}

void Dispatcher::skip(std::uint64_t dispatches) {
    const Dispatch first = upcoming().first;
    consume(first, dispatches);
    tasks_[first.task].unfinished -= dispatches;
    ledger_.dispatched(first.task, now_, settings_.latency * dispatches);
}

void Dispatcher::skip_cycles(std::uint64_t dispatches, Cycles cycles, Cycles queued) {
    now_ = checked_add(now_, cycles);
    checked_multiply(now_, cores_);
    allowance_renews_ = checked_add(allowance_renews_, cycles);
    ledger_.dispatched(upcoming().first.task, now_, queued);
    skip(dispatches);
}

}  // namespace spansim
