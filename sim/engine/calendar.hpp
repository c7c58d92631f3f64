#pragma once

#include <algorithm>
#include <array>
#include <queue>
#include <span>
#include <vector>

#include "sim/schedule/ledger.hpp"

namespace spansim {

/// Items by the cycle in which they are due. The next few cycles are a ring of plain lists, so that the usual
/// item costs one store; the others wait in a heap.
template <class Item>
class Calendar {
public:
    /// It must never hold more than `capacity` items for one cycle.
    explicit Calendar(std::size_t capacity) {
        const std::size_t spacing = capacity + 9;  // so that the lists do not all share the host's cache sets
        items_.resize(spacing * ring);
        for (std::size_t slot = 0; slot < ring; ++slot) starts_[slot] = &items_[slot * spacing];
        clear();
    }
    Calendar(const Calendar&) = delete;
    Calendar& operator=(const Calendar&) = delete;

    void clear() {
        ends_ = starts_;
        later_ = {};
        first_later_ = never;
    }

    /// Due `delay` cycles after `now`.
    void add(Cycles now, Cycles delay, const Item& item) {
        if (delay < ring) [[likely]]
            *ends_[(now + delay) % ring]++ = item;
        else
            add_later(checked_add(now, delay), item);
    }

    /// Adds one cycle's items. Neighbours tend to have equal delays, and while they do it keeps the end of their
    /// list in a register. Flush it before the calendar is used in any other way.
    class Writer {
    public:
        Writer(Calendar& calendar, Cycles now) : calendar_(calendar), now_(now) {}

        [[gnu::always_inline]] void add(Cycles delay, const Item& item) {
            if (delay != delay_) {
                flush();
                if (delay >= ring) return calendar_.add(now_, delay, item);
                delay_ = delay;
                end_ = calendar_.ends_[(now_ + delay) % ring];
            }
            *end_++ = item;
        }

        [[gnu::always_inline]] void flush() {
            if (delay_ != 0) calendar_.ends_[(now_ + delay_) % ring] = end_;
            delay_ = 0;
        }

    private:
        Calendar& calendar_;
        Cycles now_;
        Cycles delay_ = 0;  ///< of the latest items, or 0 after a flush; no item's delay may be 0
        Item* end_ = nullptr;
    };

    /// Removes the items due at `now`, where no earlier one remains. They stay readable until an item is added
    /// with no delay, or in a later cycle.
    std::span<const Item> take(Cycles now) {
        Item*& end = ends_[now % ring];
        if (now == first_later_) [[unlikely]]
            bring_forward(end);
        const std::span<const Item> due(starts_[now % ring], end);
        end = starts_[now % ring];
        return due;
    }

    /// Removes every item, and gives each with the cycle in which it is due. None is due before `now`.
    std::vector<std::pair<Cycles, Item>> take_all(Cycles now) {
        std::vector<std::pair<Cycles, Item>> all;
        for (Cycles cycle = next(now); cycle != never; cycle = next(cycle))
            for (const Item& item : take(cycle)) all.emplace_back(cycle, item);
        return all;
    }

    /// The first cycle from `now` on in which an item is due, or `limit` if that is earlier.
    Cycles next(Cycles now, Cycles limit = never) const {
        limit = std::min(limit, first_later_);
        for (Cycles cycle = now; cycle < limit && cycle - now < ring; ++cycle)
            if (ends_[cycle % ring] != starts_[cycle % ring]) return cycle;
        return limit;
    }

private:
    static constexpr std::size_t ring = 64;

    struct Later {
        Cycles due;
        Item item;

        bool operator<(const Later& other) const { return due > other.due; }
    };

    [[gnu::noinline]] void add_later(Cycles due, Item item) {
        later_.push({due, item});
        first_later_ = later_.top().due;
    }

    [[gnu::noinline]] void bring_forward(Item*& end) {
        for (; !later_.empty() && later_.top().due == first_later_; later_.pop()) *end++ = later_.top().item;
        first_later_ = later_.empty() ? never : later_.top().due;
    }

    std::vector<Item> items_;
    std::array<Item*, ring> starts_{}, ends_{};
    std::priority_queue<Later> later_;
    Cycles first_later_ = never;
};

}  // namespace spansim
