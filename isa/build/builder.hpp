#pragma once

#include <set>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim::detail {

/// The kernel that this thread is recording. Expressions, arrays and Kernel all append to it.
class Builder {
public:
    explicit Builder(KernelCode& code);
    Builder(const Builder&) = delete;
    ~Builder();

    /// Throws InputError outside a kernel's body.
    static Builder& current();
    /// Null outside a kernel's body.
    static Builder* current_if_any();

    Register new_register() { return code.register_count++; }
    IndexId open_index();
    /// Throws InputError if it uses the index of a loop that has ended.
    void check_scope(const Affine& affine) const;

    /// Appends an instruction with a new register for its result, and gives that.
    Operand emit(Opcode opcode, std::array<Operand, 3> operands, Access access = {});
    void append(Instruction instruction);

    KernelCode& code;
    Block* block;
    std::vector<bool> in_scope;  ///< by IndexId
    /// Registers that were made inside a block which has ended, and which an instance may have skipped.
    std::set<Register> maybe_unset;
    /// The results of the moves that `drop_needless_moves` may leave out.
    std::set<Register> moved_by_cpp, needed_only_if_read;

private:
    Builder* outer_;
};

/// Finishes a kernel. A move from `moved_variable` goes if its source is not used again, and the two variables
/// then share a register. A move from `new_variable_if_read` goes if nothing can read what it wrote.
void drop_needless_moves(const Builder& builder);

/// Throws InputError unless an index can count up to `extent`.
void check_extent(std::int64_t extent);

inline Operand literal_operand(std::int64_t value) { return {Operand::Kind::literal, static_cast<Word>(value)}; }

}  // namespace spansim::detail
