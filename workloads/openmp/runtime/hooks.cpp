// The functions that the plug-in has a program call, in place of libomp's. Integers arrive widened to 64 bits.
// Those that a program may call every few instructions are flattened.

#include <cstring>

#include "workloads/openmp/runtime/team.hpp"

using namespace spansim;
using namespace spansim::openmp;

namespace {

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// The compiler's entry for an item of a task reduction.
struct TaskReduction {
    void *shared, *original;
    std::size_t bytes;
    void *initialise, *finish, *combine;
    std::uint32_t flags;
};

/// The compiler's entry for a loop of an `ordered(n)` nest.
struct DoacrossLoop {
    std::int64_t lower, iterations, stride;
};

/// How libomp cuts a `taskloop`: by a grain size, by a number of tasks, or into ten tasks for each thread.
std::uint64_t tasks_of_loop(std::uint64_t iterations, std::uint64_t clause, std::uint64_t value) {
    constexpr std::uint64_t by_grain = 1, by_number = 2, tasks_a_thread = 10;
    if (clause == by_grain) return std::max<std::uint64_t>(1, iterations / std::max<std::uint64_t>(value, 1));
    if (clause == by_number) return std::clamp<std::uint64_t>(value, 1, iterations);
    team.asks_size();
    return std::min(iterations, tasks_a_thread * (team.shares() ? team.size() : 1));
}

}  // namespace

