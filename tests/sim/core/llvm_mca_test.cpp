// Cycles an iteration against LLVM's model of the RISC-V Rocket core. It prints the table of docs/validation.md.

#include <fmt/format.h>

#include <map>

#include "isa/program.hpp"
#include "isa/support/text.hpp"
#include "sim/core/ideal_issue.hpp"
#include "sim/core/price.hpp"
#include "sim/settings.hpp"
#include "tests/sim/programs.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

/// The same instructions in the same order. The code must fit in the 32 float registers.
std::string assembly(const CoreNode& loop) {
    static const std::map<Opcode, std::string> forms{
        {Opcode::load, "flw f{0}, 0(a0)"},         {Opcode::store, "fsw f{1}, 0(a0)"},
        {Opcode::fadd, "fadd.s f{0}, f{1}, f{2}"}, {Opcode::fsub, "fsub.s f{0}, f{1}, f{2}"},
        {Opcode::fmul, "fmul.s f{0}, f{1}, f{2}"}, {Opcode::fdiv, "fdiv.s f{0}, f{1}, f{2}"},
        {Opcode::fmax, "fmax.s f{0}, f{1}, f{2}"}, {Opcode::fsqrt, "fsqrt.s f{0}, f{1}"}};
    std::map<CoreRegister, std::size_t> numbers;
    const auto number = [&](CoreRegister reg) {
        return reg == 0 ? 31 : numbers.try_emplace(reg, numbers.size()).first->second;
    };
    std::string text = "top:\naddi a0, a0, 4\nslt t0, a0, a1\nbnez t0, top\n";
    for (const CoreInstruction& instruction : loop.body.front().code) {
        const Opcode access = instruction.op == Op::load ? Opcode::load : Opcode::store;
        const std::string form =
            instruction.op == Op::fpfma
                ? "fmadd.s f{0}, f{1}, f{2}, f{3}"
                : forms.at(instruction.stack_slot != 0 ? access : instruction.statement->instruction.opcode);
        text += fmt::format(fmt::runtime(form + "\n"), number(instruction.result), number(instruction.reads[0]),
                            number(instruction.reads[1]), number(instruction.reads[2]));
    }
    return text;
}

constexpr std::uint64_t passes = 1000;

/// Twice the passes less once, which leaves out filling and draining the pipeline.
template <class CyclesOf>
double cycles_a_pass(const CyclesOf& cycles_of) {
    return static_cast<double>(cycles_of(2 * passes) - cycles_of(passes)) / passes;
}

Cycles llvm_mca_cycles(const CoreNode& loop, std::uint64_t count) {
    const Folder folder;
    folder.write("loop.s", assembly(loop));
    const Finished mca = folder.run(fmt::format(
        "llvm-mca-14 -mtriple=riscv64 -mcpu=rocket-rv64 -mattr=+f -iterations={} loop.s | grep 'Total Cycles'",
        count));
    REQUIRE_MESSAGE(mca.status == 0, mca.err);
    return static_cast<Cycles>(parse_integer(words(mca.out).back()).value());
}

CoreSettings rocket() { return resolved(load_machine(source_path("tests/reference/rocket.toml"))).core; }

/// The cycles of a pass through a kernel's first loop: ours, and then llvm-mca's.
std::pair<double, double> both_cycles(const KernelCode& kernel, std::span<const ArrayInfo> arrays,
                                      const CoreSettings& settings) {
    const CoreProgram program = compile(kernel, arrays, settings);
    const CoreNode& loop = *std::ranges::find(program.body, CoreNode::Kind::loop, &CoreNode::kind);
    const std::unique_ptr<Core> core = make_core(settings);
    const double ours = cycles_a_pass([&](std::uint64_t count) {
        IdealIssue issued(*core, Scoreboard(program.registers));
        PathWalker walker(loop, count);
        issued.run_loop(walker);
        return issued.end();
    });
    return {ours, cycles_a_pass([&](std::uint64_t count) { return llvm_mca_cycles(loop, count); })};
}

