#include "workloads/openmp/runtime/races.hpp"

#include <limits>

namespace spansim::openmp {
namespace {

constexpr std::size_t most_early_reads = 32;
/// After a race the program goes on for a little, so that one run names all the variables that need a cure.
constexpr std::size_t most_races = 8, flushes_after_race = 1000;
/// Smaller blocks of the heap are too many to be worth listing.
constexpr std::uint64_t large_block_bytes = 256;

bool has(const Access& access, std::uint32_t flags) { return (access.flags & flags) != 0; }

}  // namespace

[[gnu::noinline]] void RaceCheck::set_active(bool active) {
    flush();
    active_ = active;
    own_.clear();
}

void RaceCheck::pause() {
    flush();
    ++pauses_;
}

void RaceCheck::resume() {
    flush();
    --pauses_;
}

[[gnu::noinline]] void RaceCheck::barrier() {
    flush();
    if (!races_.empty()) stop();
    if (order.barrier()) shadow_.forget_all();
    reductions_.clear();
    early_reads_.clear();
    only_early_reads_ = true;
}

void RaceCheck::touch(Access& access, std::uintptr_t address, std::uint64_t bytes) {
    // Under a lock, a read may order what comes after it, so nothing waits.
    if (active_ && (locks != 0 || has(access, Access::atomic))) return check(access, address, address + bytes);
    if (!access.listed) {
        access.listed = true;
        waiting_.push_back(&access);
    }
    const std::uintptr_t end = access.first + access.bytes;
    if (!active_) {
        access.first = 0;  // The program then finds every address to be in range, and does not call again.
        access.bytes = std::numeric_limits<std::int64_t>::max();
    } else if (address <= end && address + bytes >= access.first) {
        access.first = std::min(access.first, address);
        access.bytes = std::max(end, address + bytes) - access.first;
    } else {
        if (access.bytes != 0) check(access, access.first, end);
        access.first = address;
        access.bytes = bytes;
    }
}

void RaceCheck::touch(Access& access, std::uintptr_t base, std::array<Axis, most_strides> axes) {
    if (!active_) return;
    for (Axis& axis : axes) {
        if (axis.stride < 0) base += axis.stride * (axis.count - 1);
        axis.stride = std::abs(axis.stride);
    }
    std::ranges::sort(axes, {}, &Axis::stride);
    std::int64_t bytes = access.size;
    for (Axis& axis : axes)
        if (axis.stride <= bytes) bytes += axis.stride * (std::exchange(axis.count, 1) - 1);
    for (std::int64_t k = 0; k < axes[2].count; ++k)
        for (std::int64_t j = 0; j < axes[1].count; ++j)
            for (std::int64_t i = 0; i < axes[0].count; ++i)
                touch(access, base + k * axes[2].stride + j * axes[1].stride + i * axes[0].stride, bytes);
}

[[gnu::noinline]] void RaceCheck::flush_waiting() {
    for (Access* access : waiting_) {
        if (active_) check(*access, access->first, access->first + access->bytes);
        access->first = access->bytes = 0;
        access->listed = false;
    }
    waiting_.clear();
    if (!races_.empty() && ++flushes_since_race_ == flushes_after_race) stop();
}

[[gnu::noinline]] std::uint16_t RaceCheck::code_of(Access& access, LockSet held) {
    const auto [entry, added] = code_numbers_.try_emplace(reinterpret_cast<std::uintptr_t>(&access) << 16 | held,
                                                          static_cast<std::uint16_t>(codes_.size()));
    if (added && codes_.size() > std::numeric_limits<std::uint16_t>::max())
        fail(Failure::refusal, access.place,
             "the race check has met 65,536 different loads and stores, which is its limit; use --allow-races");
    if (added) codes_.push_back({&access, held});
    access.locks = held;
    return access.code = entry->second;
}

const RaceCheck::Blocks::value_type* RaceCheck::block_at(const Blocks& blocks, std::uintptr_t address) {
    if (blocks.empty() || address < blocks.begin()->first) return nullptr;
    const auto block = std::prev(blocks.upper_bound(address));
    return address < block->second ? &*block : nullptr;
}

bool RaceCheck::is_own(std::uintptr_t address) const {
    return stands_for_all &&
           ((address >= stack->limit && address < stack->top) || block_at(own_, address) != nullptr);
}

[[gnu::flatten, gnu::noinline]] void RaceCheck::check(Access& access, std::uintptr_t first, std::uintptr_t end) {
    if (pauses_ != 0 || (!order.in_task() && !order.has_unjoined_tasks() && is_own(first))) return;
    // Only a task's descendants can reach its frames, and those that it has yet to create come after this access.
    if (first < task_stack.top && first >= stack->limit && !order.has_unjoined_tasks_after(task_stack.first))
        return;
    if (first >= stack->limit && first < stack->lowest_used) stack->lowest_used = first;
    is_busy_ = true;
    const bool writes = has(access, Access::writes);
    const LockSet held = locks | (has(access, Access::atomic) ? atomic_bit : 0);
    const std::uint16_t code = access.code != 0 && access.locks == held ? access.code : code_of(access, held);
    const Current current{access, {order.now(), code}, held, first};
    if (writes && replicated && held == 0 && !is_own(first))
        report({&access, 0}, current, Order::Relation::other_thread, false);
    if (only_early_reads_) {
        early_reads_.push_back({first, end});
        only_early_reads_ = !writes && early_reads_.size() <= most_early_reads;
    }

    for (std::uintptr_t next = 0; first < end; first = next) {
        next = std::min(end, (first | (Shadow::page_bytes - 1)) + 1);
        Shadow::Page& page = shadow_.page(first);
        if (page.writes.newest >= order.oldest()) compare(page.writes, first, next, current);
        if (writes && page.reads.newest >= order.oldest()) compare(page.reads, first, next, current);
        record(writes ? page.writes : page.reads, first, next, current);
    }
    is_busy_ = false;
}

void RaceCheck::compare(const Shadow::Plane& plane, std::uintptr_t first, std::uintptr_t end,
                        const Current& current) {
    if (plane.cells == nullptr) return judge(plane.uniform, current);
    const Cell* last = plane.cells + ((end - 1) % Shadow::page_bytes >> plane.shift);
    const Segment oldest = order.oldest(), now = order.now();
    Cell judged{};
    for (const Cell* cell = plane.cells + (first % Shadow::page_bytes >> plane.shift); cell <= last; ++cell) {
        const Segment segment = cell->segment;
        if (segment == now || segment == known_before_ || segment < oldest || *cell == judged) continue;
        judge(judged = *cell, current);
    }
}

[[gnu::noinline]] void RaceCheck::judge(Cell earlier, const Current& current) {
    if (earlier.segment < order.oldest()) return;
    const Code& code = codes_[earlier.code];
    if ((code.locks & current.locks) != 0) {
        if (has(current.access, Access::observes) && (code.locks & locks) != 0) observe_locks();
        return;
    }
    if (earlier.segment == order.now()) return;
    const Order::Relation relation = order.relation(earlier.segment);
    if (relation == Order::Relation::before) {
        if (locks == 0) known_before_ = earlier.segment;
        return;
    }
    if (relation == Order::Relation::other_thread && is_own(current.address)) return;
    if (task_knows_thread && order.same_thread(earlier.segment)) return;
    if (block_at(reductions_, current.address) != nullptr || order.follows(earlier.segment)) return;
    report(code, current, relation, order.in_this_loop(earlier.segment));
}

/// Only one earlier access is kept, so it should be the one that a later access is likelier to race with: one that
/// holds no lock, or else one that is not ordered before this one.
bool RaceCheck::keeps(Cell earlier, const Current& current) {
    constexpr std::size_t short_search = 8;
    if (earlier.segment < order.oldest()) return false;
    const bool was_locked = codes_[earlier.code].locks != 0, is_locked = current.locks != 0;
    if (has(current.access, Access::writes)) {
        if (!was_locked || !is_locked) return false;  // A read under the lock must find a write under it.
    } else if (was_locked != is_locked) {
        return is_locked;
    }
    if (earlier.segment == order.now()) return true;
    if (earlier.segment == known_before_) return false;
    const Order::Relation relation = order.relation(earlier.segment);
    return relation != Order::Relation::before &&
           !(order.has_acquired() && order.follows(earlier.segment, short_search));
}

void RaceCheck::record(Shadow::Plane& plane, std::uintptr_t first, std::uintptr_t end, const Current& current) {
    const bool replaces_all =
        plane.newest < order.oldest() || (current.locks == 0 && has(current.access, Access::writes));
    const bool is_whole_page = end - first == Shadow::page_bytes;
    if (!replaces_all && plane.cells == nullptr && keeps(plane.uniform, current)) return;
    if (is_whole_page && (replaces_all || plane.cells == nullptr)) return plane.fill(current.cell);

    plane.refine(__builtin_ctzl(first | end | 1U << Shadow::coarsest));
    plane.newest = std::max(plane.newest, current.cell.segment);
    const std::span cells(plane.cells + (first % Shadow::page_bytes >> plane.shift), (end - first) >> plane.shift);
    if (replaces_all) return std::fill(cells.begin(), cells.end(), current.cell);
    Cell judged{};
    bool is_kept = false, any_kept = false;
    for (Cell& cell : cells) {
        if (cell == current.cell) continue;
        if (cell != judged) any_kept |= is_kept = keeps(judged = cell, current);
        if (!is_kept) cell = current.cell;
    }
    if (is_whole_page && !any_kept) plane.fill(current.cell);
}

[[gnu::noinline]] void RaceCheck::report(const Code& earlier, const Current& current, Order::Relation relation,
                                         bool same_loop) {
    const Access &first = *earlier.access, &second = current.access;
    const std::string name = *second.variable != '\0' ? second.variable : first.variable;
    if (races_.contains(name)) return;

    const bool is_scalar = !has(first, Access::element) && !has(second, Access::element);
    const bool updates = has(first, Access::updates) && has(second, Access::updates);
    const bool is_loop_counter = has(first, Access::updates) && has(second, Access::writes) && !updates;
    const std::string item = name.empty() ? "..." : name;
    std::string cure;
    if (((earlier.locks | current.locks) & ~reduction_bit) != 0)
        cure = earlier.locks != 0 && current.locks != 0
                   ? "Guard both with the same lock, `critical` name or `atomic`"
                   : "Only one of them is guarded: guard both, or put a barrier between them";
    else if (name.empty() && relation != Order::Relation::unjoined_task)
        cure = "Give each thread an object of its own, or guard it with `critical`";
    else if (relation == Order::Relation::unjoined_task && !(updates && is_scalar))
        cure =
            "A `taskwait` or a `depend` clause may be missing, or the task may need `firstprivate(" + item + ")`";
    else if (updates && is_scalar && !is_loop_counter)
        cure = "Use `reduction(...: " + item + ")` or `atomic`, or `private(" + item + ")` if it is a temporary";
    else if (!same_loop && std::string_view(first.place) != second.place && !order.in_task())
        cure = "A barrier may be missing between them, as after `nowait` or `master`";
    else if (is_scalar && !same_loop && &first == &second)
        cure = "Make it `private(" + item + ")`, or let one thread write it, in `single`";
    else if (is_scalar)
        cure = "Make it `private(" + item +
               ")` or declare it inside the construct; for a maximum or the like, use `reduction`";
    else if (updates)
        cure = "Use `atomic`, or a `reduction` of the array";
    else if (has(first, Access::writes) && has(second, Access::writes))
        cure = "Both write one element: give each its own, or make a scratch array `private`";
    else
        cure = "They depend on one another: write to a second array, or make a scratch array `private`";

    const auto verb = [](const Access& access) { return has(access, Access::writes) ? "writes" : "reads"; };
    const char* who = relation == Order::Relation::unjoined_task ? "task" : same_loop ? "iteration" : "thread";
    races_[name] = std::string("race on ") + (name.empty() ? "memory" : "`" + name + "`") + ": one " + who + " " +
                   verb(first) + " it at " + first.place + " while another " + verb(second) + " it at " +
                   second.place + ". " + cure + ".\n";
    std::string message;
    for (const auto& race : races_) message += race.second;
    log_failure(Failure::race,
                message + "A program that races has no speed-up. To time it anyway, give --allow-races");
    if (races_.size() == most_races) stop();
}

bool RaceCheck::needs_checks(std::span<Footprint> footprints, std::uint64_t iterations) const {
    const auto whole = [&](const Footprint& footprint) -> Range {
        if ((footprint.flags & Footprint::in_block) != 0) {
            const auto* block = block_at(large_blocks_, footprint.first);
            return block == nullptr ? Range{0, UINTPTR_MAX} : Range{block->first, block->second};
        }
        const std::int64_t travel = footprint.stride * static_cast<std::int64_t>(iterations - 1);
        const Range range{footprint.first + std::min<std::int64_t>(travel, 0),
                          footprint.end + std::max<std::int64_t>(travel, 0)};
        return footprint.first < footprint.end && range.first < range.end ? range : Range{0, UINTPTR_MAX};
    };
    const auto overlap = [](Range a, Range b) { return a.first < b.end && b.first < a.end; };
    // Both stay inside a window that moves on by at least its own width.
    const auto in_step = [](const Footprint& a, const Footprint& b) {
        return a.stride == b.stride && a.first < a.end && b.first < b.end &&
               std::max(a.end, b.end) - std::min(a.first, b.first) <=
                   static_cast<std::uint64_t>(std::abs(a.stride));
    };

    const bool is_alone = stands_for_all && only_early_reads_;
    for (Footprint& footprint : footprints) footprint.needs_check = !is_alone;
    bool any = !is_alone;
    for (Footprint& write : footprints) {
        if (!is_alone || (write.flags & Footprint::writes) == 0) continue;
        const Range written = whole(write);
        if (write.stride == 0 && written.first != 0 && is_own(written.first)) continue;
        for (const Range& read : early_reads_)
            if (overlap(written, read)) any = (write.needs_check = 1) != 0;
        for (Footprint& other : footprints)
            if ((other.flags & Footprint::apart) == 0 && !in_step(write, other) && overlap(written, whole(other)))
                any = (write.needs_check = other.needs_check = 1) != 0;
    }
    return any;
}

void RaceCheck::begin_life(std::uintptr_t address, std::uint64_t bytes, bool own) {
    if (!active_) return;
    flush();
    shadow_.forget(address, address + bytes, order.oldest());
    if (own) set_own(address, bytes, true);
}

void RaceCheck::reuse(std::uintptr_t address, std::uint64_t bytes, bool own) {
    if (is_busy_) return;
    shadow_.forget(address, address + bytes, order.oldest());
    set_own(address, bytes, own);
}

void RaceCheck::set_own(std::uintptr_t address, std::uint64_t bytes, bool own) {
    if (!stands_for_all) return;
    is_busy_ = true;
    if (const auto* stale = block_at(own_, address)) own_.erase(stale->first);
    own_.erase(own_.lower_bound(address), own_.lower_bound(address + bytes));
    if (own) own_[address] = address + bytes;
    is_busy_ = false;
}

void RaceCheck::allocated(std::uintptr_t address, std::uint64_t bytes, bool own) {
    if (bytes >= large_block_bytes) {
        // A library may have freed what was here before.
        if (const auto* stale = block_at(large_blocks_, address)) large_blocks_.erase(stale->first);
        large_blocks_.erase(large_blocks_.lower_bound(address), large_blocks_.lower_bound(address + bytes));
        large_blocks_[address] = address + bytes;
    }
    begin_life(address, bytes, own);
}

void RaceCheck::freed(std::uintptr_t address) {
    const auto block = large_blocks_.find(address);
    if (block != large_blocks_.end()) {
        begin_life(address, block->second - address, false);
        large_blocks_.erase(block);
    }
    if (!own_.contains(address)) return;
    flush();
    own_.erase(address);
}

[[gnu::noinline]] void RaceCheck::forget_stack_below(std::uintptr_t address) {
    if (stack->lowest_used >= address) return;
    shadow_.forget(stack->lowest_used, address, order.oldest());
    stack->lowest_used = address;
}

}  // namespace spansim::openmp
