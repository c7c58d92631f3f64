#pragma once

// The core's rules read literally: every instruction of an instance, one cycle at a time.

#include <algorithm>
#include <map>
#include <vector>

#include "sim/machine/machine.hpp"

namespace spansim::test {

/// Registers are any numbers; a result of 0 is none.
struct TracedInstruction {
    Op op = Op::fxadd;
    std::uint32_t result = 0;
    std::vector<std::uint32_t> reads;
    bool taken = true;
};

inline Cycles naive_duration(const std::vector<TracedInstruction>& trace, const CoreSettings& core) {
    // Cycles left until each of these is ready.
    std::map<std::uint32_t, Cycles> registers;
    PerOp<Cycles> units;
    Cycles issue = 0, last_result = 0;

    const auto latency_of = [&](const TracedInstruction& instruction) {
        return instruction.taken ? core.latency[instruction.op] : core.branch_not_taken;
    };
    const auto unit_of = [&](const TracedInstruction& instruction) -> Cycles& {
        const bool is_float = info(instruction.op).name.starts_with("fp") || instruction.op == Op::convert;
        return units[core.one_fpu && is_float ? Op::fpdiv : instruction.op];
    };
    const auto may_issue = [&](const TracedInstruction& instruction) {
        if (core.pipeline == Pipeline::serial) return last_result == 0;
        return issue == 0 && unit_of(instruction) == 0 &&
               std::ranges::all_of(instruction.reads,
                                   [&](std::uint32_t reg) { return !registers.contains(reg); }) &&
               (!core.ordered_writeback || latency_of(instruction) >= last_result);
    };
    const auto tick = [](Cycles& left) { left -= left > 0 ? 1 : 0; };

    Cycles cycle = 0;
    for (auto next = trace.begin(); next != trace.end() || last_result > 0; ++cycle) {
        if (next != trace.end() && may_issue(*next)) {
            const Cycles latency = latency_of(*next);
            if (next->result != 0) registers[next->result] = latency;
            if (next->op == Op::branch) issue = latency;
            unit_of(*next) = core.interval[next->op];
            last_result = std::max(last_result, latency);
            ++next;
        }
        for (auto& entry : registers) tick(entry.second);
        std::erase_if(registers, [](const auto& entry) { return entry.second == 0; });
        std::ranges::for_each(units.values, tick);
        tick(issue);
        tick(last_result);
    }
    return cycle;
}

}  // namespace spansim::test
