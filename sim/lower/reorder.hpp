#pragma once

#include "sim/lower/core_code.hpp"
#include "sim/machine/machine.hpp"

namespace spansim {

/// What the compiler knows of its core: when instructions would issue if they ran in some order.
class IssueModel {
public:
    virtual ~IssueModel() = default;

    /// Empties the pipeline, for code whose registers are below `registers`.
    virtual void restart(CoreRegister registers) = 0;
    /// The cycle in which the instruction would issue if it came next.
    virtual Cycles earliest(const CoreInstruction& instruction) const = 0;
    virtual void issue(const CoreInstruction& instruction) = 0;
};

/// Instruction scheduling: puts straight code in an order that waits less. No value changes, and nothing crosses a
/// branch or the overhead that opens an iteration.
void reorder(Straight& code, CoreRegister registers, const CoreSettings& core, IssueModel& model);

}  // namespace spansim
