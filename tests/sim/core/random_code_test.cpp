// Prices and unrolling on random code, which is only timed and so need not be a safe program.

#include <doctest/doctest.h>

#include <map>

#include "sim/core/price.hpp"
#include "tests/reference/naive_core.hpp"
#include "tests/sim/machines.hpp"
#include "tests/support/property.hpp"

namespace spansim::test {
namespace {

using Kind = Statement::Kind;
constexpr Register registers = 9;
const std::vector<ArrayInfo> random_arrays{{"a", ElementType::float32, 64}, {"b", ElementType::int32, 64}};

Price price_on(const KernelCode& kernel, const Path& path, const CoreSettings& core) {
    return price(compile(kernel, random_arrays, core), path, *make_core(core));
}

std::uint32_t draw32(std::uint32_t low, std::uint32_t high) { return static_cast<std::uint32_t>(draw(low, high)); }
Operand literal(std::uint32_t value) { return {Operand::Kind::literal, value}; }
Operand random_register() { return {Operand::Kind::reg, draw32(0, registers - 1)}; }

/// Loops are indexed by their depth.
Statement random_instruction(IndexId depth) {
    Statement statement;
    Instruction& instruction = statement.instruction;
    instruction.opcode =
        static_cast<Opcode>(draw(one_in(3) ? meaning::table.size() - 2 : 0, meaning::table.size() - 1));
    instruction.result = random_register().value;
    for (std::size_t i = 0; i < info(instruction.opcode).operands.size(); ++i)
        instruction.operands.at(i) = one_in(4) ? literal(1) : random_register();
    if (instruction.touches_memory()) {
        instruction.access.array = draw32(0, 1);
        instruction.access.affine = {draw32(0, 2), std::vector<std::int64_t>(depth + 1)};
        instruction.access.affine.coefficients[depth] = draw32(0, 2);
        if (one_in(6)) instruction.access.offset = random_register().value;
    }
    return statement;
}

Block random_block(IndexId depth, int nesting, bool in_loop) {
    Block block(draw(1, 5));
    for (Statement& statement : block) {
        if (nesting < 3 && one_in(nesting == 0 ? 2 : 6)) {
            statement.kind = Kind::loop;
            statement.index = depth + 1;
            statement.begin = literal(0);
            statement.end = one_in(5) ? random_register() : literal(draw32(0, nesting == 0 ? 21 : 6));
            statement.body = random_block(depth + 1, nesting + 1, true);
        } else if (nesting < 3 && one_in(10)) {
            statement.kind = Kind::condition;
            statement.test = random_register();
            statement.body = random_block(depth, nesting + 1, false);
            if (one_in(2)) statement.otherwise = random_block(depth, nesting + 1, false);
        } else if (in_loop && one_in(20)) {
            statement.kind = Kind::exit;
            statement.test = random_register();
        } else {
            statement = random_instruction(depth);
        }
    }
    return block;
}

KernelCode random_code() {
    return {std::vector<std::int64_t>(draw(0, 1), 1), 4, registers, random_block(0, 0, false)};
}

CoreSettings random_core() {
    CoreSettings core = machine_with(one_in(5) ? "" : "core.pipeline=inorder").core;
    for (const OpInfo& entry : op_table) {
        core.latency[entry.op] = draw(1, one_in(6) ? 30 : 4);
        core.interval[entry.op] = one_in(4) ? draw(1, 12) : 1;
    }
    core.branch_not_taken = draw(1, 3);
    core.ordered_writeback = one_in(3);
    core.one_fpu = one_in(3);
    core.reorder = false;
    return core;
}

/// Numbers what each instruction computes from what, so that two orders can be compared.
class Dataflow {
public:
    using Key = std::vector<std::int64_t>;

    explicit Dataflow(std::map<Key, std::int64_t>& numbers) : numbers_(numbers) {}

