#include "sim/lower/select.hpp"

#include <algorithm>
#include <bit>

#include "sim/lower/fusion.hpp"
#include "sim/lower/loop_overhead.hpp"
#include "sim/lower/vector_loop.hpp"
#include "sim/lower/vector_tile.hpp"

namespace spansim {
namespace {

/// Whether the loop is innermost and runs all its trips.
bool can_unroll(const Statement& loop) {
    bool plain = loop.is_counted_loop();
    for_each_statement(loop.body, [&](const Statement& statement) {
        plain = plain && statement.kind != Statement::Kind::loop && statement.kind != Statement::Kind::exit;
    });
    return plain;
}

void append_code(CoreBlock& block, const Straight& code) {
    if (code.empty()) return;
    if (block.empty() || block.back().kind != CoreNode::Kind::straight) block.emplace_back();
    block.back().code.insert(block.back().code.end(), code.begin(), code.end());
}

CoreNode& append_node(CoreBlock& block, CoreNode::Kind kind, const Statement& statement) {
    CoreNode& node = block.emplace_back();
    node.kind = kind;
    node.statement = &statement;
    return node;
}

/// The kernel's own register r is CoreRegister r + 1.
std::vector<RegisterKind> kinds_of(const DataFlow& flow) {
    std::vector<RegisterKind> kinds{RegisterKind::integer};
    for (const RegisterFacts& facts : flow.registers)
        kinds.push_back(facts.is_float ? RegisterKind::real : RegisterKind::integer);
    return kinds;
}

class InstructionSelector {
public:
    InstructionSelector(const KernelCode& kernel, std::span<const ArrayInfo> arrays, const CoreSettings& core)
        : kernel_(kernel),
          arrays_(arrays),
          core_(core),
          flow_(kernel, arrays),
          fusion_(kernel, flow_, core),
          tiles_(kernel, flow_, arrays, core.simd),
          kinds_(kinds_of(flow_)),
          loops_(kernel, flow_, core, kinds_) {}

    Selection select() && {
        CoreBlock body;
        const LoopOverhead overhead = kernel_.duplicable() ? loops_.of_instances() : LoopOverhead{};
        const bool at_top = core_.loops == Loops::compare;
        if (at_top) append_code(body, overhead.again);
        select_block(kernel_.body, {}, body);
        append_code(body, overhead.advance);
        if (!at_top) append_code(body, overhead.again);
        for_each_straight(body, [](Straight& code) {
            std::uint32_t gathers = 0;
            for (CoreInstruction& instruction : code)
                if (instruction.gathers()) instruction.gather_rank = gathers++;
        });
        return {std::move(body), std::move(kinds_)};
    }

private:
    /// One copy of a loop's body: it runs `lanes` iterations, from the one that is `copy` past the pass's first.
    struct BodyCopy {
        IndexId index = no_id;
        std::uint32_t copy = 0, lanes = 1;
    };

    CoreRegister core_register(Register reg) const { return tiles_.holder(reg) + 1; }
    CoreRegister core_register(const Operand& operand) const {
        return operand.is_register() ? core_register(operand.value) : 0;
    }

    CoreRegister temporary(RegisterKind kind) {
        kinds_.push_back(kind);
        return static_cast<CoreRegister>(kinds_.size() - 1);
    }

    void select_block(const Block& block, const BodyCopy& body, CoreBlock& into) {
        for (const Statement& statement : block) {
            switch (statement.kind) {
                case Statement::Kind::instruction: append_code(into, select_instruction(statement, body)); break;
                case Statement::Kind::loop: select_loop(statement, into); break;
                case Statement::Kind::condition:
                case Statement::Kind::exit: select_branch(statement, body, into); break;
            }
        }
    }

    /// An instruction for a statement, which reads `operands` and those of the statement that is fused into it.
    CoreInstruction reading(const Statement& statement, std::span<const Operand> operands,
                            const BodyCopy& body) const {
        CoreInstruction instruction;
        instruction.statement = &statement;
        instruction.fused = fusion_.partner(statement);
        instruction.copy = body.copy;
        std::size_t count = 0;
        const auto read = [&](const Operand& operand) {
            if (operand.is_register()) instruction.reads[count++] = core_register(operand);
        };
        for (const Operand& operand : operands) {
            if (instruction.fused != nullptr &&
                operand == Operand{Operand::Kind::reg, instruction.fused->instruction.result})
                std::ranges::for_each(instruction.fused->instruction.operands, read);
            else
                read(operand);
        }
        return instruction;
    }

    Straight select_instruction(const Statement& place, const BodyCopy& body) {
        const auto [statement, lanes] = tiles_.replacement(place);
        if (lanes == 0 || fusion_.is_absorbed(*statement)) return {};
        const Instruction& source = statement->instruction;
        CoreInstruction instruction = reading(*statement, source.operands, body);
        instruction.op = instruction.fused != nullptr ? Op::fpfma : info(source.opcode).op;
        instruction.result = source.is_store() ? 0 : core_register(source.result);
        instruction.lanes = lanes * body.lanes;
        if (!source.touches_memory()) return {instruction};

        const std::int64_t step = source.access.affine.coefficient(body.index);
        instruction.access = &source.access;
        instruction.displacement = step * body.copy;
        if (step == 0) instruction.lanes = lanes;
        Straight code;
        instruction.reads.back() = address_of(source.access, code);
        instruction.depends_on_data = source.access.offset && flow_.registers[*source.access.offset].from_data;
        code.push_back(instruction);
        return code;
    }

