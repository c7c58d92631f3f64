#pragma once

// What spansim, the plug-in and the run-time say to each other. All three come from one build.

#include <cstddef>
#include <cstdint>

#include "isa/code/operation.hpp"

namespace spansim::openmp {

// Environment variables of the compiler.
inline constexpr const char* only_variable = "SPANSIM_ONLY";    ///< the function that --only names
inline constexpr const char* check_variable = "SPANSIM_CHECK";  ///< "1" to check for races
inline constexpr const char* links_variable = "SPANSIM_LINKS";  ///< a file: see plugin/teams.cpp
// The program has the first two as well, and these.
inline constexpr const char* log_variable = "SPANSIM_LOG";  ///< the descriptor to write the log to
inline constexpr const char* cores_variable = "SPANSIM_CORES";

// ---- From the plug-in to the run-time ----

/// The plug-in counts no fused multiply-add, so that place in its counts holds the integer compares that only a
/// branch reads. They are `fxadd` on a core whose branches cannot compare.
inline constexpr Op branch_compare = Op::fpfma;

enum class SiteKind : std::uint32_t {
    function,   ///< gathers the function's serial code
    construct,  ///< a pragma, a lock, or a loop that may wait
    library,    ///< a function that is called but not defined in the caller's file
    note,
    refused,
    refused_if_counted
};

/// A place in the program. The plug-in lays these out as one array, in the section `spansim_sites`.
struct Site {
    OpCounts counts;
    const char* name;   ///< of its step, lock or library function
    const char* place;  ///< "file:line"
    const char* text;   ///< for the user, if it is reached
    /// Of a construct, the function that holds it. Of a library function, not null if another file defines it.
    Site* function;
    const void* address;  ///< of a library function whose calls are timed
    SiteKind kind;
    std::uint32_t reached;
    // The run-time's own, which start as 0.
    std::uint32_t last_profile;
    std::uint64_t calls, nanoseconds;
};

/// A load or store that the race check watches.
struct Access {
    enum Flags : std::uint32_t {
        writes = 1,
        updates = 2,   ///< it is one half of `x = x + ...`
        atomic = 4,    ///< or a volatile flag, which is treated alike
        observes = 8,  ///< what it reads may tell the thread that another has come so far
        element = 16   ///< of an array, not a scalar
    };

    /// The bytes that it has touched and that are not yet checked. The program itself extends them upwards.
    std::uintptr_t first;
    std::uint64_t bytes;
    const char* variable;
    const char* place;
    std::uint32_t flags;
    std::uint32_t size;  ///< of one element
    // The run-time's own, which start as 0.
    std::uint16_t code, locks;
    bool listed;
};

/// The most loops around an access that it is reported for at once.
inline constexpr std::size_t most_strides = 3;

/// Bounds on what an access touches in a worksharing loop: from `first` up to `end`, plus iteration x `stride`.
struct Footprint {
    enum Flags : std::uint64_t {
        writes = 1,
        in_block = 2,  ///< all that is known is that it stays in the heap block that `first` points into
        apart = 4      ///< its type or variable shows that it meets none of the loop's writes
    };

    std::uintptr_t first, end;
    std::int64_t stride;
    std::uint64_t flags;
    std::uint64_t needs_check;  ///< the run-time's answer
};

enum class Schedule : std::uint32_t { machine, blocks, cyclic, dynamic, guided, sections };

/// A thread's next iterations of a worksharing loop.
struct Chunk {
    std::int64_t lower, upper, stride, is_last, exists;
};

/// The compiler's entry for an item of a `depend` clause.
struct Dependence {
    static constexpr std::uint8_t writes = 2 | 4 | 8;  ///< out, mutexinoutset and inoutset

    std::uintptr_t address;
    std::size_t bytes;
    std::uint8_t flags;
};

/// The start of the compiler's record of a task, which its private variables follow.
struct TaskHeader {
    using Function = int (*)(int, void*);

    void* shared;
    Function entry;
    std::int32_t part;
    Function destructor;
    std::int32_t priority;
};

/// A task's flags: the first two are the compiler's.
inline constexpr std::uint64_t task_final = 2, task_has_destructor = 8, task_undeferred = 1U << 16;

/// The most iterations whose paths a loop reports at once.
inline constexpr std::uint64_t most_paths = 4096;

// ---- From the run-time to spansim ----

/// What a thread did. Events come in lists, and equal lists are kept once, under one number.
///
/// A strand is the code between two points where a thread creates work or waits for it. An interval is a list: the
/// serial code since the last region, then a region's events from one barrier to the next.
enum class Event : std::uint8_t {
    none,
    // Strands, and iterations.
    work,     ///< a profile
    guarded,  ///< a list of work and of the five events that follow
    place,    ///< the Site of the lock that the next `acquire`, `take_turn` or `post` is about
    acquire,  ///< a lock, numbered within the interval
    release,
    take_turn,  ///< enters `ordered`
    pass_turn,
    // Regions.
    region,    ///< the most threads, or 0. One thread's events follow, and stand for every thread's
    team,      ///< the number of threads. A `thread` follows for each, then the loops that they share
    thread,    ///< a list
    position,  ///< the number of constructs so far that any thread may take work from
    join,      ///< the next strand follows all constructs so far
    single,    ///< a list
    master,    ///< a list
    // Loops.
    loop,      ///< its Site. A `schedule` and a `chunk` follow, then the iterations, then `end_loop`
    schedule,  ///< a Schedule
    chunk,
    times,      ///< how many more iterations equal the strand before
    pattern,    ///< a list of iterations
    iteration,  ///< a list: one that does more than a strand
    end_loop,
    // Tasks.
    task,        ///< a list, which starts with the creator's last strand or `none`
    undeferred,  ///< a list
    priority,
    wait,  ///< for children
    group,
    end_group,
    post,  ///< gives a number, within the interval, to this point of the thread or task
    await  ///< the next strand follows that point
};

inline bool names_list(Event event) {
    using enum Event;
    return event == guarded || event == thread || event == single || event == master || event == pattern ||
           event == iteration || event == task || event == undeferred;
}

/// An event and its operand.
struct Word {
    static constexpr unsigned event_bits = 5;
    static constexpr std::uint32_t largest_operand = ~0U >> event_bits;

    std::uint32_t bits = 0;

    Word() = default;
    Word(Event event, std::uint64_t operand = 0)
        : bits(static_cast<std::uint32_t>(operand << event_bits) | static_cast<std::uint32_t>(event)) {}

    Event event() const { return static_cast<Event>(bits & ((1U << event_bits) - 1)); }
    std::uint32_t operand() const { return bits >> event_bits; }
    bool operator==(const Word&) const = default;
};

enum class Failure : std::uint32_t { none, refusal, race, deadlock };

/// The log is a LogHeader and texts that end in NUL: a failure's message, or else the sites' names, the notes and
/// the functions not counted. Then come the LogProfiles, where each list ends, the lists' Words, and the LogRuns.
/// A list names only lists before it.
struct LogHeader {
    Failure failure;
    std::uint16_t counted;          ///< whether counting ever began
    std::uint16_t knows_team_size;  ///< whether the run may differ with the number of cores
    std::uint64_t sites, notes, uncounted, profiles, lists, words, runs;
};

struct LogProfile {
    OpCounts counts;
    std::uint64_t site;
};

/// An interval, and how often it ran in a row.
struct LogRun {
    std::uint32_t list, times;
};

inline constexpr std::uint64_t log_limit_mebibytes = 512;
inline constexpr std::uint64_t most_threads = 4096;

}  // namespace spansim::openmp