    void run(const Instruction& source, const TracedInstruction& traced, std::int64_t index) {
        const Access& access = source.access;
        Key key{static_cast<std::int64_t>(source.opcode)};
        for (const std::uint32_t reg : traced.reads) key.push_back(registers_[reg]);
        Key* elements = nullptr;
        std::size_t element = 0;
        if (source.touches_memory()) {
            elements = &memory[access.array];
            elements->resize(64);
            element = access.affine.constant + access.affine.coefficients.back() * index +
                      (access.offset ? key.back() % 3 : 0);
            if (source.is_load()) key.push_back(elements->at(element));
        }
        const std::int64_t value = numbers_.try_emplace(key, std::ssize(numbers_) + 1).first->second;
        values.push_back(value);
        (source.is_store() ? elements->at(element) : registers_[traced.result]) = value;
    }

    void copy(std::uint32_t from, std::uint32_t to) { registers_[to] = registers_[from]; }

    std::map<ArrayId, Key> memory;
    Key values;

private:
    std::map<Key, std::int64_t>& numbers_;
    std::map<std::uint32_t, std::int64_t> registers_;
};

/// Runs a kernel's statements, drawing its path.
struct SourceRun {
    static constexpr std::uint32_t index_register = 100, test_register = 101;

    static std::vector<std::uint32_t> read(const Operand& operand, std::vector<std::uint32_t> others = {}) {
        if (operand.is_register()) others.push_back(operand.value + 1);
        return others;
    }

    std::uint32_t choose(std::uint32_t choice) { return path.emplace_back(choice); }

    void overhead(const Statement& loop, bool taken) {
        trace.push_back({Op::fxadd, index_register, read(loop.begin, {index_register})});
        trace.push_back({Op::fxadd, test_register, read(loop.end, {index_register})});
        trace.push_back({Op::branch, 0, {test_register}, taken});
    }

    bool run(const Block& block, std::int64_t index) {
        for (const Statement& statement : block) {
            if (statement.kind == Kind::instruction) {
                const Instruction& source = statement.instruction;
                trace.push_back({info(source.opcode).op, source.is_store() ? 0 : source.result + 1, {}});
                for (const Register reg : registers_read(source)) trace.back().reads.push_back(reg + 1);
                dataflow.run(source, trace.back(), index);
            } else if (statement.kind == Kind::loop) {
                const std::uint32_t trips =
                    statement.is_counted_loop() ? statement.end.value : choose(draw32(0, 9));
                for (std::uint32_t trip = 0; trip < trips; ++trip) {
                    overhead(statement, trip != 0);
                    if (!run(statement.body, trip)) break;
                }
            } else {
                const bool holds = choose(one_in(4) ? 0 : 1) != 0;
                trace.push_back({Op::branch, 0, read(statement.test), !holds});
                if (statement.kind == Kind::exit && !holds) return false;
                run(holds ? statement.body : statement.otherwise, index);
            }
        }
        return true;
    }

    SourceRun(const KernelCode& kernel, std::map<Dataflow::Key, std::int64_t>& numbers) : dataflow(numbers) {
        if (kernel.duplicable()) overhead({}, true);
        run(kernel.body, 0);
    }

    Dataflow dataflow;
    Path path;
    std::vector<TracedInstruction> trace;
};

/// Runs a lowered kernel along a path.
struct LoweredRun {
    void run(const Straight& code, std::int64_t index) {
        for (const CoreInstruction& instruction : code) {
            trace.push_back({instruction.op, instruction.result, {}, instruction.taken});
            for (const CoreRegister reg : instruction.reads)
                if (reg != 0) trace.back().reads.push_back(reg);
            // A value's stack slot is numbered as the register that holds it in code where it is not spilled.
            if (instruction.purpose == Purpose::spill) dataflow.copy(instruction.reads[0], instruction.stack_slot);
            if (instruction.purpose == Purpose::reload) dataflow.copy(instruction.stack_slot, instruction.result);
            if (instruction.purpose == Purpose::kernel)
                dataflow.run(instruction.statement->instruction, trace.back(), index + instruction.copy);
        }
    }

