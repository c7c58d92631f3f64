#pragma once

// What loops and addresses cost, under core.loops and core.addressing.

#include "sim/lower/core_code.hpp"
#include "sim/lower/data_flow.hpp"
#include "sim/machine/machine.hpp"

namespace spansim {

/// The instructions that make a loop go round.
struct LoopOverhead {
    Straight set_up;                       ///< joins the code before the loop
    Straight advance;                      ///< ends the loop's body
    Straight enter, again, leave, bypass;  ///< see CoreNode
};

/// Gives a kernel's pointers and loop counters their registers, and its loops their overhead. Accesses to one array
/// that move alike with every index share a pointer.
class LoopCosts {
public:
    /// `kinds` is the program's table of registers, to which this adds. All arguments must outlive it.
    LoopCosts(const KernelCode& kernel, const DataFlow& flow, const CoreSettings& core,
              std::vector<RegisterKind>& kinds);

    /// The register that an access takes its address from; 0 if addresses are free or this one is constant.
    CoreRegister pointer(const Access& access) const;

    /// `begin` and `end` are the registers that hold the loop's bounds, if any do. `passes` is unset if a Path
    /// gives it.
    LoopOverhead of_loop(const Statement& loop, CoreRegister begin, CoreRegister end,
                         std::optional<std::uint64_t> passes);
    /// The instances of a duplicable task are the iterations of one loop, however many axes the task has.
    LoopOverhead of_instances();

private:
    struct Pointer {
        const Access* example = nullptr;
        CoreRegister reg = 0;
    };

    /// A loop over the indices from `first_index` up to `end_index`.
    struct Shape {
        const Block& body;
        IndexId first_index = 0, end_index = 0;
        Loops kind = Loops::compare;
        CoreRegister begin = 0, end = 0;
    };

    CoreRegister new_register(RegisterKind kind);
    LoopOverhead overhead_of(const Shape& loop);
    CoreRegister move_pointers(const Shape& loop, LoopOverhead& overhead) const;

    const KernelCode& kernel_;
    const DataFlow& flow_;
    const CoreSettings& core_;
    std::vector<RegisterKind>& kinds_;
    std::vector<Pointer> pointers_;
};

}  // namespace spansim
