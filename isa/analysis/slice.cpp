#include "isa/analysis/slice.hpp"

#include <map>
#include <set>

namespace spansim {
namespace {

/// Blind to the order of instructions: whatever writes a needed register or array is needed.
class Slicer {
public:
    Slicer(const KernelCode& kernel, bool with_addresses)
        : with_addresses_(with_addresses), spare_(kernel.register_count) {
        for (std::size_t known = 1; known != registers_.size() + arrays_.size();) {
            known = registers_.size() + arrays_.size();
            for_each_statement(kernel.body, [&](const Statement& statement) { add_inputs(statement); });
        }
        slice.code = kernel;
        ++slice.code.register_count;
        slice.arrays_read.assign(arrays_.begin(), arrays_.end());
        prune(slice.code.body);
    }

    Slice slice;

private:
    bool needed(const Instruction& instruction) const {
        return instruction.is_store() ? arrays_.contains(instruction.access.array)
                                      : registers_.contains(instruction.result);
    }

    void add_inputs(const Statement& statement) {
        for (const Operand& operand : {statement.begin, statement.end, statement.test})
            if (operand.is_register()) registers_.insert(operand.value);
        if (statement.kind != Statement::Kind::instruction) return;
        const Instruction& instruction = statement.instruction;
        if (with_addresses_ && instruction.access.offset) registers_.insert(*instruction.access.offset);
        if (!needed(instruction)) return;
        for (const Register reg : registers_read(instruction)) registers_.insert(reg);
        if (instruction.is_load()) arrays_.insert(instruction.access.array);
    }

    void prune(Block& block) {
        Block kept;
        for (Statement& statement : block) {
            prune(statement.body);
            prune(statement.otherwise);
            Instruction& instruction = statement.instruction;
            if (statement.is_counted_loop() && statement.body.empty()) continue;
            if (statement.kind == Statement::Kind::instruction && !needed(instruction)) {
                if (!with_addresses_ || !instruction.access.offset) continue;
                instruction = {Opcode::imove, spare_, {}, instruction.access};
            }
            slice.writes = slice.writes || instruction.is_store();
            kept.push_back(std::move(statement));
        }
        block = std::move(kept);
    }

    bool with_addresses_;
    Register spare_;
    std::set<Register> registers_;
    std::set<ArrayId> arrays_;
};

}  // namespace

Slice control_slice(const KernelCode& kernel) { return Slicer(kernel, false).slice; }

Slice address_slice(const KernelCode& kernel) { return Slicer(kernel, true).slice; }

std::vector<ArrayId> address_sources(std::span<const KernelCode> kernels) {
    std::vector<ArrayId> unvisited;
    std::map<ArrayId, std::set<ArrayId>> computed_from;
    for (const KernelCode& kernel : kernels) {
        if (has_gathers(kernel))
            for (const ArrayId array : address_slice(kernel).arrays_read) unvisited.push_back(array);
        std::set<ArrayId> read, written;
        for_each_instruction(kernel.body, [&](const Instruction& instruction) {
            if (instruction.touches_memory())
                (instruction.is_load() ? read : written).insert(instruction.access.array);
        });
        for (const ArrayId array : written) computed_from[array].insert(read.begin(), read.end());
    }
    std::set<ArrayId> sources;
    while (!unvisited.empty()) {
        const ArrayId array = unvisited.back();
        unvisited.pop_back();
        if (sources.insert(array).second)
            unvisited.insert(unvisited.end(), computed_from[array].begin(), computed_from[array].end());
    }
    return {sources.begin(), sources.end()};
}

}  // namespace spansim