    void run_loop(const CoreNode& loop) {
        const auto passes = static_cast<std::int64_t>(loop.passes ? *loop.passes : *choice++);
        for (std::int64_t pass = 0; pass < passes; ++pass) {
            run(pass == 0 ? loop.enter : loop.again, 0);
            if (!run(loop.body, loop.first + pass * loop.stride)) return;
        }
    }

    bool run(const CoreBlock& block, std::int64_t index) {
        for (const CoreNode& node : block) {
            run(node.code, index);
            if (node.kind == CoreNode::Kind::loop) run_loop(node);
            if (node.kind != CoreNode::Kind::condition && node.kind != CoreNode::Kind::exit) continue;
            const bool holds = *choice++ != 0;
            run(holds ? node.body : node.otherwise, index);
            if (node.kind == CoreNode::Kind::exit && !holds) return false;
        }
        return true;
    }

    Dataflow dataflow;
    Path::const_iterator choice;
    std::vector<TracedInstruction> trace;
};

}  // namespace

TEST_CASE("the steady-state price equals a naive scoreboard on random code") {
    check_property(3000, [] {
        const KernelCode kernel = random_code();
        const CoreSettings core = random_core();
        std::map<Dataflow::Key, std::int64_t> numbers;
        const SourceRun source(kernel, numbers);
        const Price found = price_on(kernel, source.path, core);
        expect_equal(found.duration, naive_duration(source.trace, core), "duration");
        expect(found.ops == count_operations(kernel, source.path), "the counter's operations");
        if (core.pipeline == Pipeline::inorder)
            expect_equal(found.duration - found.waiting, source.trace.size(), "cycles of issue");
    });
}

TEST_CASE("a loop whose steady state spans several passes is priced exactly") {
    // Each multiply reads the next one's result from the pass before, so a chain comes round after `period` passes.
    const CoreSettings core = machine_with("core.pipeline=inorder latency.fpmult=60 core.reorder=false").core;
    for (Register period = 2; period < 5; ++period) {
        Statement loop;
        loop.kind = Kind::loop;
        loop.begin = literal(0);
        for (Register reg = 0; reg <= period; ++reg) {
            Instruction& step = loop.body.emplace_back().instruction;
            step.opcode = Opcode::fmul;
            step.result = reg;
            step.operands[0] = {Operand::Kind::reg, (reg + 1) % (period + 1)};
        }
        for (std::uint32_t trips = 0; trips < 40; ++trips) {
            loop.end = literal(trips);
            const KernelCode kernel{{}, 1, registers, {loop}};
            std::map<Dataflow::Key, std::int64_t> numbers;
            CHECK(price_on(kernel, {}, core).duration == naive_duration(SourceRun(kernel, numbers).trace, core));
        }
    }
}

TEST_CASE(
    "random code that is unrolled, scheduled and spilled computes the same values and is priced as a naive "
    "scoreboard runs it") {
    check_property(3000, [] {
        const KernelCode kernel = random_code();
        CoreSettings core = random_core();
        core.unroll = draw(1, 5);
        core.reorder = true;
        core.registers = one_in(2) ? 0 : draw(4, 8);
        std::map<Dataflow::Key, std::int64_t> numbers;
        SourceRun source(kernel, numbers);
        const CoreProgram program = compile(kernel, random_arrays, core);
        LoweredRun lowered{Dataflow(numbers), source.path.begin(), {}};
        lowered.run(program.body, 0);

        expect(lowered.choice == source.path.end(), "the whole path taken");
        std::ranges::sort(source.dataflow.values);
        std::ranges::sort(lowered.dataflow.values);
        expect(source.dataflow.values == lowered.dataflow.values, "the same values");
        expect(source.dataflow.memory == lowered.dataflow.memory, "the same memory");

        const Price found = price(program, source.path, *make_core(core));
        expect_equal(found.duration, naive_duration(lowered.trace, core), "duration");
        expect_equal(total(found.ops), lowered.trace.size(), "instructions");
    });
}

}  // namespace spansim::test
