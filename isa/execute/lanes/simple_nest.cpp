#include "isa/execute/lanes/simple_nest.hpp"

#include <algorithm>

namespace spansim {
namespace {

/// Matches a body, from its last instruction backwards, with the forms of SimpleNest. The body is instructions, and
/// perhaps a last loop around more of them.
class NestMatcher {
public:
    NestMatcher(const Block& body, const KernelFacts& facts) : facts_(facts), before_loop_(body.size() - 1) {
        const auto mentions = count_mentions(body);
        for_each_instruction(body, [&](const Instruction& instruction) {
            body_.push_back(&instruction);
            if (instruction.is_store()) return;
            const bool first_write = written_.insert(instruction.result).second;
            if (first_write && mentions.at(instruction.result) == facts.mentions.at(instruction.result))
                temporaries_[instruction.result] = &instruction;
        });
    }

    bool match(SimpleNest& nest) {
        const Instruction& last = *body_.back();
        matched_ = {&last};
        const bool has_form =
            last.is_store() ? match_update(last, nest) : nest.inner_loops.empty() && match_sum(last, nest);
        return has_form && matched_.size() == body_.size();
    }

private:
    std::size_t position(const Instruction* instruction) const {
        return std::ranges::find(body_, instruction) - body_.begin();
    }

    /// The instruction that computes an operand of `user`, if it has this opcode and nothing outside the body needs
    /// it.
    const Instruction* source(const Operand& operand, const Instruction& user, Opcode opcode) {
        const auto found = operand.is_register() ? temporaries_.find(operand.value) : temporaries_.end();
        if (found == temporaries_.end() || found->second->opcode != opcode ||
            position(found->second) >= position(&user))
            return nullptr;
        matched_.insert(found->second);
        return found->second;
    }

    bool is_read_only(const Access& access) const { return !facts_.arrays_written.contains(access.array); }
    const ArrayInfo& array_of(const Access& access) const { return facts_.arrays[access.array]; }

    /// Native code works an offset out from the subscripts, so it needs none of the instructions that do so.
    void match_offset(const Operand& part, const Instruction& user, const Access& access) {
        if (std::ranges::count(access.computed, part.value, &ComputedSubscript::reg) > 0) return;
        for (const Opcode opcode : {Opcode::imul, Opcode::iadd})
            if (const Instruction* found = source(part, user, opcode))
                for (const Operand& operand : found->operands) match_offset(operand, *found, access);
    }

    std::optional<NestElement> element(const Instruction& instruction) {
        const Access& access = instruction.access;
        NestElement found{facts_.accesses.at(&instruction), {}, 0};
        if (access.offset) match_offset({Operand::Kind::reg, *access.offset}, instruction, access);
        if (std::ranges::none_of(access.computed,
                                 [&](auto& subscript) { return written_.contains(subscript.reg); }))
            return found;
        if (access.computed.size() != 1) return std::nullopt;
        const Instruction* table = source({Operand::Kind::reg, access.computed[0].reg}, instruction, Opcode::load);
        if (table == nullptr || table->access.offset || !is_read_only(table->access) ||
            array_of(table->access).type != ElementType::int32)
            return std::nullopt;
        found.table = facts_.accesses.at(table);
        return found;
    }

    bool add_factor(const Operand& operand, const Instruction& user, SimpleNest& nest) {
        const Instruction* shift = nest.integers ? source(operand, user, Opcode::isub) : nullptr;
        const Instruction* load =
            shift ? source(shift->operands[0], *shift, Opcode::load) : source(operand, user, Opcode::load);
        if (load == nullptr || !is_read_only(load->access)) return false;
        auto factor = element(*load);
        const ArrayInfo& array = array_of(load->access);
        if (!factor || (nest.integers ? array.element_bytes() != 1 : array.type != ElementType::float32))
            return false;
        if (shift != nullptr) {
            // Within the type's own range, a zero point leaves at most 255 either way.
            const std::int64_t least = array.type == ElementType::byte ? 0 : -128;
            factor->zero_point = meaning::i(shift->operands[1].value);
            if (!shift->operands[1].is_literal() || factor->zero_point < least || factor->zero_point > least + 255)
                return false;
        }
        nest.factors.push_back(*factor);
        return true;
    }

