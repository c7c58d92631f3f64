#include "sim/simulator.hpp"

#include <fmt/format.h>

#include "isa/program.hpp"
#include "sim/core/kernel_listing.hpp"
#include "sim/machine/placement.hpp"
#include "tests/sim/programs.hpp"
#include "tests/support/property.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

/// Two divides that do not depend on each other, and a store of a constant.
Recording two_divides() {
    return record_graph([](Program& program, Graph& graph) {
        const auto x = program.array("x", {1});
        graph.serial("divides", [&](Kernel&) {
            const Float a = x(0);
            [[maybe_unused]] const Float third = a / 3;
            [[maybe_unused]] const Float fifth = a / 5;
            x(0) = 1.0F;
        });
    });
}

Result timed(const Recording& recording, const std::string& settings) {
    return timed_by(Engine::fast, recording, settings);
}

}  // namespace

TEST_CASE("the course's listing takes the course's cycles") {
    const Result result = timed(matrix_times_vector(1000, 784), "cores=64");
    CHECK(result.t1 == 10'198'000);
    CHECK(result.tp == 163'168);
    CHECK(result.span == 10'198);
    CHECK(result.cycles.imbalance == 24 * 10'198);
    CHECK(result.cycles.waiting == 0);
    CHECK(result.footprint == 4 * (784'000 + 784 + 1000));
}

TEST_CASE("matvec on serial cores follows its closed form for any size, latencies, unrolling and cores") {
    check_property(200, [] {
        const std::uint64_t rows = draw(1, 3000), cols = draw(1, 3000);
        const Recording recording =
            matrix_times_vector(static_cast<std::int64_t>(rows), static_cast<std::int64_t>(cols));
        Simulator simulator(recording, Engine::fast);
        for (int machines = 0; machines < 3; ++machines) {
            Machine machine = machine_with("");
            machine.cores = draw(1, one_in(2) ? 100 : most_cores);
            machine.core.unroll = one_in(2) ? draw(1, 64) : 1;
            auto& latency = machine.core.latency;
            for (Cycles& cycles : latency.values) cycles = draw(1, 50);
            machine.core.branch_not_taken = latency[Op::branch];

            const std::uint64_t overheads = 1 + divide_up(cols, machine.core.unroll);
            const Cycles row = overheads * (2 * latency[Op::fxadd] + latency[Op::branch]) + latency[Op::fpmove] +
                               cols * (2 * latency[Op::load] + latency[Op::fpmult] + latency[Op::fpadd]) +
                               latency[Op::store];
            const Result result = simulator.time(machine);
            expect_equal(result.t1, rows * row, "t1");
            expect_equal(result.tp, divide_up(rows, machine.cores) * row, "tp");
            expect_equal(result.ops[Op::branch], rows * overheads, "branches");
        }
    });
}

TEST_CASE("matvec on an inorder core takes 11 cycles an iteration, and under 6 unrolled") {
    // The loads issue in cycles 3 and 4 of an iteration, the multiply in 6 and the add in 10. Before the loop are
    // the overhead and a move; after it the store waits 1 for the last add, and takes 2.
    const Recording recording = matrix_times_vector(1, 784);
    const Result result = timed(recording, "core.pipeline=inorder");
    CHECK(result.t1 == 4 + 784 * 11 + 1 + 2);
    CHECK(result.cycles.issuing == 4 + 784 * 7 + 1);
    CHECK(result.cycles.waiting == 784 * 4 + 2);
    CHECK(timed(recording, "core.pipeline=inorder core.unroll=4").t1 < 784 * 6);
}

TEST_CASE("a busy unit and ordered write-back each hold issue") {
    const Recording recording = two_divides();
    CHECK(timed(recording, "").tp == 2 + 16 + 16 + 2);
    CHECK(timed(recording, "core.pipeline=inorder").tp == 2 + 16 + 16);
    CHECK(timed(recording, "core.pipeline=inorder interval.fpdiv=3").tp == 2 + 3 + 16);

    const auto listed = [&](const std::string& settings) {
        return kernel_listing(recording, machine_with(settings + " core.reorder=false"));
    };
    CHECK_CONTAINS(listed("core.pipeline=inorder"), "divides: 34 cycles an instance");
    CHECK_CONTAINS(listed("core.pipeline=inorder"), "waits 1 for r0");
    CHECK_CONTAINS(listed("core.pipeline=inorder"), "waits 15 for its unit");
    CHECK_CONTAINS(listed("core.pipeline=inorder"), " 19  store");
    CHECK_CONTAINS(listed("core.pipeline=inorder core.ordered_writeback=true"), " 32  store");
    CHECK_CONTAINS(listed("core.pipeline=inorder core.ordered_writeback=true"), "waits 13 to end in order");
}

TEST_CASE("a listing shows a loop's steady state, its copies and both arms of a condition") {
    const std::string plain = kernel_listing(matrix_times_vector(2, 784), machine_with("core.pipeline=inorder"));
    CHECK_CONTAINS(plain, "784 passes, 11 cycles a pass");
    CHECK_CONTAINS(plain, "+10  fpadd");
    const std::string unrolled = kernel_listing(matrix_times_vector(2, 10), machine_with("core.unroll=4"));
    CHECK_CONTAINS(unrolled, "2 passes of 4 iterations, 43 cycles a pass");
    CHECK_CONTAINS(unrolled, "1 pass of 2 iterations, 23 cycles a pass");

    Program program;
    const auto x = program.array<std::int32_t>("x", {2});
    program.write(x)[1] = 1;
    Graph graph;
    graph.parallel("choose", {2}, [&](Kernel& k, const Index& i) {
        const Int value = x(i);
        k.when(
            value, [&] { x(i) = value / 3; }, [&] { x(i) = 7; });
    });
    program.run(graph);
    const std::string arms = kernel_listing(std::move(program).finish(), machine_with(""));
    CHECK_CONTAINS(arms, "choose: 8 to 24 cycles an instance");
    CHECK_CONTAINS(arms, " 22  store");
    CHECK_CONTAINS(arms, " 6  store");
}

TEST_CASE("tasks with only counts refuse machines that need their order") {
    Program program;
    Graph graph;
    graph.counted("by hand", 10, [](Counter& counter, std::int64_t) { counter.charge(Op::fpmult, 5); });
    program.run(graph);
    const Recording recording = std::move(program).finish();
    CHECK(timed(recording, "cores=5").tp == 2 * (3 + 5 * 4));
    CHECK(timed(recording, "cores=5 core.loops=fused").tp == 2 * (2 + 5 * 4));
    const Result small = timed(recording, "cores=5 memory.size=1");
    CHECK(small.tp == 2 * (3 + 5 * 4));
    CHECK_CONTAINS(small.notes.at(0), "no effect");
    for (const std::string key : {"core.pipeline=inorder", "core.unroll=2", "memory.banks=4", "core.loops=hardware",
                                  "core.addressing=offset", "core.fma=true", "core.simd=4", "core.registers=8",
                                  "latency.branch_not_taken=2"}) {
        const std::string message = message_of<InputError>([&] { timed(recording, key); });
        CHECK_CONTAINS(message, key.substr(0, key.find('=')));
        CHECK_CONTAINS(message, "task 'by hand'");
    }
}

TEST_CASE("arrays are packed in order, aligned and padded") {
    const std::vector<ArrayInfo> arrays{
        {"bytes", ElementType::byte, 5}, {"floats", ElementType::float32, 3}, {"more", ElementType::byte, 1}};
    CHECK(base_addresses(arrays, 0) == std::vector<std::uint64_t>{0, 8, 20});
    CHECK(base_addresses(arrays, 6) == std::vector<std::uint64_t>{0, 12, 32});
    CHECK(footprint(arrays, 6) == 33);
}

}  // namespace spansim::test
