#pragma once

#include <vector>

#include "sim/result.hpp"

namespace spansim {

struct RequestCounts {
    std::uint64_t asked = 0;  ///< retries included
    std::uint64_t refused = 0;
};

struct OffchipCounts {
    std::uint64_t misses = 0;
    std::uint64_t bytes = 0;
    Cycles waited = 0;  ///< for lines to arrive; not counted by array

    OffchipTraffic traffic() const { return {misses, bytes}; }
};

/// What a memory counts during a run.
struct MemoryCounts {
    std::vector<RequestCounts> by_bank, by_array;
    std::vector<OffchipCounts> offchip_by_core, offchip_by_array;

    /// Adds `times` copies of `later` less `earlier`, which may be empty.
    void add(const MemoryCounts& later, const MemoryCounts& earlier, std::uint64_t times) {
        const auto add_field = [&]<class Item>(std::vector<Item> MemoryCounts::*list, std::uint64_t Item::*field) {
            (this->*list).resize((later.*list).size());
            for (std::size_t i = 0; i < (later.*list).size(); ++i) {
                const std::uint64_t change =
                    (later.*list)[i].*field - ((earlier.*list).empty() ? 0 : (earlier.*list)[i].*field);
                (this->*list)[i].*field = checked_add((this->*list)[i].*field, checked_multiply(change, times));
            }
        };
        for (const auto list : {&MemoryCounts::by_bank, &MemoryCounts::by_array})
            for (const auto field : {&RequestCounts::asked, &RequestCounts::refused}) add_field(list, field);
        for (const auto list : {&MemoryCounts::offchip_by_core, &MemoryCounts::offchip_by_array})
            for (const auto field : {&OffchipCounts::misses, &OffchipCounts::bytes, &OffchipCounts::waited})
                add_field(list, field);
    }
};

/// Counts of 0, of the sizes that a memory of this machine needs.
inline MemoryCounts no_counts(const Machine& machine, std::size_t arrays, bool offchip) {
    return {std::vector<RequestCounts>(machine.memory.banks), std::vector<RequestCounts>(arrays),
            std::vector<OffchipCounts>(offchip ? machine.cores : 0),
            std::vector<OffchipCounts>(offchip ? arrays : 0)};
}

}  // namespace spansim
