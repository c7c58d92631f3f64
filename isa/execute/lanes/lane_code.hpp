#pragma once

// A kernel in the form that the lane interpreters take. They execute a warp at a time: a block of instances that go
// in lockstep, one to a SIMD lane.

#include <span>
#include <vector>

#include "isa/execute/lanes/simple_nest.hpp"

namespace spansim {

/// A register with a lane for each instance of a warp. The kernel's own come first, then literals and indices.
using LaneRegister = std::uint32_t;

/// A form that a statement of a static kernel starts, together with those that follow it. Where the layout allows,
/// native code executes them as one, and the registers between them are never written.
enum class Shortcut : std::uint8_t {
    none,
    sum,         ///< sum = a constant; a SimpleNest with that sum
    stored_sum,  ///< the same, then a store of the sum, which nothing else reads
    table_copy,  ///< the three statements of target(...) = source(table(...)), for words
};

/// The whole body of a loop over i, if it is: result = factor(i) x source(table(i)), with or without the factor.
struct GatheredTerm {
    std::optional<std::size_t> factor;
    std::size_t table = 0, source = 0;  ///< in LaneCode::accesses, as is `factor`
    LaneRegister result = 0;
};

struct LaneStatement {
    enum class Kind : std::uint8_t { compute, load, store, loop, condition, exit };

    Kind kind = Kind::compute;
    Opcode opcode = Opcode::imove;
    LaneRegister result = 0;
    /// Those of an instruction; a loop's begin and end; the test of a condition or an exit.
    std::array<LaneRegister, 3> operands{};
    std::size_t access = 0;  ///< in LaneCode::accesses
    /// The result's register stems from outside a branch around this statement, so lanes that did not take that
    /// branch must keep their values.
    bool merges = false;
    Shortcut shortcut = Shortcut::none;
    /// In a static kernel: it computes from constants and loop indices alone, so all lanes get the same result.
    bool uniform = false;

    CountedLoop loop;  ///< without trips if the bounds are computed
    bool counted = false, exits = false;
    std::vector<LaneStatement> body, otherwise;
    std::optional<std::size_t> nest;  ///< in LaneCode::nests, if this loop is the outermost of one

    /// For a loop with computed bounds whose iterations depend on one another only through statements of the form
    /// `sum = sum op value`: those statements, which are then not in `body`, and the registers that `body` reads
    /// but does not write.
    std::vector<LaneStatement> reductions;
    std::vector<LaneRegister> inputs;
    std::optional<GatheredTerm> gathered_term;
};

struct LaneCode {
    /// In a static kernel, loops that make up the whole kernel become further axes if their iterations are
    /// independent. In any other, every instance axis and every loop with computed bounds has an index register.
    LaneCode(KernelCode kernel, std::span<const ArrayInfo> arrays);

    std::vector<std::int64_t> extents;
    std::vector<LaneStatement> statements;
    std::vector<Access> accesses;
    std::vector<SimpleNest> nests;
    std::vector<std::pair<LaneRegister, Word>> literals;
    std::vector<std::optional<LaneRegister>> index_registers;  ///< by IndexId
    LaneRegister register_count = 0;
    /// In a static kernel, by LaneRegister: some statement that is not uniform reads it.
    std::vector<bool> read_in_all_lanes;
};

}  // namespace spansim
