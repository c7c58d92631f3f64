// Tasks, and waiting for them.

#include "workloads/openmp/runtime/team.hpp"

namespace spansim::openmp {

/// The frame whose children a new task joins. Where one thread stands for all, an iteration or a `single` block may
/// be on any thread, and so has children of its own.
Frame& Team::task_frame() {
    Frame& frame = thread_->frames.back();
    return frame.is_task() || (!is_forked_ && frame.kind != Frame::Kind::master) ? frame : thread_->frames.front();
}

void Team::begin_task(Site& site, std::uint64_t flags, std::int64_t priority,
                      std::span<const Dependence> dependences) {
    if (!shares_or_notes(site)) return;
    Thread& thread = *thread_;
    if (!is_forked_ && thread.frames.size() == 1 && limit_ != 1 && __spansim_counting != 0)
        fail(Failure::refusal, site.place, "every thread would create this task; create it inside `single`");
    const bool included = thread.frames.back().final;
    const bool deferred = !included && (flags & task_undeferred) == 0;
    if (races_.active()) {
        if (deferred) races_.flush();
        races_.order.begin_task(deferred);
    }
    if (deferred) {
        const Word creator = take_strand();
        Frame& parent = task_frame();
        parent.has_children = true;
        const std::size_t first_word = thread.words.size();
        emit(creator);
        if (priority > 0) emit({Event::priority, std::min<std::uint64_t>(priority, Word::largest_operand)});
        if (!dependences.empty()) await_dependences(parent, dependences);
        push(Frame::Kind::task, site).first_word = first_word;
        if (!dependences.empty())
            thread.dependences.insert(thread.dependences.end(), dependences.begin(), dependences.end());
    } else {
        // Its parent waits for it, so it goes on with its parent's strand.
        push(Frame::Kind::undeferred_task, *thread.frames.back().step);
    }
    Frame& frame = thread.frames.back();
    frame.final = included || (flags & task_final) != 0;
    frame.parent_knows_thread = races_.task_knows_thread;
    if (!deferred) return;
    races_.task_knows_thread = false;
    if (races_.active() && !is_forked_)
        frame.parent_stack = std::exchange(
            races_.task_stack, {reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)), races_.order.now()});
    if (!thread.held.empty()) update_lock_set();
}

void Team::end_task(const void* stack_frame) {
    if (!shares()) return;
    Thread& thread = *thread_;
    const Frame& frame = thread.frames.back();
    const std::size_t first_word = frame.first_word, first_dependence = frame.first_dependence;
    if (frame.kind == Frame::Kind::undeferred_task) {
        if (thread.words.size() != first_word) emit(wrap(Event::undeferred, first_word));
        thread.frames.pop_back();
        if (races_.active()) races_.order.end_task(false);
        return;
    }

    cut();
    const bool has_dependences = thread.dependences.size() != first_dependence;
    Signal end;
    if (has_dependences) end.post = post(nullptr);
    if (races_.active()) {
        races_.flush();
        races_.forget_stack_below(reinterpret_cast<std::uintptr_t>(stack_frame));
        if (has_dependences) end.release = races_.order.release_to_siblings();
        races_.order.end_task(true);
        races_.task_knows_thread = frame.parent_knows_thread;
        races_.task_stack = frame.parent_stack;
    }
    emit(wrap(Event::task, first_word));
    thread.frames.pop_back();
    if (thread.words.size() == thread.words.capacity()) trace_.check_size(thread.words.size());
    if (!thread.held.empty()) update_lock_set();
    if (!has_dependences) return;

    auto& dependents = task_frame().dependents;
    if (!dependents) dependents = std::make_unique<std::unordered_map<std::uintptr_t, Dependents>>();
    for (const Dependence& dependence : std::span(thread.dependences).subspan(first_dependence)) {
        Dependents& users = (*dependents)[dependence.address];
        if ((dependence.flags & Dependence::writes) != 0)
            users = {end, {}};
        else
            users.readers.push_back(end);
    }
    thread.dependences.resize(first_dependence);
}

[[gnu::noinline]] void Team::await_dependences(const Frame& parent, std::span<const Dependence> dependences) {
    if (!parent.dependents) return;
    const auto follow = [&](const Signal& signal) {
        await(signal);
        if (races_.active()) races_.order.acquire(signal.release);
    };
    for (const Dependence& dependence : dependences) {
        const Dependents& users = (*parent.dependents)[dependence.address];
        if ((dependence.flags & Dependence::writes) == 0 || users.readers.empty())
            follow(users.writer);
        else
            for (const Signal& reader : users.readers) follow(reader);
    }
}

void Team::wait_for(std::span<const Dependence> dependences) {
    if (!shares() || !task_frame().dependents) return;
    cut();
    races_.flush();
    await_dependences(task_frame(), dependences);
}

void Team::wait_for_children() {
    if (!shares()) return;
    Frame& frame = task_frame();
    if (!frame.has_children) return;
    // A forked thread's children may be waited for inside a construct that is timed apart, and again outside it.
    frame.has_children = frame.kind == Frame::Kind::region && is_forked_;
    frame.dependents.reset();
    cut();
    emit(Event::wait);
    if (!races_.active()) return;
    races_.flush();
    races_.order.wait_for_children();
}

void Team::begin_group() {
    if (!shares()) return;
    emit(Event::group);
    if (races_.active()) races_.order.begin_group();
}

void Team::end_group() {
    if (!shares()) return;
    if (!thread_->words.empty() && thread_->words.back() == Word(Event::group)) {
        thread_->words.pop_back();
    } else {
        cut();
        emit(Event::end_group);
    }
    if (!races_.active()) return;
    races_.flush();
    races_.order.end_group();
}

}  // namespace spansim::openmp
