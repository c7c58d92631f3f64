#include "sim/lower/data_flow.hpp"

#include <algorithm>

#include "sim/lower/core_code.hpp"

namespace spansim {
namespace {

bool gives_float(const Instruction& instruction, std::span<const ArrayInfo> arrays) {
    if (instruction.is_load()) return arrays[instruction.access.array].type == ElementType::float32;
    return instruction.opcode <= Opcode::fselect || instruction.opcode == Opcode::to_float ||
           instruction.opcode == Opcode::from_bits;
}

}  // namespace

DataFlow::DataFlow(const KernelCode& kernel, std::span<const ArrayInfo> arrays)
    : registers(kernel.register_count), indices(kernel.index_count) {
    for_each_statement(kernel.body, [&](const Statement& statement) {
        const Instruction& instruction = statement.instruction;
        const auto note_read = [&](const Operand& operand) {
            if (operand.is_register()) ++registers[operand.value].reads;
            if (operand.is_index()) indices[operand.value].is_operand = true;
        };
        for (const Operand& operand : {statement.begin, statement.end, statement.test}) note_read(operand);
        for (const Operand& operand : instruction.operands) note_read(operand);
        if (instruction.access.offset) ++registers[*instruction.access.offset].reads;
        if (!statement.writes_register()) return;
        registers[instruction.result].writers.push_back(&statement);
        registers[instruction.result].is_float = gives_float(instruction, arrays);
    });
    while (spread_data(kernel.body, false)) {
    }
}

bool DataFlow::from_data(const Operand& operand) const {
    return (operand.is_register() && registers[operand.value].from_data) ||
           (operand.is_index() && indices[operand.value].from_data);
}

/// Marks what is computed from data, or under a test of data. Gives whether it marked anything new.
bool DataFlow::spread_data(const Block& block, bool under_data) {
    bool changed = false;
    const auto mark = [&](bool& flag, bool holds) {
        changed = changed || (holds && !flag);
        flag = flag || holds;
    };
    const auto is_data = [&](const Operand& operand) { return from_data(operand); };
    under_data = under_data || std::ranges::any_of(block, [&](const Statement& statement) {
                     return statement.kind == Statement::Kind::exit && from_data(statement.test);
                 });
    for (const Statement& statement : block) {
        const Instruction& instruction = statement.instruction;
        if (statement.writes_register()) {
            // A register with one writer has the same value wherever it is read, whatever led there.
            RegisterFacts& result = registers[instruction.result];
            mark(result.from_data, instruction.is_load() || std::ranges::any_of(instruction.operands, is_data) ||
                                       (under_data && result.writers.size() > 1));
        }
        if (statement.kind == Statement::Kind::loop)
            mark(indices[statement.index].from_data, is_data(statement.begin));
        const bool inside =
            under_data || is_data(statement.begin) || is_data(statement.end) || is_data(statement.test);
        changed = spread_data(statement.body, inside) || changed;
        changed = spread_data(statement.otherwise, inside) || changed;
    }
    return changed;
}

bool move_together(const Access& a, const Access& b) {
    if (a.array != b.array) return false;
    for (IndexId index = 0; index < std::max(a.affine.coefficients.size(), b.affine.coefficients.size()); ++index)
        if (a.affine.coefficient(index) != b.affine.coefficient(index)) return false;
    return true;
}

bool may_overlap(const ElementSpan& a, const ElementSpan& b) {
    if (a.access.array != b.access.array) return false;
    if (a.access.offset || b.access.offset || !move_together(a.access, b.access)) return true;
    const std::int64_t distance =
        b.access.affine.constant + b.displacement - a.access.affine.constant - a.displacement;
    return distance < a.count && -distance < b.count;
}

bool may_conflict(const CoreInstruction& a, const CoreInstruction& b) {
    if (a.op != Op::store && b.op != Op::store) return false;
    if (a.stack_slot != 0) return a.stack_slot == b.stack_slot;
    return a.access != nullptr && b.access != nullptr &&
           may_overlap({*a.access, a.displacement, a.lanes}, {*b.access, b.displacement, b.lanes});
}

}  // namespace spansim
