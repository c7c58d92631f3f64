#include "isa/code/code.hpp"

#include <algorithm>

namespace spansim {
namespace {

using Kind = Statement::Kind;

class OperationCounter {
public:
    explicit OperationCounter(const Path& path) : choice_(path.begin()) {}

    /// Counts `times` passes through a block; only a static one may take several. False if it met an exit.
    bool count(const Block& block, std::uint64_t times) {
        for (const Statement& statement : block) {
            switch (statement.kind) {
                case Kind::instruction: charge(info(statement.instruction.opcode).op, times); break;
                case Kind::loop: count_loop(statement, times); break;
                case Kind::condition:
                    charge(Op::branch, 1);
                    count(*choice_++ != 0 ? statement.body : statement.otherwise, 1);
                    break;
                case Kind::exit:
                    charge(Op::branch, 1);
                    if (*choice_++ == 0) return false;
                    break;
            }
        }
        return true;
    }

    bool count_iterations(const Block& body, std::uint64_t times) {
        for (const Op op : loop_overhead) charge(op, times);
        return count(body, times);
    }

    OpCounts counts;

private:
    void charge(Op op, std::uint64_t times) { counts[op] = checked_add(counts[op], times); }

    void count_loop(const Statement& loop, std::uint64_t times) {
        std::uint64_t trips = loop.is_counted_loop() ? loop.end.value : *choice_++;
        if (is_static(loop.body))
            count_iterations(loop.body, checked_multiply(times, trips));
        else
            while (trips > 0 && count_iterations(loop.body, 1)) --trips;
    }

    Path::const_iterator choice_;
};

}  // namespace

std::uint64_t KernelCode::instances() const {
    std::uint64_t product = 1;
    for (const auto extent : extents) product = checked_multiply(product, static_cast<std::uint64_t>(extent));
    return product;
}

bool is_static(const Statement& statement) {
    return statement.kind == Kind::instruction || (statement.is_counted_loop() && is_static(statement.body));
}

bool is_static(const Block& block) {
    return std::ranges::all_of(block, [](const Statement& statement) { return is_static(statement); });
}

std::vector<Register> registers_read(const Instruction& instruction) {
    std::vector<Register> registers;
    for (const Operand& operand : instruction.operands)
        if (operand.is_register()) registers.push_back(operand.value);
    if (instruction.access.offset) registers.push_back(*instruction.access.offset);
    return registers;
}

bool has_gathers(const KernelCode& kernel) {
    bool found = false;
    for_each_statement(kernel.body, [&](const Statement& statement) {
        found = found || statement.instruction.access.offset ||
                (statement.kind == Kind::loop && !statement.begin.is_literal());
    });
    return found;
}

OpCounts count_operations(const KernelCode& kernel, const Path& path) {
    OperationCounter counter(path);
    if (kernel.duplicable())
        counter.count_iterations(kernel.body, 1);
    else
        counter.count(kernel.body, 1);
    return counter.counts;
}

}  // namespace spansim
