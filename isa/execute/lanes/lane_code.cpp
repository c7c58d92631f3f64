#include "isa/execute/lanes/lane_code.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "isa/analysis/overlap.hpp"

namespace spansim {
namespace {

bool is_one_loop(const Block& block) { return block.size() == 1 && block[0].kind == Statement::Kind::loop; }

/// No register can carry a value round a loop that is the whole kernel, so only memory can order its iterations.
void promote_loops(KernelCode& kernel) {
    while (is_one_loop(kernel.body) && kernel.body[0].index == kernel.extents.size()) {
        KernelCode promoted = kernel;
        promoted.extents.push_back(kernel.body[0].end.value);
        promoted.body = kernel.body[0].body;
        if (!contested_arrays(footprints(promoted)).empty()) return;
        kernel = std::move(promoted);
    }
}

class Lowering {
public:
    Lowering(const KernelCode& kernel, LaneCode& code) : code_(code), mentions_(kernel.register_count) {
        for_each_instruction(kernel.body, [&](const Instruction& instruction) {
            for (const Register reg : registers_read(instruction)) ++mentions_[reg];
            if (instruction.is_store())
                written_.insert(instruction.access.array);
            else
                ++mentions_[instruction.result];
        });
    }

    std::vector<LaneStep> lower(const Block& block) {
        std::vector<LaneStep> steps;
        for (const Statement& statement : block) {
            LaneStep& step = steps.emplace_back();
            if (statement.kind == Statement::Kind::loop) {
                step.kind = LaneStep::Kind::loop;
                step.loop = {statement.index, statement.end.value};
                step.body = lower(statement.body);
                step.contraction = find_contraction(step);
                continue;
            }
            const Instruction& instruction = statement.instruction;
            step.opcode = instruction.opcode;
            step.result = instruction.result;
            for (std::size_t at = 0; at < step.operands.size(); ++at)
                step.operands[at] = slot_of(instruction.operands[at]);
            if (!instruction.touches_memory()) continue;
            step.kind = instruction.is_load() ? LaneStep::Kind::load : LaneStep::Kind::store;
            step.access = code_.accesses.size();
            code_.accesses.push_back(instruction.access);
        }
        return steps;
    }

private:
    Slot slot_of(const Operand& operand) {
        if (operand.is_index()) {
            auto& slot = code_.index_slots[operand.value];
            if (!slot) slot = code_.slot_count++;
            return *slot;
        }
        if (!operand.is_literal()) return operand.value;
        for (const auto& [slot, value] : code_.literals)
            if (value == operand.value) return slot;
        return code_.literals.emplace_back(code_.slot_count++, operand.value).first;
    }

    /// Written once and read once.
    bool is_temporary(Slot slot) const { return mentions_[slot] == 2; }

    static bool combines(const LaneStep& step, Opcode opcode, Slot a, Slot b) {
        return step.kind == LaneStep::Kind::compute && step.opcode == opcode &&
               ((step.operands[0] == a && step.operands[1] == b) ||
                (step.operands[0] == b && step.operands[1] == a));
    }

    std::optional<std::size_t> find_contraction(const LaneStep& loop) {
        Contraction found;
        const LaneStep* innermost = &loop;
        for (;; innermost = innermost->body.data()) {
            found.loops.push_back(innermost->loop);
            if (__builtin_mul_overflow(found.depth, innermost->loop.trips, &found.depth)) return std::nullopt;
            if (innermost->body.size() != 1 || innermost->body[0].kind != LaneStep::Kind::loop) break;
        }
        const auto& body = innermost->body;
        if (found.depth == 0 || (body.size() != 2 && body.size() != 4)) return std::nullopt;
        const LaneStep& last = body.back();
        const Slot term = body[body.size() - 2].result;
        found.sum = last.result;
        for (const LaneStep& load : std::span(body).first(body.size() / 2)) {
            if (load.kind != LaneStep::Kind::load || !is_temporary(load.result)) return std::nullopt;
            const Access& access = code_.accesses[load.access];
            if (written_.contains(access.array) || access.offset == found.sum) return std::nullopt;
            found.factors.push_back(load.access);
        }
        if (body.size() == 4 && !combines(body[2], Opcode::fmul, body[0].result, body[1].result))
            return std::nullopt;
        if (!is_temporary(term) || !combines(last, Opcode::fadd, found.sum, term)) return std::nullopt;
        code_.contractions.push_back(std::move(found));
        return code_.contractions.size() - 1;
    }

    LaneCode& code_;
    std::vector<int> mentions_;
    std::set<ArrayId> written_;
};

}  // namespace

LaneCode::LaneCode(KernelCode kernel) : index_slots(kernel.index_count), slot_count(kernel.register_count) {
    promote_loops(kernel);
    extents = kernel.extents;
    steps = Lowering(kernel, *this).lower(kernel.body);
}

}  // namespace spansim
