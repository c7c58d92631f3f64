#include "isa/execute/lanes/lane_code.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "isa/analysis/overlap.hpp"
#include "isa/execute/lanes/shortcuts.hpp"

namespace spansim {
namespace {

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

template <class Visit>
void for_each_lane_statement(std::vector<LaneStatement>& block, const Visit& visit) {
    for (LaneStatement& statement : block) {
        visit(statement);
        for_each_lane_statement(statement.body, visit);
    }
}

/// Only a register that one statement writes can be uniform, so those statements may go ahead of their neighbours.
void mark_uniform_statements(LaneCode& code) {
    std::vector<int> writes(code.register_count);
    std::vector<bool> uniform(code.register_count);
    for (const auto& [reg, value] : code.literals) uniform[reg] = true;
    for (const auto& reg : std::span(code.index_registers).subspan(code.extents.size()))
        if (reg) uniform[*reg] = true;
    for_each_lane_statement(code.statements, [&](const LaneStatement& statement) {
        if (statement.kind == LaneStatement::Kind::compute || statement.kind == LaneStatement::Kind::load)
            ++writes[statement.result];
    });
    code.read_in_all_lanes.resize(code.register_count);
    for_each_lane_statement(code.statements, [&](LaneStatement& statement) {
        if (statement.kind == LaneStatement::Kind::loop) return;
        const auto operands = std::span(statement.operands).first(info(statement.opcode).operands.size());
        statement.uniform = statement.kind == LaneStatement::Kind::compute && writes[statement.result] == 1 &&
                            std::ranges::all_of(operands, [&](LaneRegister reg) { return uniform[reg]; });
        if (statement.uniform)
            uniform[statement.result] = true;
        else
            for (const LaneRegister reg : operands) code.read_in_all_lanes[reg] = true;
    });
    for (const Access& access : code.accesses) {
        if (access.offset) code.read_in_all_lanes[*access.offset] = true;
        for (const ComputedSubscript& subscript : access.computed) code.read_in_all_lanes[subscript.reg] = true;
    }
}

class LaneLowering {
public:
    LaneLowering(const KernelCode& kernel, std::span<const ArrayInfo> arrays, LaneCode& code)
        : code_(code), facts_{arrays, count_mentions(kernel.body), {}, {}} {
        for_each_instruction(kernel.body, [&](const Instruction& instruction) {
            if (instruction.is_store()) facts_.arrays_written.insert(instruction.access.array);
        });
        if (!is_static(kernel.body))
            for (IndexId axis = 0; axis < kernel.extents.size(); ++axis) index_register(axis);
        code.statements = lower(kernel.body, &kernel.body);
        if (!is_static(kernel.body)) return;
        mark_shortcuts(code.statements, code, facts_);
        mark_uniform_statements(code);
    }

private:
    /// `branch` is the innermost block around this one, or this one itself, that some lanes may skip.
    std::vector<LaneStatement> lower(const Block& block, const Block* branch) {
        std::vector<LaneStatement> lowered_block;
        for (const Statement& statement : block) {
            LaneStatement lowered;
            if (statement.kind == Statement::Kind::instruction) {
                lowered = lower(statement.instruction, branch);
            } else if (statement.kind == Statement::Kind::loop) {
                lowered = lower_loop(statement, branch);
            } else {
                lowered.kind = statement.kind == Statement::Kind::exit ? LaneStatement::Kind::exit
                                                                       : LaneStatement::Kind::condition;
                lowered.operands[0] = register_of(statement.test);
                lowered.body = lower(statement.body, &statement.body);
                lowered.otherwise = lower(statement.otherwise, &statement.otherwise);
            }
            lowered_block.push_back(std::move(lowered));
        }
        return lowered_block;
    }

    LaneStatement lower(const Instruction& instruction, const Block* branch) {
        LaneStatement lowered;
        lowered.opcode = instruction.opcode;
        lowered.result = instruction.result;
        for (std::size_t at = 0; at < lowered.operands.size(); ++at)
            lowered.operands[at] = register_of(instruction.operands[at]);
        if (!instruction.is_store())
            lowered.merges = home_.try_emplace(instruction.result, branch).first->second != branch;
        if (!instruction.touches_memory()) return lowered;
        lowered.kind = instruction.is_load() ? LaneStatement::Kind::load : LaneStatement::Kind::store;
        lowered.access = facts_.accesses[&instruction] = code_.accesses.size();
        code_.accesses.push_back(instruction.access);
        return lowered;
    }

