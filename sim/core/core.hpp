#pragma once

// A core says when each instruction of a stream issues. To add a kind of core, implement Core in a file of its own,
// and name it in `Pipeline` and in `make_core`. No engine changes.

#include <memory>

#include "sim/core/scoreboard.hpp"
#include "sim/machine/machine.hpp"

namespace spansim {

/// What holds an instruction back after the one before it has issued.
enum class Hazard : std::uint8_t { none, operand, unit, writeback };

struct IssueTime {
    Cycles cycle = 0;
    Hazard hazard = Hazard::none;
};

/// The rules of one kind of core. They keep all state in a Scoreboard, and depend only on the differences between
/// its cycles, which lets the engines time a recurring state once.
class Core {
public:
    virtual ~Core() = default;

    /// The first cycle in which the instruction may issue, if it is the next. An access asks memory in that cycle.
    virtual IssueTime earliest(const Scoreboard& board, const CoreInstruction& instruction) const = 0;
    /// Issues the instruction in `cycle`, which is later than `earliest` if memory made it wait.
    virtual void issue(Scoreboard& board, const CoreInstruction& instruction, Cycles cycle) const = 0;
    /// Whether an instruction can issue before the one before it has ended. If not, their order does not matter.
    virtual bool overlaps() const = 0;
};

/// `settings` must be those of a `resolved` machine, whose defaults are filled in.
std::unique_ptr<Core> make_core(const CoreSettings& settings);
std::unique_ptr<Core> make_serial_core(const CoreSettings& settings);
std::unique_ptr<Core> make_inorder_core(const CoreSettings& settings);

/// The cycles from an instruction's issue to its result.
inline Cycles latency_of(const CoreInstruction& instruction, const CoreSettings& settings) {
    return instruction.op == Op::branch && !instruction.taken ? settings.branch_not_taken
                                                              : settings.latency[instruction.op];
}

}  // namespace spansim
