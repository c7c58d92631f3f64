#include "sim/lower/fusion.hpp"

#include <algorithm>

namespace spansim {
namespace {

/// The statement that computes an operand for `reader` alone, if the reader can take over its work: it stands
/// earlier in the same straight run of `block`, and its own operands have not changed since.
const Statement* sole_producer(const Operand& operand, const Statement& reader, const Block& block,
                               const DataFlow& flow) {
    if (!operand.is_register()) return nullptr;
    const RegisterFacts& facts = flow.registers[operand.value];
    if (facts.reads != 1 || facts.writers.size() != 1) return nullptr;
    const Statement* producer = facts.writers.front();
    for (const Statement* before = &reader; before != block.data();) {
        if (--before == producer) return producer;
        if (before->kind != Statement::Kind::instruction) break;
        const Operand written{Operand::Kind::reg, before->instruction.result};
        if (before->writes_register() && std::ranges::count(producer->instruction.operands, written) != 0) break;
    }
    return nullptr;
}

bool is_integer_compare(Opcode opcode) {
    return opcode == Opcode::ilt || opcode == Opcode::ile || opcode == Opcode::ieq || opcode == Opcode::ine;
}

}  // namespace

Fusion::Fusion(const KernelCode& kernel, const DataFlow& flow, const CoreSettings& core) {
    fuse_in(kernel.body, flow, core);
}

const Statement* Fusion::partner(const Statement& reader) const {
    const auto found = partners_.find(&reader);
    return found == partners_.end() ? nullptr : found->second;
}

void Fusion::fuse_in(const Block& block, const DataFlow& flow, const CoreSettings& core) {
    for (const Statement& statement : block) {
        const Statement* partner = nullptr;
        const auto& [opcode, result, operands, access] = statement.instruction;
        if (core.fma && statement.writes_register() && (opcode == Opcode::fadd || opcode == Opcode::fsub)) {
            for (const Operand& operand : operands) {
                const Statement* producer = sole_producer(operand, statement, block, flow);
                if (producer != nullptr && producer->instruction.opcode == Opcode::fmul) partner = producer;
            }
        } else if (core.loops != Loops::compare) {
            const Statement* producer = sole_producer(statement.test, statement, block, flow);
            if (producer != nullptr && is_integer_compare(producer->instruction.opcode)) partner = producer;
        }
        if (partner != nullptr) {
            partners_[&statement] = partner;
            absorbed_.insert(partner);
        }
        fuse_in(statement.body, flow, core);
        fuse_in(statement.otherwise, flow, core);
    }
}

}  // namespace spansim
