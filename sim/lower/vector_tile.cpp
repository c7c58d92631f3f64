#include "sim/lower/vector_tile.hpp"

#include <algorithm>
#include <tuple>

#include "sim/lower/vector_loop.hpp"

namespace spansim {
namespace {

/// Whether `next` names the element `step` past the one that `previous` names.
bool is_step_after(const Statement& previous, const Statement& next, std::int64_t step) {
    const Access& a = previous.instruction.access;
    const Access& b = next.instruction.access;
    return a.offset == b.offset && move_together(a, b) && b.affine.constant - a.affine.constant == step;
}

bool statements_conflict(const Statement& access, const Statement& other) {
    const Instruction& a = access.instruction;
    const Instruction& b = other.instruction;
    if (b.touches_memory() && (a.is_store() || b.is_store()) && may_overlap({a.access}, {b.access})) return true;
    const auto conflicts = [&](const Statement& inner) { return statements_conflict(access, inner); };
    return std::ranges::any_of(other.body, conflicts) || std::ranges::any_of(other.otherwise, conflicts);
}

}  // namespace

VectorTiles::VectorTiles(const KernelCode& kernel, const DataFlow& flow, std::span<const ArrayInfo> arrays,
                         std::uint64_t simd)
    : flow_(flow), arrays_(arrays), simd_(simd) {
    if (simd == 0) return;
    note_blocks(kernel.body);
    pack_stores_of(kernel.body);
}

VectorTiles::Replacement VectorTiles::replacement(const Statement& statement) const {
    const auto found = pack_of_.find(&statement);
    if (found == pack_of_.end()) return {&statement, 1};
    const Pack& lanes = packs_[found->second];
    if (&statement != std::ranges::max(lanes)) return {lanes.front(), 0};
    const bool one_element = statement.instruction.is_load() && is_step_after(*lanes[0], *lanes[1], 0);
    return {lanes.front(), one_element ? 1 : static_cast<std::uint32_t>(lanes.size())};
}

Register VectorTiles::holder(Register reg) const {
    const auto& writers = flow_.registers[reg].writers;
    return pack_of_.empty() || writers.empty() ? reg : replacement(*writers.front()).first->instruction.result;
}

void VectorTiles::note_blocks(const Block& block) {
    for (const Statement& statement : block) {
        blocks_[&statement] = &block;
        if (vectorise_loop(statement, arrays_, simd_).lanes == 1) note_blocks(statement.body);
        note_blocks(statement.otherwise);
    }
}

void VectorTiles::pack_stores_of(const Block& block) {
    Pack stores;
    for (const Statement& statement : block) {
        if (statement.instruction.is_store()) stores.push_back(&statement);
        pack_stores_of(statement.body);
        pack_stores_of(statement.otherwise);
    }
    std::ranges::stable_sort(stores, {}, [](const Statement* store) {
        const Access& access = store->instruction.access;
        return std::tie(access.array, access.affine.coefficients, access.affine.constant);
    });
    for (auto first = stores.begin(); first != stores.end();) {
        const auto most = static_cast<std::ptrdiff_t>(simd_ / lane_bytes((*first)->instruction, arrays_));
        auto end = first + 1;
        while (end != stores.end() && end - first < most && is_step_after(*end[-1], **end, 1)) ++end;
        // Stores of bytes may be fed by floats, of which fewer fit in a register.
        const auto float_end = first + std::min(end - first, static_cast<std::ptrdiff_t>(simd_ / sizeof(Word)));
        if (try_stores({first, end}))
            first = end;
        else
            first = float_end != end && try_stores({first, float_end}) ? float_end : first + 1;
    }
}

/// Packs the stores with all that feeds them, or else nothing.
bool VectorTiles::try_stores(const Pack& stores) {
    const std::size_t packs_before = packs_.size();
    if (stores.size() > 1 && pack(stores)) return true;
    for (; packs_.size() > packs_before; packs_.pop_back())
        for (const Statement* statement : packs_.back()) pack_of_.erase(statement);
    return false;
}

bool VectorTiles::pack(const Pack& statements) {
    const Statement* first = statements.front();
    if (const auto known = pack_of_.find(first); known != pack_of_.end())
        return packs_[known->second] == statements;
    if (!blocks_.contains(first) || statements.size() * lane_bytes(first->instruction, arrays_) > simd_)
        return false;
    for (const Statement* statement : statements) {
        const auto block = blocks_.find(statement);
        if (block == blocks_.end() || block->second != blocks_.at(first) || pack_of_.contains(statement) ||
            statement->instruction.opcode != first->instruction.opcode ||
            std::ranges::count(statements, statement) > 1)
            return false;
    }
    if (first->instruction.touches_memory() && !accesses_allow(statements)) return false;
    for (const Statement* statement : statements) pack_of_[statement] = packs_.size();
    packs_.push_back(statements);
    for (std::size_t place = 0; place < first->instruction.operands.size(); ++place)
        if (!pack_operand(statements, place)) return false;
    return true;
}

/// An operand can be a vector if it is the same in every lane, or a constant, or if the statements that write it
/// can be packed in turn.
bool VectorTiles::pack_operand(const Pack& statements, std::size_t place) {
    std::vector<Operand> operands;
    for (const Statement* statement : statements) operands.push_back(statement->instruction.operands[place]);
    if (std::ranges::count(operands, operands.front()) == std::ssize(operands)) return true;
    if (std::ranges::all_of(operands, &Operand::is_literal)) return true;
    if (!std::ranges::all_of(operands, &Operand::is_register)) return false;

    std::vector<Pack> writes(flow_.registers[operands.front().value].writers.size());
    for (const Operand& operand : operands) {
        const auto& writers = flow_.registers[operand.value].writers;
        if (writers.size() != writes.size()) return false;
        for (std::size_t write = 0; write < writes.size(); ++write) writes[write].push_back(writers[write]);
    }
    return std::ranges::all_of(writes, [&](const Pack& writers) { return pack(writers); });
}

/// Whether the accesses can be one, at the place of the last of them.
bool VectorTiles::accesses_allow(const Pack& statements) const {
    const bool loads = statements.front()->instruction.is_load();
    const std::int64_t step = loads && is_step_after(*statements[0], *statements[1], 0) ? 0 : 1;
    for (std::size_t lane = 1; lane < statements.size(); ++lane)
        if (!is_step_after(*statements[lane - 1], *statements[lane], step)) return false;
    const Statement* last = std::ranges::max(statements);
    for (const Statement* access : statements) {
        if (access->instruction.access.offset) return false;
        for (const Statement* passed = access + 1; passed < last; ++passed)
            if (statements_conflict(*access, *passed)) return false;
    }
    return true;
}

}  // namespace spansim
