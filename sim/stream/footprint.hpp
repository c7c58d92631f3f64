#pragma once

// The addresses that a stretch of work touches, without its accesses one by one.

#include <map>

#include "sim/stream/trace_cursor.hpp"

namespace spansim {

/// Runs of `bytes` consecutive bytes, one at `first` plus each combination of steps along the axes.
struct AddressBox {
    struct Axis {
        std::uint64_t stride = 0, count = 1;

        auto operator<=>(const Axis&) const = default;
    };

    std::uint64_t first = 0, bytes = 0;
    std::vector<Axis> axes;  ///< the shortest stride first
    ArrayId array = 0;
    bool writes = false;

    /// About how many lines it touches.
    double lines(std::uint64_t line_bytes) const;
};

/// Finds the boxes of traces that need no gathered values. A box spans any hole that is shorter than a line.
class Footprints {
public:
    explicit Footprints(std::uint64_t line_bytes) : line_bytes_(line_bytes) {}

    /// Adds the boxes of `count` instances, from the one that the cursor has open. They must share its profile.
    void add_instances(const TraceCursor& cursor, std::uint64_t count, std::vector<AddressBox>& boxes);
    /// Adds the boxes of some passes through a repeat that the cursor stands in.
    void add_passes(const TraceCursor& cursor, std::size_t repeat, std::uint64_t first, std::uint64_t count,
                    std::vector<AddressBox>& boxes);

    /// Replaces boxes that lie side by side or overlap, as those of neighbouring cores do, by one that holds them.
    void merge(std::vector<AddressBox>& boxes) const;

private:
    struct ValueRange {
        std::uint64_t first = 0, count = 1;
    };

    /// Evenly spaced accesses of one segment. The box lacks the value of the base.
    struct Pattern {
        std::uint32_t base = 0;
        AddressBox box;
    };

    const std::vector<Pattern>& patterns_of(const TraceCursor& cursor, std::size_t item);
    void add_items(const TraceCursor& cursor, std::size_t first, std::size_t end, std::vector<ValueRange> variables,
                   std::vector<AddressBox>& boxes);
    bool absorb(AddressBox& box, const AddressBox& next) const;
    void join_axes(AddressBox& box) const;

    std::uint64_t line_bytes_;
    std::map<std::pair<ProfileId, std::size_t>, std::vector<Pattern>> patterns_;
};

}  // namespace spansim
