// Regions, and the strands into which their code is cut.

#include "workloads/openmp/runtime/team.hpp"

#include <sys/prctl.h>
#include <sys/single_threaded.h>

#include <csignal>

#include "workloads/openmp/runtime/library.hpp"

extern "C" {
spansim::OpCounts __spansim_counts;
std::uint32_t __spansim_in_team;
std::uint32_t __spansim_counting;
}

namespace spansim::openmp {
namespace {

/// Code that every thread repeats is loop control if it is no longer than this, and otherwise work.
constexpr std::uint64_t short_stretch = 100;

std::string_view variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

}  // namespace

__attribute__((init_priority(101))) Team team;

Team::Team()
    : cores_(std::max(1LL, std::atoll(variable(cores_variable).data()))),
      counts_all_(variable(only_variable).empty()),
      counted_(counts_all_),
      checks_(variable(check_variable) == "1") {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // Never outlive spansim.
    __spansim_counting = counts_all_;
    for (Site& site : sites())
        if (site.kind == SiteKind::function) functions_.push_back(&site);
    races_.stack = &thread_->stack;
    races_.observe_locks = observe_held_locks;
}

Team::~Team() {
    if (__spansim_in_team != 0) {
        races_.set_active(false);
        for (std::size_t number = 0; number < (is_forked_ ? size() : 1); ++number) {
            set_aside();
            thread_ = &threads_[number];
            close_constructs();
        }
        end_interval();
        thread_ = &threads_.front();
    }
    end_serial_stretch();
    trace_.add_interval(thread_->words);
    judge_library_calls(trace_);
    trace_.write(counted_, knows_team_size_);
}

void Team::close_constructs() {
    thread_->shares.resize(1);
    while (thread_->frames.size() > 1) {
        if (thread_->frames.back().is_task()) {
            end_task(nullptr);
        } else if (thread_->frames.back().kind == Frame::Kind::loop) {
            end_iteration();
            end_loop();
        } else {
            end_block();
        }
    }
    cut();
}

/// The serial code since the last region is a chain, with a task for each function that ran.
void Team::end_serial_stretch() {
    for (Site* function : functions_) {
        if (is_zero(function->counts)) continue;
        if (__spansim_counting != 0) emit(trace_.work(*function, function->counts));
        clear(function->counts);
    }
}

void Team::set_default_threads(std::uint64_t threads) {
    if (__spansim_in_team == 0) default_threads_ = threads;
}

/// Gives false for a region that makes no team.
bool Team::enter(Site& site, bool forks_nothing) {
    const std::uint64_t requested = std::exchange(requested_, 0);
    if (__spansim_in_team != 0) {
        if (allows_nesting_ && !forks_nothing && requested != 1 && __spansim_counting != 0)
            fail(Failure::refusal, site.place,
                 "nested parallelism, which `omp_set_nested` or `omp_set_max_active_levels` turned on, is not "
                 "supported; use tasks or `collapse`");
        thread_->shares.emplace_back();
        note(site, "a nested `parallel` region has one thread, as by default in OpenMP");
        return false;
    }
    if (forks_nothing) {
        ++idle_regions_;
        return false;
    }
    end_serial_stretch();
    __spansim_in_team = 1;
    __libc_single_threaded = 0;  // The C++ library then counts references atomically, as it would in a real team.
    region_ = &site;
    limit_ = requested != 0 ? requested : default_threads_;
    if (checks_) races_.set_active(limit_ != 1);
    return true;
}

void Team::begin_region(Site& site, bool forks_nothing, const void* stack_frame) {
    if (!enter(site, forks_nothing)) return;
    push(Frame::Kind::region, *site.function);
    emit({Event::region, std::min<std::uint64_t>(limit_, Word::largest_operand)});
    if (!races_.active()) return;
    races_.stands_for_all = true;
    thread_->stack.top = thread_->stack.lowest_used = reinterpret_cast<std::uintptr_t>(stack_frame);
    set_replicated();
}

void Team::end_region() {
    if (__spansim_in_team == 0) {
        --idle_regions_;
    } else if (thread_->shares.size() > 1) {
        thread_->shares.pop_back();
    } else {
        if (!is_forked_) cut();
        end_interval();
        if (checks_) races_.set_active(false);
        thread_->frames.clear();
        is_forked_ = replays_ = false;
        __spansim_in_team = 0;
    }
}

void Team::barrier(Site& site) {
    if (!shares()) return;
    require_region(site);
    cut();
    if (is_forked_) return forked_barrier(site);
    end_interval();
    emit({Event::region, std::min<std::uint64_t>(limit_, Word::largest_operand)});
    set_replicated();
}

void Team::end_interval() {
    if (races_.active()) races_.barrier();
    if (is_forked_) {
        forked_words_.emplace_back(Event::team, size());
        for (std::size_t number = 0; number < size(); ++number) {
            forked_words_.emplace_back(Event::thread, trace_.list(threads_[number].words));
            reset(threads_[number]);
        }
        for (const SharedLoop& loop : shared_loops_)
            if (!loop.words.empty()) {
                forked_words_.insert(forked_words_.end(), loop.words.begin(), loop.words.end());
                forked_words_.emplace_back(Event::end_loop);
            }
        trace_.add_interval(forked_words_);
        forked_words_.clear();
        shared_loops_.clear();
        posted_iterations_.clear();
    } else {
        trace_.add_interval(thread_->words);
        reset(*thread_);
    }
    ++interval_;
    singles_ = posts_ = lock_numbers_ = owner_groups_ = 0;
    has_constructs_ = false;
    static_loops_.clear();
}

void Team::reset(Thread& thread) {
    thread.words.clear();
    thread.frames.front().dependents.reset();
    thread.position = thread.singles = thread.shared_loops = thread.doacross_loops = 0;
    thread.clock = 0;
    for (Lock* lock : thread.held) lock->hands_over = true;
    if (races_.active()) races_.order.reset(thread.order);
}

void Team::asks_thread(const Site& site) {
    if (!shares()) return;
    if (!is_forked_ && limit_ != 1)
        fail(Failure::refusal, site.place,
             "this use of the thread's number was reached by a way that could not be followed from its `parallel` "
             "region; call `omp_get_thread_num` in the region itself");
    if (races_.active() && races_.order.in_task() && !races_.task_knows_thread) {
        races_.flush();
        races_.task_knows_thread = true;
    }
}

void Team::begin_only() {
    if (thread_->only_depth++ != 0) return;
    if (__spansim_in_team == 0) end_serial_stretch();
    set_aside();
    __spansim_counting = 1;
    counted_ = true;
}

void Team::end_only() {
    if (--thread_->only_depth != 0) return;
    if (__spansim_in_team == 0) {
        end_serial_stretch();
        trace_.add_interval(thread_->words);
        thread_->words.clear();
    }
    set_aside();
    __spansim_counting = 0;
}

// A free one is counted as if in a team, and the counts are then put back.
void Team::begin_combining(bool is_counted) {
    if (races_.active()) {
        races_.flush();
        races_.locks |= reduction_bit;
    }
    combines_freely_ = !is_counted;
    if (is_counted) return;
    before_combining_ = __spansim_counts;
    ++__spansim_in_team;
}

void Team::end_combining() {
    races_.locks &= ~reduction_bit;
    if (!combines_freely_) return;
    --__spansim_in_team;
    __spansim_counts = before_combining_;
}

void Team::set_aside() {
    for (const std::uint64_t count : __spansim_counts.values) thread_->clock += count;
    changes_ += __spansim_counts[Op::store];
    if (__spansim_counting != 0 && !is_zero(__spansim_counts)) {
        for (const OpInfo& entry : op_table) thread_->set_aside[entry.op] += __spansim_counts[entry.op];
        thread_->has_set_aside = true;
    }
    clear(__spansim_counts);
}

Word Team::take_work() {
    Thread& thread = *thread_;
    OpCounts* counts = &__spansim_counts;
    if (is_forked_ || thread.has_set_aside || __spansim_counting == 0) {
        set_aside();
        thread.has_set_aside = false;
        counts = &thread.set_aside;
    }
    if (is_zero(*counts)) return {};
    if (has_constructs_ && thread.frames.size() == 1 && total(*counts) > short_stretch) emit(Event::join);
    const Word word = trace_.work(*thread.frames.back().step, *counts);
    clear(*counts);
    return word;
}

// A lock that is still held is given up here as far as timing goes, since the strands that follow may run anywhere.
Word Team::take_strand() {
    Thread& thread = *thread_;
    if (thread.guarded.empty()) return take_work();
    if (const Word work = take_work(); work != Word{}) thread.guarded.push_back(work);
    for (Lock* lock : thread.held)
        if (std::exchange(lock->timed, false)) thread.guarded.emplace_back(Event::release, lock->number);
    const Word strand{Event::guarded, trace_.list(thread.guarded)};
    thread.guarded.clear();
    return strand;
}

void Team::cut() {
    if (const Word strand = take_strand(); strand != Word{}) emit(strand);
}

Word Team::wrap(Event event, std::size_t first) {
    const Word word{event, trace_.list(std::span(thread_->words).subspan(first))};
    thread_->words.resize(first);
    return word;
}

Frame& Team::push(Frame::Kind kind, Site& step) {
    Frame& frame = thread_->frames.emplace_back();
    frame.kind = kind;
    frame.step = &step;
    frame.first_word = thread_->words.size();
    frame.first_dependence = thread_->dependences.size();
    return frame;
}

void Team::require_region(const Site& site) const {
    if (thread_->frames.size() > 1)
        fail(Failure::refusal, site.place,
             "OpenMP allows no `for`, `sections`, `single`, `master` or `barrier` inside another of them or inside "
             "a "
             "task, since the other threads would wait for ever");
}

bool Team::shares_or_notes(Site& site) const {
    if (__spansim_in_team == 0) note(site, "ran on one core, outside any active `parallel` region");
    return shares();
}

void Team::set_owner(Order::Owner owner, bool replicated) {
    if (!races_.active() || is_forked_) return;
    races_.flush();
    races_.order.switch_to(thread_->order, owner);
    races_.replicated = replicated;
    thread_->order.acquired = thread_->order.children_acquired = 0;
}

bool Team::allocates_for_itself() const {
    return races_.active() && !thread_->frames.empty() && thread_->frames.back().kind <= Frame::Kind::loop;
}

}  // namespace spansim::openmp
