#include "sim/core/core.hpp"

namespace spansim {
namespace {

/// Issues at most one instruction a cycle, in order, once its operands are ready and its unit is free.
class InorderCore final : public Core {
public:
    explicit InorderCore(const CoreSettings& settings) : settings_(settings) {
        for (const OpInfo& entry : op_table) {
            const bool is_float = entry.flops != 0 || entry.op == Op::fpmove || entry.op == Op::convert;
            units_[entry.op] = settings.one_fpu && is_float ? Op::fpadd : entry.op;
        }
    }

    IssueTime earliest(const Scoreboard& board, const CoreInstruction& instruction) const override {
        IssueTime time{board.next_issue()};
        const auto wait_for = [&](Cycles cycle, Hazard hazard) {
            if (cycle > time.cycle) time = {cycle, hazard};
        };
        for (const CoreRegister reg : instruction.reads) wait_for(board.ready(reg), Hazard::operand);
        wait_for(board.unit_free(units_[instruction.op]), Hazard::unit);
        if (settings_.ordered_writeback)
            wait_for(board.end() - std::min(board.end(), latency_of(instruction, settings_)), Hazard::writeback);
        return time;
    }

    /// A load's latency is charged here: its result is ready that many cycles after memory granted it.
    void issue(Scoreboard& board, const CoreInstruction& instruction, Cycles cycle) const override {
        const Cycles ends = cycle + latency_of(instruction, settings_);
        board.end() = std::max(board.end(), ends);
        board.next_issue() = instruction.op == Op::branch ? ends : cycle + 1;
        board.unit_free(units_[instruction.op]) = cycle + settings_.interval[instruction.op];
        if (instruction.result != 0) board.ready(instruction.result) = ends;
    }

    bool overlaps() const override { return true; }

private:
    CoreSettings settings_;
    PerOp<Op> units_;  ///< each unit is named after one of the operations that it runs
};

}  // namespace

std::unique_ptr<Core> make_inorder_core(const CoreSettings& settings) {
    return std::make_unique<InorderCore>(settings);
}

}  // namespace spansim
