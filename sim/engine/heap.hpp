#pragma once

#include <vector>

namespace spansim {

/// Adds to a heap that has its earliest item first. std::push_heap reads the new item back from memory, where the
/// host must wait for its fields to arrive.
template <class Item, class IsLater>
void push_item(std::vector<Item>& heap, const Item& item, const IsLater& is_later) {
    std::size_t hole = heap.size();
    heap.emplace_back();
    for (; hole != 0 && is_later(heap[(hole - 1) / 2], item); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    heap[hole] = item;
}

/// Takes the earliest item. std::pop_heap branches on which child is earlier, and the host mispredicts that half
/// the time.
template <class Item, class IsLater>
Item pop_least(std::vector<Item>& heap, const IsLater& is_later) {
    const Item earliest = heap.front();
    const std::size_t last = heap.size() - 1;
    std::size_t hole = 0;
    for (std::size_t child = 1; child < last; child = 2 * hole + 1) {
        child += static_cast<std::size_t>(is_later(heap[child], heap[child + 1]));
        if (!is_later(heap[last], heap[child])) break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = heap[last];
    heap.pop_back();
    return earliest;
}

}  // namespace spansim
