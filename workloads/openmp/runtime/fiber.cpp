#include "workloads/openmp/runtime/fiber.hpp"

#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>

#include "workloads/openmp/runtime/trace.hpp"

extern "C" {
std::intptr_t __spansim_thread_offset;
}

namespace spansim::openmp {
namespace {

constexpr std::size_t fiber_stack_bytes = std::size_t{64} << 20, guard_bytes = 1 << 16;

char* map_pages(std::size_t bytes) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) fail(Failure::refusal, "", "the host has no memory for the stacks of so many threads");
    return static_cast<char*>(pages);
}

/// Gives the executable, which is the first object listed, a new block of thread-local variables.
int copy_thread_locals(dl_phdr_info* object, std::size_t, void* offset) {
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
        if (segment.p_type != PT_TLS || segment.p_memsz == 0) continue;
        char* copy = map_pages(segment.p_memsz);
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        std::memcpy(copy, reinterpret_cast<const void*>(object->dlpi_addr + segment.p_vaddr), segment.p_filesz);
        *static_cast<std::intptr_t*>(offset) = copy - static_cast<char*>(object->dlpi_tls_data);
    }
    return 1;
}

}  // namespace

Fiber::Fiber() {
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    stack_limit_ = reinterpret_cast<std::uintptr_t>(&limit) - std::min<rlim_t>(limit.rlim_cur, rlim_t{1} << 32);
}

Fiber::Fiber(void (*entry)()) : entry_(entry) {
    char* stack = map_pages(fiber_stack_bytes);
    mprotect(stack, guard_bytes, PROT_NONE);
    stack_limit_ = reinterpret_cast<std::uintptr_t>(stack);
    dl_iterate_phdr(copy_thread_locals, &thread_offset_);
}

// swapcontext makes a system call at every switch, so only a fiber's start goes through a context.
void Fiber::switch_to(Fiber& next) {
    if (_setjmp(resume_) != 0) return;
    __spansim_thread_offset = next.thread_offset_;
    if (next.entry_ == nullptr) _longjmp(next.resume_, 1);
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack.ss_sp = reinterpret_cast<void*>(next.stack_limit_);  // NOLINT(performance-no-int-to-ptr)
    start.uc_stack.ss_size = fiber_stack_bytes;
    makecontext(&start, next.entry_, 0);
    next.entry_ = nullptr;
    setcontext(&start);
}

}  // namespace spansim::openmp
