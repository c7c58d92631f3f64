#include "sim/engine/team_engine.hpp"

#include "sim/engine/heap.hpp"

namespace spansim {

const GraphTiming& TeamEngine::run(const PricedGraph& graph, const SchedulerSettings& settings, std::uint64_t cores,
                                   const ActivityObserver* observer) {
    graph_ = &graph;
    team_ = graph.team();
    observer_ = observer;
    has_locks_ = team_->locks() != 0 && !settings.free_locks && cores > 1;
    events_.clear();
    locks_.assign(has_locks_ ? team_->locks() : 0, {});
    turns_.clear();
    waits_ = {0, std::vector<StepTiming>(graph.topology().steps().size())};
    if (team_->tree() != nullptr) {
        tree_dispatcher_.start(graph, settings, cores);
        drive(tree_dispatcher_);
    } else {
        dispatcher_.start(graph, settings, cores);
        drive(dispatcher_);
    }
    for (std::size_t place = 0; place < timing_.steps.size(); ++place)
        timing_.steps[place].cycles.locks += waits_.steps[place].cycles.locks;
    for (std::uint32_t name = 0; name < waits_.lock_waits.size(); ++name)
        timing_.add_lock_wait(name, waits_.lock_waits[name]);
    return timing_;
}

template <class Scheduler>
void TeamEngine::drive(Scheduler& scheduler) {
    while (!scheduler.done()) {
        while (const auto dispatch = scheduler.next(1)) start(*dispatch, scheduler.now());
        // The scheduler hears nothing of the locks that are taken before it has something to do.
        for (Cycles wakeup = scheduler.next_wakeup(); true;) {
            const Cycles now = next_event();
            if (now == never && wakeup == never)
                throw ProgramFault(
                    "deadlock: on this many cores, threads take two locks in opposite orders and wait for each "
                    "other");
            if (now > wakeup) {
                scheduler.advance(wakeup);
                break;
            }
            const std::uint32_t id = pop();
            const Core& core = cores_[id];
            if (core.left != 0) {
                take_step(id, now);
                continue;
            }
            scheduler.advance(wakeup = now);
            scheduler.complete(core.dispatch.task, {id, 1});
            if (observer_ != nullptr)
                (*observer_)({core.dispatch.task, id, 1, core.dispatch.instances, core.dispatched, now});
        }
    }
    timing_ = scheduler.finish();
}

void TeamEngine::push(Cycles cycle, std::uint32_t core) {
    push_item(events_, Event{cycle} << 64 | core, std::greater{});
}

std::uint32_t TeamEngine::pop() { return static_cast<std::uint32_t>(pop_least(events_, std::greater{})); }

void TeamEngine::start(const Dispatch& dispatch, Cycles now) {
    const std::uint32_t id = dispatch.cores.first;
    if (id >= cores_.size()) cores_.resize(id + 1);
    Core& core = cores_[id];
    core.dispatch = dispatch;
    core.dispatched = now;
    if (!has_locks_) {
        core.left = 0;
        return push(checked_add(dispatch.start, length_of(dispatch)), id);
    }
    core.instance = dispatch.first_instance;
    core.left = dispatch.instances;
    core.range = dispatch.range;
    core.step = core.done = 0;
    run_on(id, dispatch.start);
}

Cycles TeamEngine::length_of(const Dispatch& dispatch) const {
    if (dispatch.instances == 1) return team_->range(dispatch.range).cycles;
    if (dispatch.skipped == 0)
        return graph_->durations().of(dispatch.task, dispatch.range, dispatch.first_instance, dispatch.instances);

    // Each step goes to the end of a range, or to the core's next chunk.
    const Topology& topology = graph_->topology();
    const std::uint64_t chunk = topology.graph().task(dispatch.task).grain, period = chunk + dispatch.skipped;
    const auto own_below = [&](std::uint64_t end) {
        return (end - dispatch.first_instance) / period * chunk +
               std::min((end - dispatch.first_instance) % period, chunk);
    };
    Cycles cycles = 0;
    for (std::uint64_t done = 0; done < dispatch.instances;) {
        const std::size_t range =
            topology.range_of(dispatch.task, dispatch.first_instance + done / chunk * period + done % chunk);
        const std::uint64_t through = own_below(topology.range_end(range));
        cycles += (through - done) * team_->range(range).cycles;
        done = through;
    }
    return cycles;
}

void TeamEngine::next_instance(Core& core) const {
    core.step = core.done = 0;
    if (--core.left == 0) return;
    const Topology& topology = graph_->topology();
    ++core.instance;
    if (core.dispatch.skipped != 0 && core.instance % topology.graph().task(core.dispatch.task).grain == 0)
        core.instance += core.dispatch.skipped;
    if (core.instance >= topology.range_end(core.range))
        core.range = topology.range_of(core.dispatch.task, core.instance);
}

void TeamEngine::run_on(std::uint32_t id, Cycles now) {
    Core& core = cores_[id];
    while (core.left != 0) {
        const PricedTeam::Range& range = team_->range(core.range);
        if (core.step < range.steps.size()) {
            now = checked_add(now, step_of(core).at - core.done);
            core.done = step_of(core).at;
            break;
        }
        now = checked_add(now, range.cycles - core.done);
        if (range.steps.empty() && core.dispatch.skipped == 0 && core.left > 1) {
            const std::uint64_t alike =
                std::min(core.left, graph_->topology().range_end(core.range) - core.instance) - 1;
            now = checked_add(now, alike * range.cycles);
            core.instance += alike;
            core.left -= alike;
        }
        next_instance(core);
    }
    push(now, id);
}

void TeamEngine::go_past_wait(Core& core, Cycles now) {
    waits_.steps[graph_->topology().step_place(core.dispatch.task)].cycles.locks += now - core.asked;
    waits_.add_lock_wait(step_of(core).name, now - core.asked);
    ++core.step;
}

void TeamEngine::take_step(std::uint32_t id, Cycles now) {
    Core& core = cores_[id];
    core.asked = now;
    const PricedTeam::Step& step = step_of(core);
    Lock& lock = locks_[step.lock];
    switch (step.kind) {
        case LockStep::Kind::acquire:
            if (!lock.is_held) return grant(lock, id, now);
            (lock.first_waiter == no_id ? lock.first_waiter : cores_[lock.last_waiter].next_waiter) = id;
            lock.last_waiter = id;
            core.next_waiter = no_id;
            return;
        case LockStep::Kind::release:
            lock.is_held = false;
            while (!lock.is_held && lock.first_waiter != no_id)
                grant(lock, std::exchange(lock.first_waiter, cores_[lock.first_waiter].next_waiter), now);
            break;
        case LockStep::Kind::take_turn:
            if (Turn& turn = turn_of(core.dispatch.task); core.instance > turn.instance) {
                turn.waiters[core.instance] = id;
                return;
            }
            break;
        case LockStep::Kind::pass_turn: {
            Turn& turn = turn_of(core.dispatch.task);
            if (core.instance == turn.instance)
                turn.instance = first_with_turn(core.dispatch.task, core.instance + 1);
            if (const auto waiter = turn.waiters.extract(turn.instance)) {
                go_past_wait(cores_[waiter.mapped()], now);
                run_on(waiter.mapped(), now);
            }
        }
    }
    ++core.step;
    run_on(id, now);
}

/// Where the core releases the lock before it does anything else, the cycle is known now and needs no event.
void TeamEngine::grant(Lock& lock, std::uint32_t id, Cycles now) {
    Core& core = cores_[id];
    const std::uint32_t number = step_of(core).lock;
    now = std::max(now, lock.free_from);
    go_past_wait(core, now);
    const PricedTeam::Step& next = step_of(core);
    lock.is_held = next.kind != LockStep::Kind::release || next.lock != number;
    if (!lock.is_held) {
        lock.free_from = now = checked_add(now, next.at - core.done);
        core.done = next.at;
        ++core.step;
    }
    run_on(id, now);
}

TeamEngine::Turn& TeamEngine::turn_of(TaskId task) {
    const auto [turn, added] = turns_.try_emplace(task);
    if (added) turn->second.instance = first_with_turn(task, 0);
    return turn->second;
}

std::uint64_t TeamEngine::first_with_turn(TaskId task, std::uint64_t from) const {
    const Topology& topology = graph_->topology();
    while (from < topology.instances(task)) {
        const std::size_t range = topology.range_of(task, from);
        if (std::ranges::count(team_->range(range).steps, LockStep::Kind::pass_turn, &PricedTeam::Step::kind) != 0)
            break;
        from = topology.range_end(range);
    }
    return from;
}

}  // namespace spansim
