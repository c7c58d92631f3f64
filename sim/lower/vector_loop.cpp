#include "sim/lower/vector_loop.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace spansim {
namespace {

/// Whether the instruction is r = r op x, for an op whose terms may be taken in any order.
bool is_reduction(const Instruction& instruction) {
    const Operand own{Operand::Kind::reg, instruction.result};
    if (std::ranges::count(instruction.operands, own) != 1) return false;
    switch (instruction.opcode) {
        case Opcode::fadd:
        case Opcode::fmul:
        case Opcode::fmax:
        case Opcode::fmin:
        case Opcode::iadd:
        case Opcode::imax:
        case Opcode::imin: return true;
        case Opcode::fsub:
        case Opcode::isub: return instruction.operands[0] == own;
        default: return false;
    }
}

/// The first update of each register that an iteration reads from the one before. There is no answer if any of them
/// is more than a reduction.
std::optional<std::vector<const Statement*>> reductions_in(const Block& body) {
    std::set<Register> written, read_first;
    for (const Statement& statement : body) {
        for (const Register reg : registers_read(statement.instruction))
            if (!written.contains(reg)) read_first.insert(reg);
        if (statement.writes_register()) written.insert(statement.instruction.result);
    }
    const auto is_carried = [&](Register reg) { return written.contains(reg) && read_first.contains(reg); };

    std::map<Register, const Statement*> updates;
    for (const Statement& statement : body) {
        const Instruction& instruction = statement.instruction;
        const bool is_update = statement.writes_register() && is_carried(instruction.result);
        if (is_update && !is_reduction(instruction)) return std::nullopt;
        if (std::ranges::count_if(registers_read(instruction), is_carried) != (is_update ? 1 : 0))
            return std::nullopt;
        if (!is_update) continue;
        const Statement* first = updates.try_emplace(instruction.result, &statement).first->second;
        if (first->instruction.opcode != instruction.opcode) return std::nullopt;
    }
    std::vector<const Statement*> reductions;
    reductions.reserve(updates.size());
    for (const auto& [reg, update] : updates) reductions.push_back(update);
    return reductions;
}

/// Whether running `lanes` iterations side by side would change the order of two accesses to one element.
bool has_memory_dependence(const Block& body, std::int64_t lanes) {
    for (auto first = body.begin(); first != body.end(); ++first)
        for (auto second = first + 1; second != body.end(); ++second) {
            const Instruction& a = first->instruction;
            const Instruction& b = second->instruction;
            if (!a.touches_memory() || !b.touches_memory() || (a.is_load() && b.is_load())) continue;
            // The order changes where a later iteration of the first access meets an earlier one of the second.
            if (may_overlap({a.access, 1, lanes - 1}, {b.access})) return true;
        }
    return false;
}

}  // namespace

std::uint64_t lane_bytes(const Instruction& instruction, std::span<const ArrayInfo> arrays) {
    if (instruction.touches_memory())
        return static_cast<std::uint64_t>(arrays[instruction.access.array].element_bytes());
    const Op op = info(instruction.opcode).op;
    return op == Op::fxadd || op == Op::fxmult ? 1 : sizeof(Word);
}

VectorLoop vectorise_loop(const Statement& loop, std::span<const ArrayInfo> arrays, std::uint64_t simd) {
    if (simd == 0 || !loop.is_counted_loop()) return {};
    std::uint64_t widest = 1;
    bool moves = false;
    for (const Statement& statement : loop.body) {
        const Instruction& instruction = statement.instruction;
        if (statement.kind != Statement::Kind::instruction) return {};
        widest = std::max(widest, lane_bytes(instruction, arrays));
        if (!instruction.touches_memory()) continue;
        const std::int64_t step = instruction.access.affine.coefficient(loop.index);
        if (instruction.access.offset || (step != 1 && (step != 0 || instruction.is_store()))) return {};
        moves = moves || step == 1;
    }
    // Without a moving access, nothing shows that the integers are narrow.
    if (!moves) widest = sizeof(Word);
    const auto lanes = static_cast<std::uint32_t>(std::min<std::uint64_t>(simd / widest, loop.end.value));
    if (lanes < 2 || has_memory_dependence(loop.body, lanes)) return {};
    auto reductions = reductions_in(loop.body);
    if (!reductions) return {};
    // A packed instruction adds all its lanes into one 32-bit sum.
    if (widest == 1)
        std::erase_if(*reductions,
                      [](const Statement* update) { return update->instruction.opcode == Opcode::iadd; });
    return {lanes, std::move(*reductions)};
}

}  // namespace spansim