extern "C" {

// ---- Regions ----

[[gnu::flatten]] void __spansim_parallel_begin(Site* site, std::uint64_t wants_team) {
    team.begin_region(*site, wants_team == 0, __builtin_dwarf_cfa());
}
[[gnu::flatten]] void __spansim_parallel_end() { team.end_region(); }
void __spansim_fork(Site* site, void (*body)(void*), void* variables, std::uint64_t replays) {
    team.fork(*site, body, variables, replays != 0);
}
void __spansim_num_threads(std::int64_t threads) { team.request_threads(std::max<std::int64_t>(threads, 1)); }
void __spansim_barrier(Site* site) { team.barrier(*site); }

void __spansim_asks_thread(Site* site) { team.asks_thread(*site); }
void __spansim_asks_size() { team.asks_size(); }
void __spansim_asks_default_threads() { team.asks_default_threads(); }
void __spansim_asks_cores() { team.asks_cores(); }

void __spansim_combine_begin(std::uint64_t is_counted) { team.begin_combining(is_counted != 0); }
void __spansim_combine_end() { team.end_combining(); }
void __spansim_only_begin() { team.begin_only(); }
void __spansim_only_end() { team.end_only(); }

void __spansim_note(Site* site) { note(*site, site->text); }
void __spansim_refuse(const Site* site) {
    if (site->kind == SiteKind::refused || __spansim_counting != 0) fail(Failure::refusal, site->place, site->text);
}

// ---- Worksharing ----

void __spansim_share_begin(std::uint64_t schedule, std::int64_t chunk, std::int64_t last,
                           std::uint64_t is_ordered) {
    team.begin_share(static_cast<Schedule>(schedule), chunk, last, is_ordered != 0);
}
void __spansim_next_chunk(Chunk* chunk) { *chunk = team.next_chunk(); }

[[gnu::flatten]] void __spansim_loop_begin(Site* site, std::uint64_t schedule, std::int64_t chunk,
                                           std::int64_t last) {
    team.begin_loop(*site, static_cast<Schedule>(schedule), chunk, last);
}
void __spansim_iteration_end() { team.end_iteration(); }
[[gnu::flatten]] void __spansim_equal_iterations(const OpCounts* counts, std::uint64_t iterations) {
    team.add_iterations(*counts, iterations);
}
void __spansim_paths(const OpCounts* costs, std::uint64_t blocks, const char* paths, std::uint64_t iterations) {
    team.add_paths({costs, blocks + 1}, {paths, iterations});
}
[[gnu::flatten]] void __spansim_loop_end() { team.end_loop(); }

std::uint64_t __spansim_single_begin(Site* site) { return team.begin_single(*site); }
std::uint64_t __spansim_master_begin(Site* site, std::uint64_t thread) { return team.begin_master(*site, thread); }
void __spansim_block_end() { team.end_block(); }
void __spansim_copy_private(Site* site, void* variables, void (*copy)(void*, void*), std::uint64_t has_values) {
    team.copy_private(*site, variables, copy, has_values != 0);
}

// ---- Tasks ----

[[gnu::flatten]] void __spansim_task_begin(Site* site, std::uint64_t flags, std::int64_t priority,
                                           const Dependence* dependences, std::uint64_t count) {
    team.begin_task(*site, flags, priority, {dependences, count});
}
[[gnu::flatten]] void __spansim_task_end() { team.end_task(__builtin_dwarf_cfa()); }
void __spansim_wait_for(const Dependence* dependences, std::uint64_t count) { team.wait_for({dependences, count}); }
[[gnu::flatten]] void __spansim_taskwait() { team.wait_for_children(); }
void __spansim_group_begin() { team.begin_group(); }
void __spansim_group_end() { team.end_group(); }

/// Runs copies of the task `pattern`, each with its own bounds. `bounds` points to the pattern's lower and upper
/// one.
void __spansim_taskloop(Site* site, std::uint64_t flags, TaskHeader* pattern, std::uint64_t bytes,
                        TaskHeader::Function entry, const std::int64_t* bounds, std::uint64_t clause,
                        std::uint64_t value, void (*copy_variables)(void* to, void* from, int is_last)) {
    constexpr std::size_t alignment_bits = 512;
    auto* task = static_cast<TaskHeader*>(__builtin_alloca_with_align(bytes, alignment_bits));
    auto* own_bounds = reinterpret_cast<std::int64_t*>(task) + (bounds - reinterpret_cast<std::int64_t*>(pattern));
    const std::uint64_t iterations = std::max<std::int64_t>(bounds[1] - bounds[0] + 1, 0);
    const std::uint64_t tasks = iterations == 0 ? 0 : tasks_of_loop(iterations, clause, value);
    std::int64_t next = bounds[0];
    for (std::uint64_t number = 0; number < tasks; ++number) {
        team.races().begin_life(address_of(task), bytes, false);
        std::memcpy(task, pattern, bytes);
        own_bounds[0] = next;
        next += static_cast<std::int64_t>(iterations / tasks + (number < iterations % tasks ? 1 : 0));
        own_bounds[1] = next - 1;
        if (copy_variables != nullptr) copy_variables(task, pattern, number + 1 == tasks);
        team.begin_task(*site, flags, task->priority, {});
        entry(0, task);
        if ((flags & task_has_destructor) != 0) task->destructor(0, task);
        team.end_task(task);
    }
    team.races().begin_life(address_of(task), bytes, false);
    if ((flags & task_has_destructor) != 0) pattern->destructor(0, pattern);
}

/// Tasks run one at a time, so they update a reduction's variable itself, and not copies.
void __spansim_task_reduction(const TaskReduction* items, std::uint64_t count) {
    for (const TaskReduction& item : std::span(items, count))
        team.races().allow_updates(address_of(item.shared), item.bytes);
}

void __spansim_reduces(const void* address, std::uint64_t bytes) {
    team.races().allow_updates(address_of(address), bytes);
}

// ---- Waiting for one another ----

std::uint64_t __spansim_lock(Site* site, const void* address, std::uint64_t nests, std::uint64_t waits) {
    return team.acquire(*site, address, nests != 0, waits != 0);
}
void __spansim_unlock(const void* address) { team.release(address); }

void __spansim_atomic_begin(Site* site, const void* address, std::uint64_t flags, std::uint64_t excludes) {
    if (__spansim_in_team != 0) team.begin_atomic(*site, address, flags, excludes != 0);
}
void __spansim_atomic_end(std::uint64_t flags, std::uint64_t excludes) {
    if (__spansim_in_team != 0) team.end_atomic(flags, excludes != 0);
}

void __spansim_flush(Site* site) { team.flush(*site); }
void __spansim_ordered_begin(Site* site) { team.begin_ordered(*site); }
void __spansim_ordered_end() { team.end_ordered(); }
void __spansim_ordered_iteration_end(Site* site) { team.end_ordered_iteration(*site); }

void __spansim_doacross_begin(const DoacrossLoop* loops, std::uint64_t count) {
    std::vector<std::int64_t> extents;
    for (const DoacrossLoop& loop : std::span(loops, count)) extents.push_back(loop.iterations);
    team.begin_doacross(std::move(extents));
}
void __spansim_doacross_post(Site* site, const std::int64_t* iteration) { team.post_iteration(*site, iteration); }
void __spansim_doacross_wait(Site* site, const std::int64_t* iteration) { team.await_iteration(*site, iteration); }

void __spansim_poll(Site* site, std::uint64_t changed, std::uint64_t stores) {
    team.poll(*site, changed != 0, stores != 0);
}

// ---- The race check ----

void __spansim_touch(Access* access, const void* address, std::uint64_t bytes) {
    if (bytes != 0) team.races().touch(*access, address_of(address), bytes);
}
void __spansim_touch_strided(Access* access, const void* base, std::int64_t stride_0, std::int64_t count_0,
                             std::int64_t stride_1, std::int64_t count_1, std::int64_t stride_2,
                             std::int64_t count_2) {
    team.races().touch(*access, address_of(base),
                       {{{stride_0, count_0}, {stride_1, count_1}, {stride_2, count_2}}});
}
[[gnu::flatten]] void __spansim_next_iteration() { team.separate_iterations(); }
std::uint64_t __spansim_needs_checks(Footprint* footprints, std::uint64_t count, std::uint64_t iterations) {
    return team.needs_checks({footprints, count}, iterations);
}

void __spansim_variable_begin(const void* address, std::uint64_t bytes) {
    team.races().begin_life(address_of(address), bytes, team.allocates_for_itself());
}
void __spansim_allocated(const void* address, std::uint64_t bytes) {
    if (address != nullptr) team.races().allocated(address_of(address), bytes, team.allocates_for_itself());
}
void __spansim_freed(const void* address) { team.races().freed(address_of(address)); }
void __spansim_pause_checks() { team.races().pause(); }
void __spansim_resume_checks() { team.races().resume(); }

}  // extern "C"
