#include "sim/core/core.hpp"

namespace spansim {
namespace {

/// Runs one instruction at a time, for its whole latency.
class SerialCore final : public Core {
public:
    explicit SerialCore(const CoreSettings& settings) : settings_(settings) {}

    IssueTime earliest(const Scoreboard& board, const CoreInstruction& /*instruction*/) const override {
        return {board.next_issue()};
    }

    void issue(Scoreboard& board, const CoreInstruction& instruction, Cycles cycle) const override {
        board.next_issue() = board.end() = cycle + latency_of(instruction, settings_);
    }

    bool overlaps() const override { return false; }

private:
    CoreSettings settings_;
};

}  // namespace

std::unique_ptr<Core> make_serial_core(const CoreSettings& settings) {
    return std::make_unique<SerialCore>(settings);
}

}  // namespace spansim
