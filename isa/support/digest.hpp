#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "isa/support/random.hpp"

namespace spansim {

/// A fingerprint of a sequence of values, the same on every host. A workload reports one as a result whose name
/// ends in "_digest", so that `check` and `diff` notice when its predictions change.
class Digest {
public:
    void add(std::int64_t value) { state_ = Random(state_ ^ static_cast<std::uint64_t>(value)).bits(); }

    /// Hosts differ in the bits of a NaN, so all NaNs count as one value.
    void add(std::span<const float> values) {
        for (const float value : values) add(std::isnan(value) ? ~0U : std::bit_cast<std::uint32_t>(value));
    }

    /// The digest has 32 bits, which JSON and spreadsheets hold exactly.
    std::int64_t value() const { return static_cast<std::int64_t>(state_ >> 32); }

private:
    std::uint64_t state_ = 0;
};

}  // namespace spansim
