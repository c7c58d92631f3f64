#pragma once

// A kernel as data: what the builder records and what the counter, interpreters and core models read.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "isa/code/opcode.hpp"

namespace spansim {

using ArrayId = std::uint32_t;
using Register = std::uint32_t;

/// Indices are numbered with a kernel's instance axes first, then its loops in order of appearance.
using IndexId = std::uint32_t;

/// A `byte` loads as 0 to 255, and a `signed_byte` as -128 to 127.
enum class ElementType : std::uint8_t { float32, int32, byte, signed_byte };

struct ArrayInfo {
    std::string name;
    ElementType type = ElementType::float32;
    std::int64_t size = 0;  ///< elements
    bool scratch = false;   ///< private to each of a graph's independent repetitions

    std::int64_t element_bytes() const {
        return type == ElementType::float32 || type == ElementType::int32 ? 4 : 1;
    }
    std::int64_t bytes() const { return size * element_bytes(); }
};

/// constant + the sum of coefficient x index
struct Affine {
    std::int64_t constant = 0;
    std::vector<std::int64_t> coefficients;  ///< by IndexId; those past the end are 0

    std::int64_t coefficient(IndexId index) const { return index < coefficients.size() ? coefficients[index] : 0; }
    bool operator==(const Affine&) const = default;
};

struct Operand {
    enum class Kind : std::uint8_t { none, reg, literal, index };

    Kind kind = Kind::none;
    std::uint32_t value = 0;  ///< a Register, a Word or an IndexId

    bool is_register() const { return kind == Kind::reg; }
    bool is_literal() const { return kind == Kind::literal; }
    bool is_index() const { return kind == Kind::index; }
    bool operator==(const Operand&) const = default;
};

/// A subscript that is not affine. It must lie in [0, extent).
struct ComputedSubscript {
    Register reg = 0;
    std::int64_t stride = 0;
    std::int64_t extent = 0;

    bool operator==(const ComputedSubscript&) const = default;
};

/// An affine subscript, kept only to be checked: it must lie in [0, extent).
struct AffineSubscript {
    Affine affine;
    std::size_t axis = 0;
    std::int64_t extent = 0;

    bool operator==(const AffineSubscript&) const = default;
};

/// The element `affine` + `offset` of an array.
struct Access {
    ArrayId array = 0;
    Affine affine;
    /// Set for a gather or scatter. Earlier instructions leave here the sum of the computed subscripts x strides.
    std::optional<Register> offset;
    std::vector<ComputedSubscript> computed;
    /// These are already part of `affine`. The kernels of a Recording have none.
    std::vector<AffineSubscript> checked = {};

    bool operator==(const Access&) const = default;
};

struct Instruction {
    Opcode opcode = Opcode::imove;
    Register result = 0;  ///< unused by a store
    std::array<Operand, 3> operands{};
    Access access;  ///< of a load or store

    bool is_load() const { return opcode == Opcode::load; }
    bool is_store() const { return opcode == Opcode::store; }
    bool touches_memory() const { return is_load() || is_store(); }
    bool operator==(const Instruction&) const = default;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
    enum class Kind : std::uint8_t {
        instruction,
        loop,  ///< `body` for `index` from `begin` up to `end`, both read once; each iteration pays loop_overhead
        condition,  ///< a branch, then `body` if `test` is not 0, else `otherwise`
        exit,       ///< a branch, which leaves the loop whose body holds it directly if `test` is 0
    };

    Kind kind = Kind::instruction;
    Instruction instruction;
    IndexId index = 0;
    Operand begin, end, test;
    Block body, otherwise;

    /// A loop with literal bounds starts at 0, so `end.value` is its trip count.
    bool is_counted_loop() const { return kind == Kind::loop && begin.is_literal() && end.is_literal(); }
    bool writes_register() const { return kind == Kind::instruction && !instruction.is_store(); }
    bool operator==(const Statement&) const = default;
};

struct KernelCode {
    /// Extents of the instance axes, slowest first. A regular task has none, and its instance pays no
    /// loop_overhead.
    std::vector<std::int64_t> extents;
    std::uint32_t index_count = 0;
    std::uint32_t register_count = 0;
    Block body;

    bool duplicable() const { return !extents.empty(); }
    std::uint64_t instances() const;
    bool operator==(const KernelCode&) const = default;
};

/// The choices that one instance made, in the order in which it came to them: the trip count on entering a loop
/// that is not counted (an exit may cut it short), and 1 or 0 for the test of each condition and exit.
using Path = std::vector<std::uint32_t>;

/// Whether a statement or block adds nothing to a Path, so that every instance runs the same instructions.
bool is_static(const Statement& statement);
bool is_static(const Block& block);

/// Calls `visit` on every statement of a block, nested ones too, in program order.
template <class BlockType, class Visit>
void for_each_statement(BlockType& block, const Visit& visit) {
    for (auto& statement : block) {
        visit(statement);
        for_each_statement(statement.body, visit);
        for_each_statement(statement.otherwise, visit);
    }
}

template <class BlockType, class Visit>
void for_each_instruction(BlockType& block, const Visit& visit) {
    for_each_statement(block, [&](auto& statement) {
        if (statement.kind == Statement::Kind::instruction) visit(statement.instruction);
    });
}

/// Calls `visit` on each Register that a statement itself reads, in a form that can be assigned to.
template <class StatementType, class Visit>
void for_each_register_read(StatementType& statement, const Visit& visit) {
    auto& [opcode, result, operands, access] = statement.instruction;
    for (auto* operand :
         {&statement.begin, &statement.end, &statement.test, &operands[0], &operands[1], &operands[2]})
        if (operand->is_register()) visit(operand->value);
    if (access.offset) visit(*access.offset);
    for (auto& subscript : access.computed) visit(subscript.reg);
}

/// The registers that an instruction reads, a gather's or scatter's offset included.
std::vector<Register> registers_read(const Instruction& instruction);

/// Whether addresses need more than the code and a Path: a computed subscript, or a loop from a computed start.
bool has_gathers(const KernelCode& kernel);

/// The operations of one instance that takes `path`, in closed form wherever the code is static.
OpCounts count_operations(const KernelCode& kernel, const Path& path);

}  // namespace spansim
