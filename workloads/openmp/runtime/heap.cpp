// The plug-in reports the blocks that the program allocates itself. Those that a library allocates for it, as
// strdup does, are seen here, so that the race check does not take a block's new user to race with its last.

#include "workloads/openmp/runtime/team.hpp"

// A program that has its own malloc keeps it.
extern "C" __attribute__((weak)) void* malloc(std::size_t bytes) noexcept {
    using spansim::openmp::team;
    void* block = __libc_malloc(bytes);
    if (block != nullptr && team.races().active())
        team.races().reuse(reinterpret_cast<std::uintptr_t>(block), bytes, team.allocates_for_itself());
    return block;
}
