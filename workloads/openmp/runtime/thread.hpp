#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "workloads/openmp/runtime/fiber.hpp"
#include "workloads/openmp/runtime/races.hpp"

namespace spansim::openmp {

struct Thread;

/// A point of some thread that later code can wait for: in the trace, and for the race check.
struct Signal {
    std::uint32_t post = 0;  ///< 0 for none
    Order::Release release = 0;
    const Thread* sender = nullptr;
};

/// A lock, a `critical` name, an `ordered` loop or an atomic variable.
struct Lock {
    Thread* holder = nullptr;
    Site* site = nullptr;     ///< where the holder took it
    std::uint32_t depth = 0;  ///< how often it did
    std::uint32_t task = 0;   ///< the frame of the task that did
    bool timed = false;       ///< whether the open strand records that it is held
    bool tested = false;      ///< whether a thread has failed to get it without waiting
    /// It has been held across a barrier, so the program chooses who has it first, and may use that as an order.
    bool hands_over = false;
    // These hold for one interval.
    std::uint64_t interval = 0;
    std::uint32_t number = 0;
    Signal signal;
};

/// The children of a task that last named an address in a `depend` clause.
struct Dependents {
    Signal writer;
    std::vector<Signal> readers;
};

/// A construct that a thread is inside.
struct Frame {
    enum class Kind : std::uint8_t { region, loop, single, master, task, undeferred_task };

    Kind kind;
    bool final = false, has_children = false, parent_knows_thread = false;
    Site* step = nullptr;
    std::size_t first_word = 0;  ///< of its events, or of its present iteration's
    std::size_t first_dependence = 0;
    RaceCheck::TaskStack parent_stack = {};
    std::unique_ptr<std::unordered_map<std::uintptr_t, Dependents>> dependents = {};

    bool is_task() const { return kind == Kind::task || kind == Kind::undeferred_task; }
};

/// A loop whose chunks go to the threads as they ask.
struct SharedLoop {
    std::uint64_t next = 0;  ///< the first iteration that no thread has
    std::uint64_t turn = 0;  ///< the iteration that may enter `ordered`
    std::vector<Word> words;
};

/// One thread's part in a worksharing loop.
struct Share {
    Schedule schedule = Schedule::machine;
    std::uint64_t chunk = 1, iterations = 0;
    bool is_ordered = false;
    std::uint64_t chunks_taken = 0, iteration = 0;
    SharedLoop* shared = nullptr;
    bool has_begun = false;
};

/// One of OpenMP's threads.
struct Thread {
    Thread() = default;
    Thread(std::uint32_t own_number, void (*entry)()) : fiber(entry), number(own_number) {}

    Fiber fiber;
    std::uint32_t number = 0;
    std::vector<Frame> frames;
    std::vector<Dependence> dependences;  ///< of the tasks that it is inside
    /// A Share for the team's loop, and one for each region that is nested in the team. Those have one thread.
    std::vector<Share> shares{1};

    std::vector<Word> words;                 ///< its events since the last barrier
    std::vector<Word>* iterations = &words;  ///< where a loop's iterations go
    std::vector<Word> guarded;               ///< the open strand's events, once it has taken a lock
    OpCounts set_aside;  ///< of the open strand, from before a pause in counting or a turn's end
    bool has_set_aside = false;
    std::uint64_t only_depth = 0;  ///< open calls of the function that --only names

    std::vector<Lock*> held;
    Lock *atomic = nullptr, *ordered = nullptr;  ///< what it last entered
    /// Constructs passed since the last barrier.
    std::uint32_t position = 0, singles = 0, shared_loops = 0, doacross_loops = 0;
    std::vector<std::int64_t> doacross_extents;

    std::uint64_t clock = 0;  ///< operations since the last barrier
    std::function<bool()> may_go_on;
    const Site* waits_at = nullptr;
    const Site* last_poll = nullptr;
    std::uint64_t changes_at_poll = 0;

    Order::Thread order;
    RaceCheck::Stack stack{fiber.stack_limit()};
    bool task_knows_thread = false;
};

}  // namespace spansim::openmp
