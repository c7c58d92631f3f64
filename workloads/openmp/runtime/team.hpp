#pragma once

#include <deque>
#include <queue>

#include "workloads/openmp/runtime/thread.hpp"

namespace spansim::openmp {

/// Runs the program's OpenMP constructs, and tells the trace and the race check what they do.
///
/// In most regions one thread stands for all: it runs every iteration and section, and the trace holds for any
/// number of cores. Where the plug-in found that this will not do, the region is forked: each thread is a fiber,
/// and they take turns. In both, a task runs as it is created.
///
/// team.cpp has regions and strands; turns.cpp, worksharing.cpp, tasks.cpp and locks.cpp have the rest.
class Team {
public:
    Team();
    /// Ends whatever is still open, for a program that exits inside a region, and writes the log.
    ~Team();

    // ---- Regions ----

    /// If `forks_nothing`, its `if` clause is false.
    void begin_region(Site& site, bool forks_nothing, const void* stack_frame);
    void end_region();
    /// Runs `body` on each thread. If `replays`, threads wait for one another in ways of their own, so all the work
    /// is timed on the thread and in the order in which it ran.
    void fork(Site& site, void (*body)(void*), void* variables, bool replays);
    void barrier(Site& site);

    void request_threads(std::uint64_t threads) { requested_ = threads; }
    void set_default_threads(std::uint64_t threads);
    void allow_nesting(bool allowed) { allows_nesting_ = allowed; }
    bool allows_nesting() const { return allows_nesting_; }

    /// Whether a construct met now is shared out. As by default in OpenMP, a nested region has one thread.
    bool shares() const { return __spansim_in_team != 0 && thread_->shares.size() == 1; }
    std::uint64_t cores() const { return cores_; }
    std::uint64_t size() const { return limit_ != 0 ? limit_ : cores_; }
    std::uint64_t default_threads() const { return default_threads_ != 0 ? default_threads_ : cores_; }
    std::uint32_t thread_number() const { return thread_->number; }
    std::uint64_t level() const { return idle_regions_ + (__spansim_in_team != 0 ? thread_->shares.size() : 0); }

    /// The program will act on the answer to one of OpenMP's questions.
    void asks_cores() { knows_team_size_ = true; }
    void asks_default_threads() { knows_team_size_ |= default_threads_ == 0; }
    void asks_size() { knows_team_size_ |= shares() && limit_ == 0; }
    void asks_thread(const Site& site);

    void begin_only();
    void end_only();
    /// Combining a reduction is free, unless it `is_counted`.
    void begin_combining(bool is_counted);
    void end_combining();

    // ---- Worksharing ----

    /// For loops that may run in a forked region. The others run whole, with no call of these two.
    void begin_share(Schedule schedule, std::int64_t chunk, std::int64_t last, bool is_ordered);
    Chunk next_chunk();

    /// Around each chunk. `last` numbers the whole loop's last iteration.
    void begin_loop(Site& site, Schedule schedule, std::int64_t chunk, std::int64_t last);
    void end_loop();
    void end_iteration();
    /// Iterations of a loop that makes no calls. These must touch nothing that the program can see.
    void add_iterations(const OpCounts& counts, std::uint64_t iterations);
    /// Each costs `costs[0]`, and `costs[1 + b]` for each bit b of its path.
    void add_paths(std::span<const OpCounts> costs, std::string_view paths);
    /// For the race check, which is told of iterations only where it cannot prove them independent.
    void separate_iterations();
    bool needs_checks(std::span<Footprint> footprints, std::uint64_t iterations);

    /// These say whether this thread runs the block.
    bool begin_single(Site& site);
    bool begin_master(Site& site, std::uint64_t thread);
    void end_block();
    void copy_private(Site& site, void* variables, void (*copy)(void* to, void* from), bool has_values);

    // ---- Tasks ----

    void begin_task(Site& site, std::uint64_t flags, std::int64_t priority,
                    std::span<const Dependence> dependences);
    /// The task used the stack below `frame`.
    void end_task(const void* frame);
    void wait_for(std::span<const Dependence> dependences);
    void wait_for_children();
    void begin_group();
    void end_group();
    bool in_final() const { return shares() && thread_->frames.back().final; }

    // ---- Waiting for one another ----

    /// Gives how often the thread now holds the lock: 0 if it is taken and `waits` is false.
    std::uint32_t acquire(Site& site, const void* address, bool nests, bool waits);
    void release(const void* address);
    /// Around an access to an atomic variable or a flag, with Access::Flags. One that `excludes` others holds the
    /// variable meanwhile.
    void begin_atomic(Site& site, const void* address, std::uint64_t flags, bool excludes);
    void end_atomic(std::uint64_t flags, bool excludes);

    void flush(Site& site);

