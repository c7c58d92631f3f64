// Locks, atomics and `ordered`. A strand records what it holds, and the simulator decides who waits. In a region
// that is replayed, each acquire instead follows the release that came before it here.

#include "workloads/openmp/runtime/team.hpp"

// A file defines these if something that it reads atomically, or under a lock, may steer a thread. If none does,
// no release can order anything, and the race check need not remember them.
extern "C" __attribute__((weak)) const char __spansim_observes_atomics, __spansim_observes_locks;

namespace spansim::openmp {

Lock& Team::lock_at(const void* address) {
    Lock& lock = locks_[address];
    if (lock.interval != interval_) {
        lock.interval = interval_;
        lock.number = lock_numbers_++;
        lock.signal = {};
    }
    return lock;
}

/// Adds an event to the open strand.
void Team::guard(Event event, const Lock& lock) {
    std::vector<Word>& words = thread_->guarded;
    if (const Word work = take_work(); work != Word{}) words.push_back(work);
    if (event == Event::acquire || event == Event::take_turn)
        words.emplace_back(Event::place, number_of(*lock.site));
    if (words.size() == words.capacity()) trace_.check_size(words.size());
    words.emplace_back(event, lock.number);
}

/// A task does not hold the locks of the one that created it.
[[gnu::noinline]] void Team::update_lock_set() {
    if (!races_.active()) return;
    races_.flush();
    races_.locks = 0;
    if (thread_->held.empty()) return;
    std::size_t task = thread_->frames.size() - 1;
    while (task != 0 && thread_->frames[task].kind != Frame::Kind::task) --task;
    for (const Lock* lock : thread_->held)
        if (lock->task > task && !lock->hands_over) races_.locks |= lock_bit(lock->number);
}

void Team::observe_held_locks() {
    for (const Lock* lock : team.thread_->held)
        if (lock->interval == team.interval_) team.races_.order.acquire(lock->signal.release);
}

void Team::await(const Signal& signal) {
    if (signal.post != 0 && signal.sender != thread_) emit({Event::await, signal.post});
}

std::uint32_t Team::post(const Site* site) {
    if (site != nullptr) emit({Event::place, number_of(*site)});
    emit({Event::post, ++posts_});
    return posts_;
}

void Team::send(Signal& signal, const Site& site, bool releases, bool hands_over) {
    if (replays_ || (is_forked_ && hands_over)) {
        cut();
        signal.post = post(&site);
        signal.sender = thread_;
    }
    if (!releases || !races_.active()) return;
    races_.flush();
    signal.release = races_.order.release(signal.release);
}

void Team::receive(const Signal& signal, bool acquires) {
    if (signal.post != 0 && signal.sender != thread_) {
        cut();
        await(signal);
    }
    if (!acquires || !races_.active() || signal.release == 0) return;
    races_.flush();
    races_.order.acquire(signal.release);
}

std::uint32_t Team::acquire(Site& site, const void* address, bool nests, bool waits) {
    Thread& thread = *thread_;
    if (replays_) yield();
    Lock* lock = &lock_at(address);
    if (lock->holder == &thread && nests) return ++lock->depth;
    if (lock->holder != nullptr) {
        lock->tested |= !waits;
        if (!waits) return 0;
        wait_until(site, [lock] { return lock->holder == nullptr; });
        lock = &lock_at(address);
    }
    lock->holder = &thread;
    lock->site = &site;
    lock->depth = 1;
    lock->task = static_cast<std::uint32_t>(thread.frames.size());
    thread.held.push_back(lock);
    if (__spansim_in_team == 0) return 1;

    receive(lock->signal, lock->hands_over);
    lock->timed = !replays_ && !lock->hands_over && __spansim_counting != 0;
    if (lock->timed) guard(Event::acquire, *lock);
    update_lock_set();
    return 1;
}

void Team::release(const void* address) {
    Lock& lock = lock_at(address);
    if (lock.holder == nullptr || --lock.depth != 0) return;
    std::erase(std::exchange(lock.holder, nullptr)->held, &lock);
    changes_ += std::exchange(lock.tested, false);
    if (__spansim_in_team == 0) return;
    if (std::exchange(lock.timed, false)) guard(Event::release, lock);
    update_lock_set();
    send(lock.signal, *lock.site, lock.hands_over || &__spansim_observes_locks != nullptr, lock.hands_over);
}

void Team::begin_atomic(Site& site, const void* address, std::uint64_t flags, bool excludes) {
    if (replays_) yield();
    Lock& lock = lock_at(address);
    lock.site = &site;
    if ((flags & Access::observes) != 0 || excludes) receive(lock.signal, (flags & Access::observes) != 0);
    if (excludes && !replays_ && __spansim_counting != 0) guard(Event::acquire, lock);
    if (!replays_ && (flags & Access::observes) != 0 && (flags & Access::writes) == 0)
        note(site, "the work may depend on the order in which threads reach this read; one order is timed");
    thread_->atomic = &lock;
}

void Team::end_atomic(std::uint64_t flags, bool excludes) {
    Lock& lock = *thread_->atomic;
    if (excludes && !replays_ && __spansim_counting != 0) guard(Event::release, lock);
    if ((flags & Access::writes) != 0 || excludes)
        send(lock.signal, *lock.site, (flags & Access::writes) != 0 && &__spansim_observes_atomics != nullptr);
}

/// A flush orders nothing for the race check. With that off, it is all that shows a hand-off through a plain
/// variable.
void Team::flush(Site& site) {
    if (!replays_) return;
    yield();
    Signal& signal = lock_at(this).signal;
    receive(signal, false);
    send(signal, site, false);
}

void Team::begin_ordered(Site& site) {
    if (!shares()) return;
    Share& share = thread_->shares.front();
    if (thread_->frames.back().kind != Frame::Kind::loop || (is_forked_ && !share.is_ordered))
        fail(Failure::refusal, site.place, "`ordered` must be inside a loop that has the `ordered` clause");
    if (is_forked_) wait_until(site, [&] { return share.shared->turn == share.iteration; });
    Lock& lock = lock_at(is_forked_ ? static_cast<const void*>(share.shared) : thread_->frames.back().step);
    lock.site = &site;
    thread_->ordered = &lock;
    receive(lock.signal, true);
    if (!is_forked_ && __spansim_counting != 0) guard(Event::take_turn, lock);
}

void Team::end_ordered() {
    if (!shares()) return;
    Lock& lock = *thread_->ordered;
    if (!thread_->guarded.empty()) guard(Event::pass_turn, lock);
    send(lock.signal, *lock.site, true);
}

void Team::end_ordered_iteration(Site& site) {
    if (!is_forked_ || !shares()) return;
    Share& share = thread_->shares.front();
    wait_until(site, [&] { return share.shared->turn == share.iteration; });
    share.shared->turn = ++share.iteration;
}

void Team::begin_doacross(std::vector<std::int64_t> extents) {
    if (!shares()) return;
    thread_->doacross_extents = std::move(extents);
    ++thread_->doacross_loops;
}

void Team::post_iteration(Site& site, const std::int64_t* iteration) {
    if (!is_forked_ || !shares()) return;
    std::vector<std::int64_t> key(iteration, iteration + thread_->doacross_extents.size());
    key.push_back(thread_->doacross_loops);
    send(posted_iterations_[key], site, true);
}

void Team::await_iteration(Site& site, const std::int64_t* iteration) {
    if (!is_forked_ || !shares()) return;
    std::vector<std::int64_t> key;
    for (const std::int64_t extent : thread_->doacross_extents) {
        if (*iteration < 0 || *iteration >= extent) return;
        key.push_back(*iteration++);
    }
    key.push_back(thread_->doacross_loops);
    wait_until(site, [&] { return posted_iterations_.contains(key); });
    receive(posted_iterations_[key], true);
}

}  // namespace spansim::openmp