    bool match_sum(const Instruction& add, SimpleNest& nest) {
        const Operand sum{Operand::Kind::reg, add.result};
        nest.sum = add.result;
        nest.integers = add.opcode == Opcode::iadd;
        if ((add.opcode != Opcode::fadd && !nest.integers) || std::ranges::count(add.operands, sum) != 1)
            return false;
        const Operand& term = add.operands[add.operands[0] == sum ? 1 : 0];
        if (const Instruction* product = source(term, add, nest.integers ? Opcode::imul : Opcode::fmul))
            return add_factor(product->operands[0], *product, nest) &&
                   add_factor(product->operands[1], *product, nest);
        return !nest.integers && add_factor(term, add, nest);
    }

    bool match_update(const Instruction& store, SimpleNest& nest) {
        const Instruction* add = source(store.operands[0], store, Opcode::fadd);
        const Instruction* old = add ? source(add->operands[0], *add, Opcode::load) : nullptr;
        if (old == nullptr || old->access != store.access || array_of(store.access).type != ElementType::float32)
            return false;
        if (!nest.inner_loops.empty() && position(old) < before_loop_) return false;
        nest.target = element(*old);
        if (!nest.target) return false;
        const Instruction* product = source(add->operands[1], *add, Opcode::fmul);
        if (product == nullptr) return add_factor(add->operands[1], *add, nest);
        for (const std::size_t side : {0, 1})
            if (const Operand& scale = product->operands[side];
                scale.is_register() && !written_.contains(scale.value)) {
                nest.scale = scale.value;
                return add_factor(product->operands[1 - side], *product, nest);
            }
        return add_factor(product->operands[0], *product, nest) && add_factor(product->operands[1], *product, nest);
    }

    const KernelFacts& facts_;
    std::vector<const Instruction*> body_;
    std::size_t before_loop_;  ///< how many instructions stand before the last loop, if there is one
    std::set<Register> written_;
    std::map<Register, const Instruction*> temporaries_;
    std::set<const Instruction*> matched_;
};

/// Lists a counted loop and those that are its whole body, and gives the innermost body.
const Block& descend(const Statement& loop, std::vector<CountedLoop>& loops) {
    loops.push_back({loop.index, loop.end.value});
    return is_one_loop(loop.body) ? descend(loop.body[0], loops) : loop.body;
}

}  // namespace

std::optional<SimpleNest> match_simple_nest(const Statement& loop, const KernelFacts& facts) {
    constexpr std::int64_t most_inner_iterations = 256;
    SimpleNest nest;
    const Block& body = descend(loop, nest.loops);
    if (body.empty() || !is_straight(std::span(body).first(body.size() - 1))) return std::nullopt;
    const Block& innermost = body.back().is_counted_loop() ? descend(body.back(), nest.inner_loops) : body;
    nest.depth = iterations_of(nest.loops);
    const std::int64_t inner_depth = iterations_of(nest.inner_loops);
    if (nest.depth == 0 || inner_depth == 0 || inner_depth > most_inner_iterations || innermost.empty() ||
        !is_straight(innermost) || !NestMatcher(body, facts).match(nest))
        return std::nullopt;
    return nest;
}

std::int64_t iterations_of(std::span<const CountedLoop> loops) {
    std::int64_t product = 1;
    for (const CountedLoop& loop : loops)
        if (__builtin_mul_overflow(product, loop.trips, &product)) return 0;
    return product;
}

std::vector<CountedLoop> loops_moving(const SimpleNest& nest, const Affine& affine) {
    std::vector<CountedLoop> loops = nest.loops;
    loops.insert(loops.end(), nest.inner_loops.begin(), nest.inner_loops.end());
    const auto stride = [&](const CountedLoop& loop) { return std::abs(affine.coefficient(loop.index)); };
    std::erase_if(loops, [&](const CountedLoop& loop) { return stride(loop) == 0; });
    std::ranges::sort(loops, std::greater{}, stride);
    return loops;
}

std::map<Register, int> count_mentions(const Block& block) {
    std::map<Register, int> mentions;
    for_each_statement(block, [&](const Statement& statement) {
        for_each_register_read(statement, [&](Register reg) { ++mentions[reg]; });
        if (statement.writes_register()) ++mentions[statement.instruction.result];
    });
    return mentions;
}

bool is_straight(std::span<const Statement> block) {
    return std::ranges::all_of(block,
                               [](auto& statement) { return statement.kind == Statement::Kind::instruction; });
}

}  // namespace spansim
