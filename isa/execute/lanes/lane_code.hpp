#pragma once

// A kernel in the form that the lane interpreters run. They run a warp of instances in lockstep, one to a SIMD
// lane.

#include <span>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

/// A register with a lane for each instance of a warp. The kernel's own come first, then literals and indices.
using LaneRegister = std::uint32_t;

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
    std::optional<LaneRegister> sum, scale;
    std::optional<NestElement> target;
    bool integers = false;
    /// False if the sum is known to start as some other value.
    bool may_start_at_negative_zero = true;
};

/// The product of the trips, or 0 if that overflows.
std::int64_t iterations_of(std::span<const CountedLoop> loops);
/// The loops of a nest, inner ones too, that move an address: that of the longest stride first.
std::vector<CountedLoop> loops_moving(const SimpleNest& nest, const Affine& affine);

struct LaneStep {
    enum class Kind : std::uint8_t { compute, load, store, loop, condition, exit };

    Kind kind = Kind::compute;
    Opcode opcode = Opcode::imove;
    LaneRegister result = 0;
    /// Those of an instruction; a loop's begin and end; the test of a condition or an exit.
    std::array<LaneRegister, 3> operands{};
    std::size_t access = 0;  ///< in LaneCode::accesses
    /// The result's register stems from outside a branch around this step, so lanes that did not take that branch
    /// must keep their values.
    bool merges = false;

    CountedLoop loop;  ///< without trips if the bounds are computed
    bool counted = false, exits = false;
    std::vector<LaneStep> body, otherwise;
    std::optional<std::size_t> nest;  ///< in LaneCode::nests, if this loop is the outermost of one

    /// For a loop with computed bounds whose iterations depend on one another only through steps of the form
    /// `sum = sum op value`: those steps, which are then not in `body`, and the registers that `body` reads but
    /// does not write.
    std::vector<LaneStep> reductions;
    std::vector<LaneRegister> inputs;
};

struct LaneCode {
    /// In a static kernel, loops that make up the whole kernel become further axes if their iterations are
    /// independent. In any other, every instance axis and every loop with computed bounds has an index register.
    LaneCode(KernelCode kernel, std::span<const ArrayInfo> arrays);

    std::vector<std::int64_t> extents;
    std::vector<LaneStep> steps;
    std::vector<Access> accesses;
    std::vector<SimpleNest> nests;
    std::vector<std::pair<LaneRegister, Word>> literals;
    std::vector<std::optional<LaneRegister>> index_registers;  ///< by IndexId
    LaneRegister register_count = 0;
};

}  // namespace spansim
