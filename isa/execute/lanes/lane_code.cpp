#include "isa/execute/lanes/lane_code.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "isa/analysis/overlap.hpp"

namespace spansim {
namespace {

bool is_one_loop(const Block& block) { return block.size() == 1 && block[0].is_counted_loop(); }

/// No register can carry a value round a loop that is the whole kernel, so only memory can order its iterations.
void promote_loops(KernelCode& kernel) {
    while (is_one_loop(kernel.body) && kernel.body[0].index == kernel.extents.size()) {
        KernelCode promoted = kernel;
        promoted.extents.push_back(kernel.body[0].end.value);
        promoted.body = kernel.body[0].body;
        if (!contested_arrays(footprints(promoted)).empty()) return;
        kernel = std::move(promoted);
    }
}

/// By Register, how often a block reads or writes it.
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

struct KernelFacts {
    std::span<const ArrayInfo> arrays;
    std::map<Register, int> mentions;
    std::set<ArrayId> arrays_written;
    std::map<const Instruction*, std::size_t> accesses;  ///< the place of each in LaneCode::accesses
};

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

class LaneLowering {
public:
    LaneLowering(const KernelCode& kernel, std::span<const ArrayInfo> arrays, LaneCode& code)
        : code_(code), facts_{arrays, count_mentions(kernel.body), {}, {}} {
        for_each_instruction(kernel.body, [&](const Instruction& instruction) {
            if (instruction.is_store()) facts_.arrays_written.insert(instruction.access.array);
        });
        if (!is_static(kernel.body))
            for (IndexId axis = 0; axis < kernel.extents.size(); ++axis) index_register(axis);
        code.steps = lower(kernel.body, &kernel.body);
    }

private:
    /// `branch` is the innermost block around this one, or this one itself, that some lanes may skip.
    std::vector<LaneStep> lower(const Block& block, const Block* branch) {
        std::vector<LaneStep> steps;
        for (const Statement& statement : block) {
            LaneStep step;
            if (statement.kind == Statement::Kind::instruction) {
                step = lower(statement.instruction, branch);
            } else if (statement.kind == Statement::Kind::loop) {
                step = lower_loop(statement, branch);
                if (step.nest && !steps.empty()) note_start(steps.back(), code_.nests[*step.nest]);
            } else {
                step.kind =
                    statement.kind == Statement::Kind::exit ? LaneStep::Kind::exit : LaneStep::Kind::condition;
                step.operands[0] = register_of(statement.test);
                step.body = lower(statement.body, &statement.body);
                step.otherwise = lower(statement.otherwise, &statement.otherwise);
            }
            steps.push_back(std::move(step));
        }
        return steps;
    }

    LaneStep lower(const Instruction& instruction, const Block* branch) {
        LaneStep step;
        step.opcode = instruction.opcode;
        step.result = instruction.result;
        for (std::size_t at = 0; at < step.operands.size(); ++at)
            step.operands[at] = register_of(instruction.operands[at]);
        if (!instruction.is_store())
            step.merges = home_.try_emplace(instruction.result, branch).first->second != branch;
        if (!instruction.touches_memory()) return step;
        step.kind = instruction.is_load() ? LaneStep::Kind::load : LaneStep::Kind::store;
        step.access = facts_.accesses[&instruction] = code_.accesses.size();
        code_.accesses.push_back(instruction.access);
        return step;
    }

    LaneStep lower_loop(const Statement& loop, const Block* branch) {
        LaneStep step;
        step.kind = LaneStep::Kind::loop;
        step.counted = loop.is_counted_loop();
        step.exits = std::ranges::count(loop.body, Statement::Kind::exit, &Statement::kind) > 0;
        step.loop = {loop.index, step.counted ? loop.end.value : 0};
        if (!step.counted)
            step.operands = {register_of(loop.begin), register_of(loop.end), index_register(loop.index)};
        step.body = lower(loop.body, step.counted && !step.exits ? branch : &loop.body);
        if (step.counted)
            step.nest = find_nest(loop);
        else if (is_straight(loop.body))
            find_reductions(loop.body, step);
        return step;
    }

    LaneRegister index_register(IndexId index) {
        auto& reg = code_.index_registers[index];
        if (!reg) reg = code_.register_count++;
        return *reg;
    }

