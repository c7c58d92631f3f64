#pragma once

// A kernel as a core runs it: loop overhead and branches are instructions, and core.unroll has been applied.

#include <array>
#include <optional>
#include <vector>

#include "isa/code/code.hpp"
#include "sim/machine/machine.hpp"

namespace spansim {

/// A register as the scoreboard knows it. Slot 0 is never written, so it is always ready.
using Slot = std::uint32_t;

struct TimedInstruction {
    Op op = Op::fxadd;
    Slot result = 0;  ///< 0: none
    std::array<Slot, 4> reads{};
    /// The instruction, or the condition or exit of a branch. Null for loop overhead.
    const Statement* statement = nullptr;
    /// In an unrolled loop, how far the loop's index is ahead of that of the pass.
    std::uint32_t copy = 0;
    /// Its place in its node in program order, from which scheduling may have moved it.
    std::uint32_t position = 0;

    /// Null unless it is a load or store.
    const Access* access() const {
        return op == Op::load || op == Op::store ? &statement->instruction.access : nullptr;
    }
};

struct TimedNode;
using TimedBlock = std::vector<TimedNode>;

/// Nodes take their choices from a Path as the statements that they stand for do. The branch of a condition or
/// exit ends the straight node before it, and a loop's overhead starts its body.
struct TimedNode {
    enum class Kind : std::uint8_t { straight, loop, condition, exit };

    Kind kind = Kind::straight;
    std::vector<TimedInstruction> code;    ///< of a straight node
    const Statement* statement = nullptr;  ///< of any other
    TimedBlock body, otherwise;

    /// Passes through a loop's body, unless the Path gives them. In a counted loop, pass k has the index
    /// first + k x stride. An unrolled one whose trips leave a remainder is followed by a loop of one shorter pass.
    std::optional<std::uint64_t> passes;
    std::uint32_t first = 0, stride = 1;
    bool static_body = false;  ///< whether a loop's body takes nothing from the Path
};

struct TimedProgram {
    TimedBlock body;  ///< one instance, its own overhead included
    Slot slots = 0;
};

/// The kernel must outlive the result.
TimedProgram lower(const KernelCode& kernel, const CoreSettings& core);

}  // namespace spansim
