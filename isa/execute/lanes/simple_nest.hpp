#pragma once

// Recognises the loops for which the lane interpreters have native code.

#include <map>
#include <set>
#include <span>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

struct CountedLoop {
    IndexId index = 0;
    std::int64_t trips = 0;
};

/// An element that a SimpleNest loads or updates in each iteration.
struct NestElement {
    std::size_t access = 0;  ///< in LaneCode::accesses
    /// The access that loads its one computed subscript, if the nest itself loads that.
    std::optional<std::size_t> table;
    /// Subtracted from an 8-bit element.
    std::int32_t zero_point = 0;
};

/// Counted loops around a body so simple that native code can run the whole nest. The body is one of
///
///     sum += a x b    sum += b    target += a x b    target += scale x b    target += b
///
/// where `sum` and `scale` are registers, `target` is an element, and a and b are elements of arrays that the
/// kernel only reads. All are floats, except that 8-bit a and b may be multiplied into an integer sum.
struct SimpleNest {
    std::vector<CountedLoop> loops;
    std::int64_t depth = 1;  ///< the product of their trips
    /// A nest with a target may do some of its loads, and then the rest of its body in these short further loops.
    std::vector<CountedLoop> inner_loops;
    std::vector<NestElement> factors;  ///< b, or a and b in either order
    std::optional<Register> sum, scale;
    std::optional<NestElement> target;
    bool integers = false;
    /// Set if the statement before the nest sets a float sum to this constant.
    std::optional<float> start;
};

/// The product of the trips, or 0 if that overflows.
std::int64_t iterations_of(std::span<const CountedLoop> loops);
/// The loops of a nest, inner ones too, that move an address: that of the longest stride first.
std::vector<CountedLoop> loops_moving(const SimpleNest& nest, const Affine& affine);

/// What matching a loop must know of the whole kernel.
struct KernelFacts {
    std::span<const ArrayInfo> arrays;
    std::map<Register, int> mentions;  ///< from count_mentions
    std::set<ArrayId> arrays_written;
    std::map<const Instruction*, std::size_t> accesses;  ///< the place of each in LaneCode::accesses
};

/// The nest of which this counted loop is the outermost, if it has one of the forms.
std::optional<SimpleNest> match_simple_nest(const Statement& loop, const KernelFacts& facts);

/// By Register, how often a block reads or writes it.
std::map<Register, int> count_mentions(const Block& block);
/// Whether there are only instructions, with no loop or branch.
bool is_straight(std::span<const Statement> block);
inline bool is_one_loop(const Block& block) { return block.size() == 1 && block[0].is_counted_loop(); }

}  // namespace spansim
