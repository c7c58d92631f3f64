#pragma once

#include <map>

#include "isa/execute/lanes/layout.hpp"
#include "isa/execute/lanes/simd.hpp"
#include "isa/execute/storage.hpp"

namespace spansim {

/// Runs one thread's contractions as register-tiled matrix products, and keeps the parts of b that it had to pack.
class Multiplier {
public:
    /// Forgets what was packed, unless it is sure to hold still.
    void begin(const LaneJob& job, const TileLayout& layout);

    /// `a` and `b` say where the factors are for the first iteration. A plain sum has no `a`.
    void multiply(const Contraction& contraction, const Product& product, const TileAccess& a, const TileAccess& b,
                  float* sums);

private:
    struct Packed {
        Buffer floats;
        bool current = false;
    };

    void fill_steps(const Contraction& contraction, std::optional<std::size_t> factor, std::int64_t first,
                    std::int64_t depth, std::vector<std::int32_t>& steps) const;
    const float* packed(std::size_t access, const TileAccess& b, std::int64_t corner, std::int64_t columns,
                        std::int64_t first_step, std::int64_t pitch);

    const LaneJob* job_ = nullptr;
    bool reuses_b_ = false;
    std::vector<std::int32_t> a_steps_, b_steps_, packed_steps_;
    SparseRows sparse_;
    std::map<std::array<std::int64_t, 7>, Packed> packed_;
    std::size_t packed_bytes_ = 0;
};

}  // namespace spansim
