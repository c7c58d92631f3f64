#pragma once

#include <unordered_map>
#include <vector>

#include "sim/lower/core_code.hpp"

namespace spansim {

/// What a core runs between two accesses, or the part of that which lies in one segment of an AccessTrace.
struct Gap {
    /// `count` consecutive instructions, or `count` passes through a static loop that touches no memory.
    struct Part {
        const CoreInstruction* instructions = nullptr;
        const CoreNode* loop = nullptr;
        std::uint64_t count = 0;

        bool operator==(const Part&) const = default;
    };

    const CoreInstruction* from = nullptr;  ///< the access whose grant starts the gap, if one does
    std::vector<Part> parts;
    const CoreInstruction* to = nullptr;  ///< the access whose first request ends the gap, if one does
    bool ends_instance = false;
    Cycles unlisted_cycles = 0;  ///< see StreamSource
    CoreRegister registers = 1;  ///< of its program

    bool operator==(const Gap&) const = default;
};

using GapId = std::uint32_t;

/// Numbers gaps, so that equal ones are timed once.
class GapTable {
public:
    GapId intern(Gap gap) {
        const auto [entry, added] = ids_.try_emplace(std::move(gap), static_cast<GapId>(gaps_.size()));
        if (added) gaps_.push_back(&entry->first);
        return entry->second;
    }

    const Gap& operator[](GapId id) const { return *gaps_[id]; }
    std::size_t size() const { return gaps_.size(); }

private:
    struct Hash {
        std::size_t operator()(const Gap& gap) const {
            std::size_t hash = gap.unlisted_cycles;
            const auto mix = [&](const void* place, std::uint64_t count) {
                hash = (hash ^ hash >> 29 ^ std::hash<const void*>{}(place) ^ count << 48) * 0x9e3779b97f4a7c15;
            };
            mix(gap.from, 0);
            mix(gap.to, 0);
            for (const Gap::Part& part : gap.parts) mix(part.instructions, part.count);
            return hash;
        }
    };

    std::unordered_map<Gap, GapId, Hash> ids_;
    std::vector<const Gap*> gaps_;
};

}  // namespace spansim
