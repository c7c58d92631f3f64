// Leaves out the moves that C++ recorded for its own reasons: growing a vector of Floats, `Float c[4]`, `n++`.

#include <numeric>
#include <utility>

#include "isa/build/builder.hpp"

namespace spansim::detail {
namespace {

void erase_statements(Block& block, const std::set<const Statement*>& unwanted) {
    Block kept;
    for (Statement& statement : block) {
        if (unwanted.contains(&statement)) continue;
        erase_statements(statement.body, unwanted);
        erase_statements(statement.otherwise, unwanted);
        kept.push_back(std::move(statement));
    }
    block = std::move(kept);
}

void share_moved_registers(KernelCode& code, std::set<Register> moved) {
    // Where each register is first and last used. A register that a loop uses, but which stems from outside it, is
    // used again by the next iteration: so only a move in its first block can be its last use.
    std::vector<const Block*> first_block(code.register_count);
    std::vector<const Statement*> last_use(code.register_count);
    const auto find_uses = [&](const auto& recurse, const Block& block) -> void {
        for (const Statement& statement : block) {
            const auto use = [&](Register reg) {
                if (first_block[reg] == nullptr) first_block[reg] = &block;
                last_use[reg] = first_block[reg] == &block ? &statement : nullptr;
            };
            for_each_register_read(statement, use);
            if (statement.writes_register()) use(statement.instruction.result);
            recurse(recurse, statement.body);
            recurse(recurse, statement.otherwise);
        }
    };
    find_uses(find_uses, code.body);
    std::vector<Register> renamed(code.register_count);
    std::iota(renamed.begin(), renamed.end(), 0);
    std::set<const Statement*> needless;
    for_each_statement(code.body, [&](Statement& statement) {
        Instruction& instruction = statement.instruction;
        // The first write to a register is the one that constructed its variable.
        if (statement.writes_register() && moved.erase(instruction.result) != 0 &&
            last_use[instruction.operands[0].value] == &statement) {
            renamed[instruction.result] = renamed[instruction.operands[0].value];
            needless.insert(&statement);
        }
        for_each_register_read(statement, [&](Register& reg) { reg = renamed[reg]; });
        if (statement.writes_register()) instruction.result = renamed[instruction.result];
    });
    erase_statements(code.body, needless);
}

/// Finds the first writes to some registers that nothing reads, because the register is never read or is first
/// written again in the same block.
class UnreadWrites {
public:
    UnreadWrites(const KernelCode& code, std::set<Register> registers)
        : unwritten_(std::move(registers)), unread_(code.register_count) {
        visit(code.body);
        for (const Write& write : unread_)
            if (write.statement != nullptr) found.insert(write.statement);
    }

    std::set<const Statement*> found;

private:
    struct Write {
        const Statement* statement = nullptr;
        const Block* block = nullptr;
    };

    void visit(const Block& block) {
        for (const Statement& statement : block) {
            for_each_register_read(statement, [&](Register reg) { unread_[reg] = {}; });
            visit(statement.body);
            visit(statement.otherwise);
            if (!statement.writes_register()) continue;
            Write& write = unread_[statement.instruction.result];
            if (write.block == &block) found.insert(std::exchange(write, {}).statement);
            if (unwritten_.erase(statement.instruction.result) != 0) write = {&statement, &block};
        }
    }

    std::set<Register> unwritten_;
    std::vector<Write> unread_;  ///< by Register
};

}  // namespace

void drop_needless_moves(const Builder& builder) {
    KernelCode& code = builder.code;
    if (!builder.moved_by_cpp.empty()) share_moved_registers(code, builder.moved_by_cpp);
    if (!builder.needed_only_if_read.empty())
        erase_statements(code.body, UnreadWrites(code, builder.needed_only_if_read).found);
}

}  // namespace spansim::detail
