#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "workloads/openmp/runtime/shadow.hpp"
#include "workloads/openmp/runtime/trace.hpp"

namespace spansim::openmp {

/// Locks as bits. Two sets that share a bit are taken to share a lock, which can hide a race but never invents one.
using LockSet = std::uint16_t;
inline constexpr LockSet atomic_bit = 1 << 15, reduction_bit = 1 << 14;
inline LockSet lock_bit(std::uint32_t lock) { return static_cast<LockSet>(1U << lock % 13); }

/// Finds two accesses to one byte, at least one a write, that hold no lock in common and that `order` leaves
/// unordered. Accesses wait in their Access while they are consecutive: `flush` before `order` or `locks` changes.
class RaceCheck {
public:
    /// The part of its stack that a thread has to itself.
    struct Stack {
        std::uintptr_t limit = 0, top = 0;
        std::uintptr_t lowest_used = 0;
    };

    /// The frames that the running task has called, which lie below `top`.
    struct TaskStack {
        std::uintptr_t top = 0;
        Segment first = 0;  ///< the task's
    };

    struct Axis {
        std::int64_t stride, count;
    };

    Order order;
    Stack* stack = nullptr;
    TaskStack task_stack;  ///< kept only where one thread stands for all
    LockSet locks = 0;
    /// Whether one thread stands for all, and whether it is in code that all of them run.
    bool stands_for_all = false, replicated = false;
    /// Whether the running task has asked which thread it is on, and so may use that thread's own data.
    bool task_knows_thread = false;
    /// Called when a read under a lock meets a write under that lock, to acquire what the writer released.
    void (*observe_locks)() = nullptr;

    bool active() const { return active_; }
    void set_active(bool active);
    /// Around the initialisation of a static variable, which C++ makes all other threads wait for.
    void pause();
    void resume();

    void touch(Access& access, std::uintptr_t address, std::uint64_t bytes);
    /// The same at base + i x axes[0].stride + j x axes[1].stride + ...
    void touch(Access& access, std::uintptr_t base, std::array<Axis, most_strides> axes);
    void flush() {
        if (!waiting_.empty() || !races_.empty()) flush_waiting();
        known_before_ = 0;
    }
    void barrier();

    /// Sets `needs_check` for the accesses of a loop that a barrier follows, and says whether any does.
    bool needs_checks(std::span<Footprint> footprints, std::uint64_t iterations) const;

    /// A variable or a block of the heap begins. One that is `own` exists once for each thread.
    void begin_life(std::uintptr_t address, std::uint64_t bytes, bool own);
    void allocated(std::uintptr_t address, std::uint64_t bytes, bool own);
    /// The same for any call of malloc, which may be the run-time's own.
    void reuse(std::uintptr_t address, std::uint64_t bytes, bool own);
    void freed(std::uintptr_t address);
    /// The calls that used the stack below this address have returned.
    void forget_stack_below(std::uintptr_t address);
    /// These bytes are a reduction's variable, which tasks and threads may update at will until the next barrier.
    void allow_updates(std::uintptr_t address, std::uint64_t bytes) { reductions_[address] = address + bytes; }

private:
    using Blocks = std::map<std::uintptr_t, std::uintptr_t>;  ///< ends, by first address

    struct Code {
        const Access* access;
        LockSet locks;
    };

    struct Range {
        std::uintptr_t first, end;
    };

    /// The access that is being checked.
    struct Current {
        const Access& access;
        Cell cell;
        LockSet locks;
        std::uintptr_t address;
    };

    static const Blocks::value_type* block_at(const Blocks& blocks, std::uintptr_t address);

    void flush_waiting();
    void set_own(std::uintptr_t address, std::uint64_t bytes, bool own);
    std::uint16_t code_of(Access& access, LockSet held);
    bool is_own(std::uintptr_t address) const;
    void check(Access& access, std::uintptr_t first, std::uintptr_t end);
    void compare(const Shadow::Plane& plane, std::uintptr_t first, std::uintptr_t end, const Current& current);
    void record(Shadow::Plane& plane, std::uintptr_t first, std::uintptr_t end, const Current& current);
    void judge(Cell earlier, const Current& current);
    bool keeps(Cell earlier, const Current& current);
    void report(const Code& earlier, const Current& current, Order::Relation relation, bool same_loop);

    bool active_ = false;
    bool is_busy_ = false;      ///< while it is changing `shadow_` or `own_`, which `reuse` must then leave alone
    Segment known_before_ = 0;  ///< one that `order` has put before the present one since the last flush
    std::uint32_t pauses_ = 0;
    Shadow shadow_;
    std::vector<Access*> waiting_;
    std::vector<Code> codes_{{nullptr, 0}};
    std::unordered_map<std::uint64_t, std::uint16_t> code_numbers_;
    Blocks own_, large_blocks_, reductions_;
    /// What was accessed since the last barrier, while that is only a few reads.
    std::vector<Range> early_reads_;
    bool only_early_reads_ = true;
    std::map<std::string, std::string> races_;  ///< sentences, by variable
    std::uint64_t flushes_since_race_ = 0;
};

}  // namespace spansim::openmp