    /// Gives the register that an access takes its address from, and adds to `code` what computes it.
    CoreRegister address_of(const Access& access, Straight& code) {
        if (!access.offset) return loops_.pointer(access);
        CoreRegister offset = core_register(*access.offset);
        if (core_.addressing == Addressing::free) return offset;
        const auto compute = [&](CoreRegister other) {
            code.push_back({Op::fxadd, Purpose::address, temporary(RegisterKind::integer), {offset, other}});
            offset = code.back().result;
        };
        if (arrays_[access.array].element_bytes() > 1) compute(0);
        compute(loops_.pointer(access));
        return offset;
    }

    /// The branch falls through where the test holds.
    void select_branch(const Statement& statement, const BodyCopy& body, CoreBlock& into) {
        CoreInstruction branch = reading(statement, {&statement.test, 1}, body);
        branch.op = Op::branch;
        branch.purpose = Purpose::branch;
        branch.depends_on_data = flow_.from_data(statement.test);
        const bool exits = statement.kind == Statement::Kind::exit;
        CoreNode& node = append_node(into, exits ? CoreNode::Kind::exit : CoreNode::Kind::condition, statement);
        append_code(node.otherwise, {branch});
        select_block(statement.otherwise, body, node.otherwise);
        branch.taken = false;
        append_code(node.body, {branch});
        select_block(statement.body, body, node.body);
    }

    void select_loop(const Statement& loop, CoreBlock& into) {
        if (!loop.is_counted_loop()) return append_loop(loop, {0, 1, 1, std::nullopt}, into);
        const VectorLoop vector = vectorise_loop(loop, arrays_, core_.simd);
        const std::uint32_t trips = loop.end.value;
        const std::uint32_t whole_vectors = trips - trips % vector.lanes;
        append_unrolled(loop, 0, whole_vectors, vector.lanes, into);
        for (const Statement* update : vector.reductions) append_code(into, join_lanes(*update, vector.lanes));
        append_unrolled(loop, whole_vectors, trips, 1, into);
    }

    /// Each step swaps the halves of a vector and combines them.
    Straight join_lanes(const Statement& update, std::uint32_t lanes) {
        const CoreRegister sum = core_register(update.instruction.result);
        const CoreRegister swapped = temporary(kinds_[sum]);
        Straight code;
        for (auto left = std::bit_ceil(lanes); left > 1; left /= 2) {
            code.push_back(
                {kinds_[sum] == RegisterKind::real ? Op::fpmove : Op::fxadd, Purpose::reduce, swapped, {sum}});
            code.push_back({info(update.instruction.opcode).op, Purpose::reduce, sum, {sum, swapped}});
        }
        return code;
    }

    /// Passes through a loop, from its iteration `first`. Each runs `copies` copies of the body.
    struct Passes {
        std::uint32_t first = 0, copies = 1, lanes = 1;
        std::optional<std::uint64_t> count;
    };

    /// Appends the iterations from `first` up to `end`: full passes, and then a shorter one for any remainder.
    void append_unrolled(const Statement& loop, std::uint32_t first, std::uint32_t end, std::uint32_t lanes,
                         CoreBlock& into) {
        const std::uint32_t bodies = (end - first) / lanes;
        const auto copies = static_cast<std::uint32_t>(can_unroll(loop) ? core_.unroll : 1);
        const std::uint32_t remainder = bodies % copies;
        if (bodies >= copies) append_loop(loop, {first, copies, lanes, bodies / copies}, into);
        if (remainder != 0) append_loop(loop, {end - remainder * lanes, remainder, lanes, 1}, into);
    }

    void append_loop(const Statement& loop, const Passes& passes, CoreBlock& into) {
        LoopOverhead overhead =
            loops_.of_loop(loop, core_register(loop.begin), core_register(loop.end), passes.count);
        append_code(into, overhead.set_up);
        CoreNode& node = append_node(into, CoreNode::Kind::loop, loop);
        node.enter = std::move(overhead.enter);
        node.again = std::move(overhead.again);
        node.leave = std::move(overhead.leave);
        node.bypass = std::move(overhead.bypass);
        node.passes = passes.count;
        node.first = passes.first;
        node.stride = passes.copies * passes.lanes;
        node.static_body = is_static(loop.body);
        for (std::uint32_t copy = 0; copy < passes.copies; ++copy)
            select_block(loop.body, {loop.index, copy * passes.lanes, passes.lanes}, node.body);
        append_code(node.body, overhead.advance);
    }

    const KernelCode& kernel_;
    std::span<const ArrayInfo> arrays_;
    const CoreSettings& core_;
    DataFlow flow_;
    Fusion fusion_;
    VectorTiles tiles_;
    std::vector<RegisterKind> kinds_;
    LoopCosts loops_;
};

}  // namespace

Selection select_instructions(const KernelCode& kernel, std::span<const ArrayInfo> arrays,
                              const CoreSettings& core) {
    return InstructionSelector(kernel, arrays, core).select();
}

}  // namespace spansim
