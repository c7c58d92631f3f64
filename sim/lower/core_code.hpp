#pragma once

// A kernel as one kind of core runs it. Loop overhead, address arithmetic, branches and spills are instructions
// here.

#include <array>
#include <optional>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

/// Register 0 stands for none. Nothing writes it, so it is always ready.
using CoreRegister = std::uint32_t;

/// A pointer is an integer register that accesses add a constant to.
enum class RegisterKind : std::uint8_t { integer, real, pointer };

/// Why an instruction is there.
enum class Purpose : std::uint8_t {
    kernel,     ///< it computes a statement of the kernel
    increment,  ///< this and `compare` open an iteration, under core.loops = compare
    compare,
    branch,
    set_up,   ///< it prepares a loop, or one of the loop's pointers
    advance,  ///< it moves a loop's counter or a pointer on to the next iteration
    address,  ///< it is the shift or the add of a gather
    reduce,   ///< it helps to join the lanes of a vector sum
    spill,
    reload,
};

struct CoreInstruction {
    Op op = Op::fxadd;
    Purpose purpose = Purpose::kernel;
    CoreRegister result = 0;
    std::array<CoreRegister, 4> reads{};
    bool taken = true;             ///< of a branch
    bool depends_on_data = false;  ///< of a branch or a gather: a loaded value decides it

    /// The statement that it computes or branches on, and the multiply or compare that was fused into it.
    const Statement* statement = nullptr;
    const Statement* fused = nullptr;
    /// In an unrolled or vectorised loop, how far its iteration is ahead of the first one of the pass.
    std::uint32_t copy = 0;
    std::uint32_t lanes = 1;

    /// Set for an access to the shared memory, which a spill is not. It touches `lanes` consecutive elements, from
    /// `displacement` elements past the one that `access` names in the first iteration of the pass.
    const Access* access = nullptr;
    std::int64_t displacement = 0;
    /// Of a gather or scatter: how many others come before it in its Straight, in the kernel's own order.
    std::uint32_t gather_rank = 0;
    /// Of a spill or reload: its place on the core's private stack, which is never 0.
    std::uint32_t stack_slot = 0;

    bool gathers() const { return access != nullptr && access->offset; }
};

/// Instructions that always run together, in this order.
using Straight = std::vector<CoreInstruction>;

struct CoreNode;
using CoreBlock = std::vector<CoreNode>;

/// A node takes its choices from a Path as the statement that it stands for does.
struct CoreNode {
    enum class Kind : std::uint8_t { straight, loop, condition, exit };

    Kind kind = Kind::straight;
    Straight code;                         ///< of a straight node
    const Statement* statement = nullptr;  ///< of any other
    /// A condition or exit runs `body` if its test holds, and `otherwise` if not. Each begins with the branch.
    CoreBlock body, otherwise;

    /// A loop runs `enter`, then its passes through `body` with `again` between them, then `leave`. An exit skips
    /// `leave`, and a loop of no passes runs only `bypass`.
    Straight enter, again, leave, bypass;
    std::optional<std::uint64_t> passes;  ///< none: the Path gives them
    /// Pass k begins with the iteration first + k x stride. What unrolling or vectorising leaves over is a loop of
    /// its own.
    std::uint32_t first = 0, stride = 1;
    bool static_body = false;  ///< whether the loop's body takes nothing from the Path
};

struct CoreProgram {
    CoreBlock body;  ///< one instance, its own overhead included
    CoreRegister registers = 1;
};

/// Whether two instructions of one pass may touch the same element or stack slot, with at least one of them
/// writing.
bool may_conflict(const CoreInstruction& a, const CoreInstruction& b);

/// Calls `visit` on the code of every straight node of a block, nested ones too.
template <class Visit>
void for_each_straight(CoreBlock& block, const Visit& visit) {
    for (CoreNode& node : block) {
        if (node.kind == CoreNode::Kind::straight) visit(node.code);
        for_each_straight(node.body, visit);
        for_each_straight(node.otherwise, visit);
    }
}

}  // namespace spansim