    LaneStatement lower_loop(const Statement& loop, const Block* branch) {
        LaneStatement lowered;
        lowered.kind = LaneStatement::Kind::loop;
        lowered.counted = loop.is_counted_loop();
        lowered.exits = std::ranges::count(loop.body, Statement::Kind::exit, &Statement::kind) > 0;
        lowered.loop = {loop.index, lowered.counted ? loop.end.value : 0};
        if (!lowered.counted)
            lowered.operands = {register_of(loop.begin), register_of(loop.end), index_register(loop.index)};
        lowered.body = lower(loop.body, lowered.counted && !lowered.exits ? branch : &loop.body);
        if (!lowered.counted) {
            if (is_straight(loop.body)) find_reductions(loop.body, lowered);
        } else if (auto nest = match_simple_nest(loop, facts_)) {
            lowered.nest = code_.nests.size();
            code_.nests.push_back(std::move(*nest));
        }
        return lowered;
    }

    LaneRegister index_register(IndexId index) {
        auto& reg = code_.index_registers[index];
        if (!reg) reg = code_.register_count++;
        return *reg;
    }

    LaneRegister register_of(const Operand& operand) {
        if (operand.is_index()) return index_register(operand.value);
        if (!operand.is_literal()) return operand.value;
        for (const auto& [reg, value] : code_.literals)
            if (value == operand.value) return reg;
        return code_.literals.emplace_back(code_.register_count++, operand.value).first;
    }

    void find_reductions(const Block& body, LaneStatement& loop) const {
        const auto mentions = count_mentions(body);
        std::vector<LaneStatement> rest, reductions;
        std::set<LaneRegister> written{loop.operands[2]}, inputs;
        for (const LaneStatement& lowered : loop.body) {
            if (lowered.kind == LaneStatement::Kind::store) return;
            std::vector<LaneRegister> read(lowered.operands.begin(),
                                           lowered.operands.begin() + info(lowered.opcode).operands.size());
            if (lowered.merges) {
                // The sum stands only here: as the result, and as one of two operands.
                if (read.size() != 2 || mentions.at(lowered.result) != 2 || std::erase(read, lowered.result) != 1)
                    return;
            } else if (mentions.at(lowered.result) != facts_.mentions.at(lowered.result)) {
                return;
            }
            if (lowered.kind == LaneStatement::Kind::load)
                append_address_registers(code_.accesses[lowered.access], read);
            for (const LaneRegister reg : read)
                if (!written.contains(reg)) inputs.insert(reg);
            // A reduction runs after the rest of the body, so the values that it reads must not change.
            if (!lowered.merges && !reductions.empty() && written.contains(lowered.result)) return;
            written.insert(lowered.result);
            (lowered.merges ? reductions : rest).push_back(lowered);
        }
        if (reductions.empty()) return;
        loop.body = std::move(rest);
        loop.reductions = std::move(reductions);
        loop.inputs.assign(inputs.begin(), inputs.end());
        loop.gathered_term = match_gathered_term(loop, code_, facts_);
    }

    void append_address_registers(const Access& access, std::vector<LaneRegister>& registers) const {
        if (access.offset) registers.push_back(*access.offset);
        for (const ComputedSubscript& subscript : access.computed) registers.push_back(subscript.reg);
        const auto add_indices = [&](const Affine& affine) {
            for (IndexId index = 0; index < affine.coefficients.size(); ++index)
                if (const auto reg = code_.index_registers[index]; reg && affine.coefficients[index] != 0)
                    registers.push_back(*reg);
        };
        add_indices(access.affine);
        for (const AffineSubscript& subscript : access.checked) add_indices(subscript.affine);
    }

    LaneCode& code_;
    KernelFacts facts_;
    std::map<Register, const Block*> home_;  ///< the branch in which each is first written
};

}  // namespace

LaneCode::LaneCode(KernelCode kernel, std::span<const ArrayInfo> arrays)
    : index_registers(kernel.index_count), register_count(kernel.register_count) {
    if (is_static(kernel.body)) promote_loops(kernel);
    extents = kernel.extents;
    const LaneLowering lowering(kernel, arrays, *this);
}

}  // namespace spansim