    LaneRegister register_of(const Operand& operand) {
        if (operand.is_index()) return index_register(operand.value);
        if (!operand.is_literal()) return operand.value;
        for (const auto& [reg, value] : code_.literals)
            if (value == operand.value) return reg;
        return code_.literals.emplace_back(code_.register_count++, operand.value).first;
    }

    /// Lists a counted loop and those that are its whole body, and gives the innermost body.
    static const Block& descend(const Statement& loop, std::vector<CountedLoop>& loops) {
        loops.push_back({loop.index, loop.end.value});
        return is_one_loop(loop.body) ? descend(loop.body[0], loops) : loop.body;
    }

    std::optional<std::size_t> find_nest(const Statement& outermost) {
        constexpr std::int64_t most_inner_iterations = 256;
        SimpleNest nest;
        const Block& body = descend(outermost, nest.loops);
        if (body.empty() || !is_straight(std::span(body).first(body.size() - 1))) return std::nullopt;
        const Block& innermost = body.back().is_counted_loop() ? descend(body.back(), nest.inner_loops) : body;
        nest.depth = iterations_of(nest.loops);
        const std::int64_t inner_depth = iterations_of(nest.inner_loops);
        if (nest.depth == 0 || inner_depth == 0 || inner_depth > most_inner_iterations || innermost.empty() ||
            !is_straight(innermost) || !NestMatcher(body, facts_).match(nest))
            return std::nullopt;
        code_.nests.push_back(std::move(nest));
        return code_.nests.size() - 1;
    }

    void note_start(const LaneStep& before, SimpleNest& nest) const {
        if (before.kind != LaneStep::Kind::compute || before.opcode != Opcode::fmove || before.result != nest.sum)
            return;
        for (const auto& [reg, value] : code_.literals)
            if (reg == before.operands[0]) nest.may_start_at_negative_zero = value == meaning::sign_bit;
    }

    void find_reductions(const Block& body, LaneStep& loop) const {
        const auto mentions = count_mentions(body);
        std::vector<LaneStep> rest, reductions;
        std::set<LaneRegister> written{loop.operands[2]}, inputs;
        for (const LaneStep& step : loop.body) {
            if (step.kind == LaneStep::Kind::store) return;
            std::vector<LaneRegister> read(step.operands.begin(),
                                           step.operands.begin() + info(step.opcode).operands.size());
            if (step.merges) {
                // The sum stands only here: as the result, and as one of two operands.
                if (read.size() != 2 || mentions.at(step.result) != 2 || std::erase(read, step.result) != 1) return;
            } else if (mentions.at(step.result) != facts_.mentions.at(step.result)) {
                return;
            }
            if (step.kind == LaneStep::Kind::load) append_address_registers(code_.accesses[step.access], read);
            for (const LaneRegister reg : read)
                if (!written.contains(reg)) inputs.insert(reg);
            // A reduction runs after the rest of the body, so the values that it reads must not change.
            if (!step.merges && !reductions.empty() && written.contains(step.result)) return;
            written.insert(step.result);
            (step.merges ? reductions : rest).push_back(step);
        }
        if (reductions.empty()) return;
        loop.body = std::move(rest);
        loop.reductions = std::move(reductions);
        loop.inputs.assign(inputs.begin(), inputs.end());
    }

    void append_address_registers(const Access& access, std::vector<LaneRegister>& registers) const {
        if (access.offset) registers.push_back(*access.offset);
        for (const ComputedSubscript& subscript : access.computed) registers.push_back(subscript.reg);
        const auto add_indices = [&](const Affine& affine) {
            for (IndexId index = 0; index < affine.coefficients.size(); ++index)
                if (const auto reg = code_.index_registers[index]; reg && affine.coefficients[index] != 0)
                    registers.push_back(*reg);
        };
        add_indices(access.affine);
        for (const AffineSubscript& subscript : access.checked) add_indices(subscript.affine);
    }

    LaneCode& code_;
    KernelFacts facts_;
    std::map<Register, const Block*> home_;  ///< the branch in which each is first written
};

}  // namespace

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

LaneCode::LaneCode(KernelCode kernel, std::span<const ArrayInfo> arrays)
    : index_registers(kernel.index_count), register_count(kernel.register_count) {
    if (is_static(kernel.body)) promote_loops(kernel);
    extents = kernel.extents;
    const LaneLowering lowering(kernel, arrays, *this);
}

}  // namespace spansim
