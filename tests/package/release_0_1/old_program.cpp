// Uses all that docs/library.md offered in spansim 0.1.0. It must keep building and passing: do not update it.

#include <algorithm>
#include <cmath>
#include <isa/array.hpp>
#include <isa/expression.hpp>
#include <isa/graph.hpp>
#include <isa/kernel.hpp>
#include <isa/program.hpp>
#include <isa/support/error.hpp>
#include <isa/support/random.hpp>
#include <isa/workload.hpp>
#include <numeric>
#include <sim/cli/command_line.hpp>
#include <sim/result.hpp>
#include <sim/settings.hpp>
#include <sim/simulator.hpp>
#include <spansim.hpp>

using namespace spansim;

namespace {

void expect(bool holds, const char* what) {
    if (!holds) throw ProgramFault(what);
}

void run_kernels(Program& program, std::int64_t rows) {
    const auto a = program.array("a", {rows, 5});
    const auto where = program.array<std::int32_t>("where", {rows});
    const auto bytes = program.array<std::uint8_t>("bytes", {rows});
    const auto out = program.array("out", {rows});
    const auto steps = program.array<std::int32_t>("steps", {rows});
    const auto total = program.array("total", {1});
    std::ranges::fill(program.write(a), 4.0F);
    std::ranges::fill(program.write(bytes), 3);
    const auto places = program.write(where);
    std::iota(places.rbegin(), places.rend(), 0);

    Graph graph;
    const Task floats = graph.parallel("floats", {rows}, [&](Kernel& k, const Index& i) {
        Float sum = 0;
        k.loop(2, [&](const Index& j) { sum += sqrt(abs(a(where(i), 2 * j + 1))); });
        k.loop(1, bytes(i), [&](const Index& j) { sum += min(a(i, j), 1.0F) * max(a(i, 0), 0.0F) / 2; });
        Float zero = sum - sum;
        out(i) = select(sum > 0, sum, zero) + log(exp(zero)) + log1p(zero) + to_float(bytes(i));
    });
    const Task integers = graph.parallel("integers", {rows, 1}, [&](Kernel& k, const Index& i, const Index&) {
        Int n = to_int(a(i, 0)) << 2;
        Int count = 0;
        k.loop_while(
            100, [&] { return n > 1; },
            [&](const Index&) {
                k.when(
                    n % 2 == 0, [&] { n = n >> 1; }, [&] { n = 3 * n + 1; });
                count += 1;
            });
        steps(i) = select_int(n == 1, ((count & 7) | 8) ^ 1, n);
    });
    const Task sum = graph.serial("sum", [&](Kernel& k) {
        Float all = 0;
        k.loop(rows, [&](const Index& i) { all += out(i) + to_float(steps(i)); });
        total(0) = all;
    });
    sum.after({floats, integers});
    floats.priority(1).policy(Policy::static_blocks);
    integers.grain(2).quota(rows);
    program.run(graph);
    if (program.computes_values()) expect(program.read(total)[0] == 24.0F * static_cast<float>(rows), "kernels");
}

void run_with_hooks(Program& program) {
    const auto x = program.scratch("x", {1});
    const auto y = program.scratch("y", {1});
    Graph graph;
    graph.serial("double", [&](Kernel&) { y(0) = 2 * x(0); });
    const auto before = [&](std::uint64_t run) { program.write(x)[0] = static_cast<float>(run); };
    const auto after = [&](std::uint64_t run) {
        expect(program.read(y)[0] == 2 * static_cast<float>(run), "hooks");
    };
    program.repeat(graph, 3, before, after);
    program.run_independent(graph, 3, before, after);
}

Outcome run_everything(Program& program, const Arguments& arguments) {
    if (arguments.flag("refuse")) throw InputError("refused");
    run_kernels(program, arguments.integer("rows"));
    run_with_hooks(program);
    Outcome outcome;
    outcome.results.push_back({"chance", double{Random(1).uniform()}});
    outcome.notes.emplace_back("A note.");
    return outcome;
}

/// The course's listing, counted by hand, on 10 cores.
void time_without_the_command_line() {
    Program program({.capture = Runs::all});
    Graph graph;
    const Task rows = graph.counted("rows", 1000, [](Counter& counter, std::int64_t) {
        for (int j = 0; j < 784; ++j) {
            counter.iterate();
            counter.charge("load", 2);
            counter.charge("fpmult");
            counter.charge(Op::fpadd);
        }
    });
    graph.counted("end", [](Counter& counter) { counter.charge("store"); }).after(rows);
    program.run(graph);
    const Recording recording = std::move(program).finish();
    Machine machine = load_machine("course");
    machine.cores = 10;
    const Result result = Simulator(recording, Engine::fast).time(resolved(machine));
    expect(result.t1 == 1000 * (3 + 784 * 13) + 2 && result.tp == 100 * (3 + 784 * 13) + 2, "cycles");
}

}  // namespace

int main(int argc, char** argv) {
    if (argc == 1) {
        time_without_the_command_line();
        return 0;
    }
    return command_line(
        argc, argv,
        {{"everything",
          "every call of the library",
          {Option::integer("rows", "rows", 8, 1, 64), Option::flag("refuse", "throw an error"),
           Option::input_path("in", "a file"), Option::output_path("out", "a file").replacing("in")},
          run_everything}});
}
