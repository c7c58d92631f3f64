#include "sim/lower/loop_overhead.hpp"

#include <algorithm>

namespace spansim {
namespace {

constexpr int hardware_loop_levels = 2;

bool is_plain_counted_loop(const Statement& statement) {
    return statement.is_counted_loop() &&
           std::ranges::count(statement.body, Statement::Kind::exit, &Statement::kind) == 0;
}

/// The longest nest of such loops in a block.
int counted_loop_depth(const Block& block) {
    int depth = 0;
    for (const Statement& statement : block)
        depth = std::max({depth, counted_loop_depth(statement.otherwise),
                          counted_loop_depth(statement.body) + (is_plain_counted_loop(statement) ? 1 : 0)});
    return depth;
}

CoreInstruction loop_branch(bool taken, CoreRegister a, CoreRegister b = 0) {
    return {Op::branch, Purpose::branch, 0, {a, b}, taken};
}

}  // namespace

LoopCosts::LoopCosts(const KernelCode& kernel, const DataFlow& flow, const CoreSettings& core,
                     std::vector<RegisterKind>& kinds)
    : kernel_(kernel), flow_(flow), core_(core), kinds_(kinds) {
    if (core.addressing == Addressing::free) return;
    for_each_instruction(kernel.body, [&](const Instruction& instruction) {
        const Access& access = instruction.access;
        const bool moves =
            std::ranges::any_of(access.affine.coefficients, [](std::int64_t step) { return step != 0; });
        if (instruction.touches_memory() && moves && pointer(access) == 0)
            pointers_.push_back({&access, new_register(RegisterKind::pointer)});
    });
}

CoreRegister LoopCosts::new_register(RegisterKind kind) {
    kinds_.push_back(kind);
    return static_cast<CoreRegister>(kinds_.size() - 1);
}

CoreRegister LoopCosts::pointer(const Access& access) const {
    for (const Pointer& known : pointers_)
        if (move_together(*known.example, access)) return known.reg;
    return 0;
}

LoopOverhead LoopCosts::of_loop(const Statement& loop, CoreRegister begin, CoreRegister end,
                                std::optional<std::uint64_t> passes) {
    Loops kind = core_.loops;
    if (kind != Loops::compare && passes == 1) return {};
    if (kind == Loops::hardware &&
        (!is_plain_counted_loop(loop) || counted_loop_depth(loop.body) >= hardware_loop_levels))
        kind = Loops::fused;
    LoopOverhead overhead = overhead_of({loop.body, loop.index, loop.index + 1, kind, begin, end});
    if (passes) return overhead;

    if (kind == Loops::fused) {  // Its branch is at the bottom, so another must check that there is a first pass.
        overhead.enter = {loop_branch(false, begin, end)};
        overhead.bypass = {loop_branch(true, begin, end)};
    }
    for (Straight* code : {&overhead.enter, &overhead.bypass})
        if (!code->empty()) code->back().depends_on_data = flow_.from_data(loop.begin) || flow_.from_data(loop.end);
    return overhead;
}

LoopOverhead LoopCosts::of_instances() {
    const Loops kind = core_.loops == Loops::compare ? Loops::compare : Loops::fused;
    return overhead_of({kernel_.body, 0, static_cast<IndexId>(kernel_.extents.size()), kind});
}

LoopOverhead LoopCosts::overhead_of(const Shape& loop) {
    LoopOverhead overhead;
    CoreRegister counter = move_pointers(loop, overhead);
    const std::span indices(&flow_.indices[loop.first_index], loop.end_index - loop.first_index);
    const bool counts =
        std::ranges::any_of(indices, &IndexFacts::is_operand) || (counter == 0 && loop.kind != Loops::hardware);
    if (counts) counter = new_register(RegisterKind::integer);

    if (loop.kind == Loops::compare) {
        const CoreRegister test = new_register(RegisterKind::integer);
        if (counts) overhead.again.push_back({Op::fxadd, Purpose::increment, counter, {loop.begin}});
        overhead.again.push_back({Op::fxadd, Purpose::compare, test, {counter, loop.end}});
        overhead.enter = overhead.again;
        overhead.enter.push_back(loop_branch(false, test));
        overhead.again.push_back(loop_branch(true, test));
        return overhead;
    }
    if (counts) overhead.advance.push_back({Op::fxadd, Purpose::advance, counter, {counter}});
    if (loop.kind == Loops::hardware) {
        overhead.set_up.push_back({Op::fxadd, Purpose::set_up});
    } else {
        overhead.again = {loop_branch(true, counter, loop.end)};
        overhead.leave = {loop_branch(false, counter, loop.end)};
    }
    return overhead;
}

/// Adds the set-up and the add of each pointer that the loop moves. Gives one of them, which can serve as the
/// loop's counter, or 0.
CoreRegister LoopCosts::move_pointers(const Shape& loop, LoopOverhead& overhead) const {
    CoreRegister counter = 0;
    bool has_fixed_end = false;
    for (const Pointer& known : pointers_) {
        bool moves = false, used = false;
        for (IndexId index = loop.first_index; index < loop.end_index; ++index)
            moves = moves || known.example->affine.coefficient(index) != 0;
        if (!moves) continue;
        const auto uses = [&](const Statement& statement) {
            return statement.instruction.touches_memory() &&
                   move_together(statement.instruction.access, *known.example);
        };
        for_each_statement(loop.body, [&](const Statement& statement) { used = used || uses(statement); });
        if (!used) continue;

        if (counter == 0) counter = known.reg;
        const auto outer_steps = std::span(known.example->affine.coefficients).first(loop.first_index);
        has_fixed_end = has_fixed_end || std::ranges::count(outer_steps, 0) == std::ssize(outer_steps);
        overhead.set_up.push_back({Op::fxadd, Purpose::set_up, known.reg, {loop.begin}});
        // Only an access that runs once in every pass, straight from the pointer, can move it.
        const bool access_moves_it = core_.addressing == Addressing::post_increment &&
                                     std::ranges::any_of(loop.body, [&](const Statement& statement) {
                                         return uses(statement) && !statement.instruction.access.offset;
                                     });
        if (!access_moves_it) overhead.advance.push_back({Op::fxadd, Purpose::advance, known.reg, {known.reg}});
    }
    // The loop ends at a pointer's last value. That must be worked out, unless no outer loop moves the pointer.
    if (counter != 0 && !has_fixed_end && loop.kind != Loops::hardware)
        overhead.set_up.push_back({Op::fxadd, Purpose::set_up});
    return counter;
}

}  // namespace spansim
