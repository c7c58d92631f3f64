// The threads of a forked region. A thread runs until it must wait, or until it asks for work that another could
// take. Then the one that has done least goes on, so the order is fixed, and near that of real cores.

#include "workloads/openmp/runtime/team.hpp"

namespace spansim::openmp {

void Team::fork(Site& site, void (*body)(void*), void* variables, bool replays) {
    if (!enter(site, false)) {
        body(variables);
        return end_region();
    }
    if (size() > most_threads)
        fail(Failure::refusal, site.place,
             "the threads of this region do different things, so each must be run, and " + std::to_string(size()) +
                 " of them pass the limit of " + std::to_string(most_threads) +
                 "; use fewer cores, or `num_threads`");
    asks_size();
    is_forked_ = true;
    replays_ = replays;
    body_ = body;
    variables_ = variables;
    at_barrier_ = finished_ = 0;
    forked_words_.swap(thread_->words);
    races_.stands_for_all = races_.replicated = false;
    while (threads_.size() < size()) threads_.emplace_back(threads_.size(), work_as_thread);

    Thread& master = threads_.front();
    for (std::size_t number = size(); number-- > 0;) {
        thread_ = &threads_[number];
        thread_->frames.clear();
        push(Frame::Kind::region, *site.function);
        thread_->only_depth = master.only_depth;
        if (number != 0) make_ready(*thread_);
    }
    switch_to(master);
    run_body();
    end_region();
}

void Team::work_as_thread() {
    for (;;) team.run_body();
}

/// Returns on thread 0 when all have finished, and on another when the next region needs it.
void Team::run_body() {
    thread_->stack.lowest_used = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    body_(variables_);
    cut();
    thread_->waits_at = nullptr;
    if (++finished_ == size()) make_ready(threads_.front());
    run_next();
}

void Team::forked_barrier(const Site& site) {
    thread_->waits_at = &site;
    if (++at_barrier_ == size()) {
        at_barrier_ = 0;
        end_interval();
        for (std::size_t number = 0; number < size(); ++number) make_ready(threads_[number]);
    }
    run_next();
}

void Team::yield() {
    set_aside();
    ++thread_->clock;
    make_ready(*thread_);
    run_next();
}

void Team::wait_until(const Site& site, std::function<bool()> condition) {
    if (condition()) return;
    thread_->waits_at = &site;
    if (!is_forked_ || thread_->shares.size() > 1) report_deadlock();
    thread_->may_go_on = std::move(condition);
    do {
        waiting_.push_back(thread_);
        run_next();
    } while (!thread_->may_go_on());
}

void Team::run_next() {
    set_aside();
    std::erase_if(waiting_, [&](Thread* other) {
        if (!other->may_go_on()) return false;
        other->clock = std::max(other->clock, thread_->clock);
        make_ready(*other);
        return true;
    });
    if (ready_.empty()) report_deadlock();
    Thread& next = threads_[ready_.top().second];
    ready_.pop();
    switch_to(next);
}

void Team::switch_to(Thread& next) {
    Thread& last = *std::exchange(thread_, &next);
    __spansim_counting = counts_all_ || next.only_depth != 0;
    if (races_.active()) {
        races_.flush();
        races_.order.switch_to(next.order, {0, next.number});
        races_.stack = &next.stack;
        last.task_knows_thread = races_.task_knows_thread;
        races_.task_knows_thread = next.task_knows_thread;
        update_lock_set();
    }
    if (&next != &last) last.fiber.switch_to(next.fiber);
}

void Team::report_deadlock() {
    races_.flush();
    std::vector<std::pair<const Site*, std::vector<std::uint32_t>>> places;
    for (std::uint32_t number = 0; number < (is_forked_ ? size() : 1); ++number) {
        const Thread& thread = threads_[number];
        if (thread.waits_at == nullptr) continue;
        // Its creator, which is set aside until the task ends, might have let it go on.
        if (std::ranges::count(thread.frames, Frame::Kind::task, &Frame::kind) != 0)
            fail(Failure::refusal, thread.waits_at->place,
                 "this task waits for something that no earlier task does: it is either a deadlock, or needs a "
                 "`depend` clause to be timed");
        auto place = std::ranges::find(places, thread.waits_at, [](const auto& entry) { return entry.first; });
        if (place == places.end()) place = places.insert(place, {thread.waits_at, {}});
        place->second.push_back(number);
    }
    std::string message;
    bool spins = false;
    for (const auto& [site, numbers] : places) {
        const std::string_view what = site->text;
        spins |= what == "loop";
        message += message.empty() ? "" : "; ";
        message += !is_forked_           ? "a thread waits"
                   : numbers.size() == 1 ? "thread " + std::to_string(numbers[0]) + " waits"
                                         : std::to_string(numbers.size()) + " threads wait";
        message += (what == "loop" ? " in the " : " at the ") + std::string(what) + " at " + site->place;
    }
    if (is_forked_ && finished_ != 0)
        message += "; " + std::to_string(finished_) + (finished_ == 1 ? " has" : " have") + " left the region";
    fail(Failure::deadlock, places.front().first->place,
         (spins ? "endless spin: " : "deadlock: ") + message + "; and no thread is left that could end the wait");
}

void Team::poll(Site& site, bool changed, bool stores) {
    Thread& thread = *thread_;
    if (!is_forked_) {
        if (!changed && !stores) wait_until(site, [] { return false; });
        return;
    }
    if (!replays_ && (changed || stores)) return;
    set_aside();
    changes_ += changed;
    // If nothing has changed during a whole iteration, the next will do the same.
    if (thread.last_poll == &site && thread.changes_at_poll == changes_)
        wait_until(site, [&] { return thread.changes_at_poll != changes_; });
    thread.last_poll = &site;
    thread.changes_at_poll = changes_;
    yield();
}

}  // namespace spansim::openmp