struct Body {
    std::string name;
    std::uint64_t unroll;
    std::function<void(Float&, const Index&)> record;
    bool same_rules = true;
};

}  // namespace

TEST_CASE("inorder cores agree with llvm-mca on Rocket") {
    if (run("command -v llvm-mca-14").status != 0) return skip("llvm-mca-14 is not installed");
    constexpr std::int64_t length = 64;
    Program program;
    const auto x = program.array("x", {length});
    const auto y = program.array("y", {length});
    const auto dot = [&](Float& s, const Index& j) { s += x(j) * y(j); };
    const auto axpy = [&](Float& s, const Index& j) { y(j) = s * x(j) + y(j); };
    const auto divide = [&](Float&, const Index& j) { y(j) = x(j) / y(j); };
    const std::vector<Body> bodies{
        {"dot product", 1, dot},
        {"axpy", 1, axpy},
        {"max", 1, [&](Float& s, const Index& j) { s = max(s, x(j)); }},
        {"divide", 1, divide},
        {"sum of quotients", 1, [&](Float& s, const Index& j) { s += x(j) / y(j); }},
        {"square root", 1, [&](Float&, const Index& j) { y(j) = sqrt(x(j)); }},
        {"Horner's rule", 1, [&](Float& s, const Index& j) { s = s * 0.5F + x(j); }},
        {"dot product, unrolled", 4, dot},
        {"axpy, unrolled", 4, axpy},
        {"divide, unrolled", 4, divide},
        {"a divide beside a square root", 1, [&](Float& s, const Index& j) { y(j) = s / 3 + sqrt(s); }, false}};

    const std::vector<ArrayInfo> arrays{{"x", ElementType::float32, length}, {"y", ElementType::float32, length}};
    std::string table = "| loop | `core.unroll` | spansim | llvm-mca |\n|---|---|---|---|\n";
    for (const Body& body : bodies) {
        CoreSettings core = rocket();
        core.unroll = body.unroll;
        const KernelCode kernel = Kernel::record({}, [&](Kernel& k, auto) {
            Float s = 0;
            k.loop(length, [&](const Index& j) { body.record(s, j); });
        });
        const auto [ours, theirs] = both_cycles(kernel, arrays, core);
        CHECK_MESSAGE((std::abs(ours - theirs) <= 0.05 * theirs) == body.same_rules, body.name);
        table += fmt::format("| {} | {} | {} | {} |\n", body.name, body.unroll, ours, theirs);
    }
    MESSAGE("cycles a pass:\n", table);
}

TEST_CASE("tiled products agree with llvm-mca on Rocket, and gain until the registers run out") {
    if (run("command -v llvm-mca-14").status != 0) return skip("llvm-mca-14 is not installed");
    std::string table = "| tile | `core.fma` | spansim | llvm-mca |\n|---|---|---|---|\n";
    for (const bool fma : {false, true}) {
        std::vector<double> costs;
        for (const std::int64_t side : {1, 2, 3, 4, 6, 8}) {
            const Recording recording = matrix_product(side, side, 64, {side, side});
            CoreSettings core = rocket();
            core.fma = fma;
            core.registers = 32;
            const auto [ours, theirs] = both_cycles(recording.kernels.back(), recording.arrays, core);
            CHECK_MESSAGE(std::abs(ours - theirs) <= 0.05 * theirs, side);
            const auto products = static_cast<double>(side * side);
            costs.push_back(ours / products);
            table +=
                fmt::format("| {0}x{0} | {1} | {2:.2f} | {3:.2f} |\n", side, fma, costs.back(), theirs / products);
        }
        CHECK(std::is_sorted(costs.begin(), costs.begin() + 4, std::greater{}));
        CHECK(costs.back() > costs[3]);
    }
    MESSAGE("cycles a multiply-add:\n", table);
}

}  // namespace spansim::test
