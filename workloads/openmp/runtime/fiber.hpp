#pragma once

#include <csetjmp>
#include <cstddef>
#include <cstdint>

/// Added to the address of each of the program's thread-local variables, to give the running thread's copy.
extern "C" std::intptr_t __spansim_thread_offset;

namespace spansim::openmp {

/// A stack and a copy of the program's thread-local variables. Fibers take turns on the one host thread.
class Fiber {
public:
    /// The fiber that the program started on.
    Fiber();
    /// A new one, which calls `entry` when it first gets a turn. `entry` never returns.
    explicit Fiber(void (*entry)());
    Fiber(const Fiber&) = delete;

    /// Suspends this fiber, which is running, until another switches back to it.
    void switch_to(Fiber& next);

    /// The lowest address that its stack may reach.
    std::uintptr_t stack_limit() const { return stack_limit_; }

private:
    std::jmp_buf resume_;
    void (*entry_)() = nullptr;  ///< null once it has started
    std::uintptr_t stack_limit_ = 0;
    std::intptr_t thread_offset_ = 0;
};

}  // namespace spansim::openmp
