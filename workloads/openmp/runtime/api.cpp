// OpenMP's own functions, but for locks, which the plug-in replaces. plugin/constructs.cpp lists these names.

#include <chrono>

#include "workloads/openmp/runtime/team.hpp"

using spansim::openmp::team;

namespace {

constexpr int dynamic_schedule = 2, any_number_of_levels = 255;

int schedule_kind = dynamic_schedule, schedule_chunk = 1;
bool adjusts_threads = false;

}  // namespace

extern "C" {

int omp_get_thread_num() { return team.shares() ? static_cast<int>(team.thread_number()) : 0; }
int omp_get_num_threads() { return team.shares() ? static_cast<int>(team.size()) : 1; }
int omp_get_max_threads() { return static_cast<int>(team.default_threads()); }
int omp_get_num_procs() { return static_cast<int>(team.cores()); }
int omp_get_thread_limit() { return std::numeric_limits<int>::max(); }
void omp_set_num_threads(int threads) { team.set_default_threads(std::max(threads, 1)); }
void omp_set_dynamic(int adjusts) { adjusts_threads = adjusts != 0; }
int omp_get_dynamic() { return adjusts_threads; }

int omp_in_parallel() { return __spansim_in_team != 0 && team.size() > 1; }
int omp_in_final() { return team.in_final(); }
int omp_get_level() { return static_cast<int>(team.level()); }
int omp_get_active_level() { return omp_in_parallel(); }
void omp_set_nested(int allowed) { team.allow_nesting(allowed != 0); }
int omp_get_nested() { return team.allows_nesting(); }
void omp_set_max_active_levels(int levels) { team.allow_nesting(levels > 1); }
int omp_get_max_active_levels() { return team.allows_nesting() ? any_number_of_levels : 1; }

void omp_set_schedule(int kind, int chunk) {
    schedule_kind = kind;
    schedule_chunk = chunk;
}

void omp_get_schedule(int* kind, int* chunk) {
    *kind = schedule_kind;
    *chunk = schedule_chunk;
}

// There is one team, on the host, with no places and no cancellation.
int omp_get_num_teams() { return 1; }
int omp_is_initial_device() { return 1; }
int omp_get_team_num() { return 0; }
int omp_get_num_devices() { return 0; }
int omp_get_default_device() { return 0; }
int omp_get_initial_device() { return 0; }
int omp_get_cancellation() { return 0; }
int omp_get_proc_bind() { return 0; }
int omp_get_num_places() { return 0; }
int omp_get_place_num() { return -1; }
int omp_get_max_task_priority() { return spansim::openmp::Word::largest_operand; }

double omp_get_wtime() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double omp_get_wtick() { return std::chrono::duration<double>(std::chrono::steady_clock::duration(1)).count(); }

// Every allocator is the heap.
extern const std::uintptr_t omp_null_allocator = 0, omp_default_mem_alloc = 1, omp_large_cap_mem_alloc = 2,
                            omp_const_mem_alloc = 3, omp_high_bw_mem_alloc = 4, omp_low_lat_mem_alloc = 5;

void* omp_alloc(std::size_t bytes, std::uintptr_t) { return std::malloc(bytes); }
void* omp_calloc(std::size_t count, std::size_t bytes, std::uintptr_t) { return std::calloc(count, bytes); }
void* omp_aligned_alloc(std::size_t alignment, std::size_t bytes, std::uintptr_t) {
    return std::aligned_alloc(alignment, spansim::divide_up(bytes, alignment) * alignment);
}
void omp_free(void* block, std::uintptr_t) { std::free(block); }

}  // extern "C"