    void begin_ordered(Site& site);
    void end_ordered();
    void end_ordered_iteration(Site& site);
    void begin_doacross(std::vector<std::int64_t> extents);
    void post_iteration(Site& site, const std::int64_t* iteration);
    void await_iteration(Site& site, const std::int64_t* iteration);

    /// Ends an iteration of a loop that may be waiting for another thread. It `changed` something if one of its
    /// variables differs or it called a library. It `stores` if it may write to memory.
    void poll(Site& site, bool changed, bool stores);

    // ---- The race check ----

    RaceCheck& races() { return races_; }
    bool checks() const { return checks_; }
    /// Whether memory that is allocated now exists once for each thread.
    bool allocates_for_itself() const;

private:
    // team.cpp
    void end_serial_stretch();
    bool enter(Site& site, bool forks_nothing);
    void end_interval();
    void reset(Thread& thread);
    void close_constructs();
    /// Moves the operations counted so far out of the program's way.
    void set_aside();
    Word take_work();
    Word take_strand();
    /// Ends the open strand.
    void cut();
    void emit(Word word) { thread_->words.push_back(word); }
    /// Replaces the events from `first` on by one that names them as a list.
    Word wrap(Event event, std::size_t first);
    Frame& push(Frame::Kind kind, Site& step);
    void require_region(const Site& site) const;
    bool shares_or_notes(Site& site) const;
    /// Tells the race check whose code follows.
    void set_owner(Order::Owner owner, bool replicated);
    void set_replicated() { set_owner({++owner_groups_, 0}, true); }

    // turns.cpp
    static void work_as_thread();
    void run_body();
    void forked_barrier(const Site& site);
    /// Lets the thread that has done least since the last barrier go on, which may be this one.
    void yield();
    void wait_until(const Site& site, std::function<bool()> condition);
    void make_ready(Thread& thread) { ready_.emplace(thread.clock, thread.number); }
    void run_next();
    void switch_to(Thread& next);
    [[noreturn]] void report_deadlock();

    // worksharing.cpp
    bool floats(Schedule schedule) const;
    void add_iteration(Word word, std::uint64_t times);
    void check_loop(Schedule schedule, std::uint64_t chunk, std::int64_t last);
    Word path_pattern(std::span<const OpCounts> costs, std::string_view paths);

    // tasks.cpp
    Frame& task_frame();
    void await_dependences(const Frame& parent, std::span<const Dependence> dependences);

    // locks.cpp
    Lock& lock_at(const void* address);
    void guard(Event event, const Lock& lock);
    void update_lock_set();
    void await(const Signal& signal);
    std::uint32_t post(const Site* site);
    void send(Signal& signal, const Site& site, bool releases, bool hands_over = false);
    void receive(const Signal& signal, bool acquires);
    static void observe_held_locks();

    Trace trace_;
    RaceCheck races_;
    std::deque<Thread> threads_{1};
    Thread* thread_ = &threads_.front();  ///< the one that is running
    std::vector<Site*> functions_;
    std::uint64_t cores_ = 1, requested_ = 0, default_threads_ = 0;
    bool counts_all_ = true, counted_ = false, checks_ = false, knows_team_size_ = false, allows_nesting_ = false;
    std::uint64_t idle_regions_ = 0;  ///< open around the team, with a false `if` clause

    // The region.
    Site* region_ = nullptr;
    std::uint64_t limit_ = 0;  ///< the threads that the program asked for; 0 for one on each core
    bool is_forked_ = false, replays_ = false;
    void (*body_)(void*) = nullptr;
    void* variables_ = nullptr;
    void* copied_variables_ = nullptr;
    OpCounts before_combining_;
    bool combines_freely_ = false;
    Site* unshared_loop_ = nullptr;
    OpCounts unshared_counts_;

    // The interval since the last barrier.
    std::uint64_t interval_ = 1;
    std::vector<Word> forked_words_;
    std::deque<SharedLoop> shared_loops_;
    std::uint32_t singles_ = 0, posts_ = 0, lock_numbers_ = 0, owner_groups_ = 0;
    bool has_constructs_ = false;
    struct StaticLoop {
        std::uint64_t chunk;
        std::int64_t last;
        std::uint32_t group;
    };
    std::vector<StaticLoop> static_loops_;
    std::map<std::vector<std::int64_t>, Signal> posted_iterations_;

    // Turns.
    using Turn = std::pair<std::uint64_t, std::uint32_t>;  ///< a thread's clock and number
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready_;
    std::vector<Thread*> waiting_;
    std::uint64_t at_barrier_ = 0, finished_ = 0;
    std::uint64_t changes_ = 0;  ///< grows whenever a thread may have changed what another waits for

    std::unordered_map<const void*, Lock> locks_;
    std::unordered_map<std::string, Word> path_patterns_;
};

/// Made before the program's own statics, and so destroyed after them.
extern Team team;

}  // namespace spansim::openmp
