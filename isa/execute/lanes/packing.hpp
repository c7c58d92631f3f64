#pragma once

#include <map>

#include "isa/execute/lanes/layout.hpp"
#include "isa/execute/storage.hpp"

namespace spansim {

/// Part of a nest's factor b: element (k, c) is element corner + offsets[k] + c x stride of its array.
struct FactorBlock {
    NestElement b;
    std::int64_t corner = 0, stride = 0, columns = 0;
    std::span<const std::int32_t> offsets;
    std::int64_t first_iteration = 0;  ///< of the nest; it tells blocks with different offsets apart
};

/// One thread's copies of blocks, as floats with their columns side by side, which is how native code needs them.
class PackedBlocks {
public:
    /// Forgets the blocks that may have changed since the job before.
    void begin(const LaneJob& job);
    /// Element (k, c) lies at k x pitch + c. The copy is good until the next call, and is kept if it is `reused`.
    const float* pack(const FactorBlock& block, std::int64_t pitch, bool reused);
    /// Frees large copies, unless a further batch may use them.
    void end();

private:
    struct Copy {
        Buffer floats;
        bool current = false;
    };

    void clear();

    const LaneJob* job_ = nullptr;
    std::map<std::array<std::int64_t, 7>, Copy> copies_;  ///< by the block's access, and then all else about it
    std::size_t bytes_ = 0;
};

}  // namespace spansim
