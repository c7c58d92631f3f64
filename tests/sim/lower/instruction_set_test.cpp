// What each instruction-set setting makes of a kernel. The expected counts are worked by hand.

#include "sim/core/kernel_listing.hpp"
#include "tests/sim/programs.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

OpCounts ops_on(const Recording& recording, const std::string& settings) {
    return timed_by(Engine::fast, recording, settings).ops;
}

/// A regular task over two arrays of floats and one of integers.
Recording task_on_arrays(const std::function<void(Kernel&, const Array<float>&, const Array<float>&,
                                                  const Array<std::int32_t>&)>& body) {
    return record_graph([&](Program& program, Graph& graph) {
        const auto x = program.array("x", {4096});
        const auto y = program.array("y", {4096});
        const auto n = program.array<std::int32_t>("n", {4096});
        graph.serial("task", [&](Kernel& k) { body(k, x, y, n); });
    });
}

}  // namespace

TEST_CASE("loops and addresses cost what their settings say") {
    const Recording recording = matrix_times_vector(1, 100);
    const auto overhead = [&](const std::string& settings) {
        const OpCounts ops = ops_on(recording, settings);
        return std::pair(ops[Op::fxadd], ops[Op::branch]);
    };
    using Overhead = std::pair<std::uint64_t, std::uint64_t>;
    CHECK(overhead("") == Overhead{2 * 101, 101});
    CHECK(overhead("core.loops=fused") == Overhead{101, 101});
    CHECK(overhead("core.loops=hardware") == Overhead{1 + 1, 1});
    // The loop sets up and moves two pointers. The instance moves two, of which its own store can move one.
    CHECK(overhead("core.addressing=offset") == Overhead{2 + 2 * 100 + 2 + 101, 101});
    CHECK(overhead("core.loops=fused core.addressing=offset") == Overhead{2 + 2 * 100 + 2, 101});
    CHECK(overhead("core.loops=fused core.addressing=offset core.unroll=4") == Overhead{2 + 2 * 25 + 2, 26});
    CHECK(overhead("core.loops=fused core.addressing=post-increment") == Overhead{2 + 1, 101});
    CHECK(overhead("core.loops=hardware core.addressing=post-increment") == Overhead{2 + 1 + 1, 1});
}

TEST_CASE("one branch of each loop is not taken") {
    const Recording recording = matrix_times_vector(3, 100);
    for (const std::string loops : {"compare", "fused"}) {
        const std::string settings = "latency.branch=5 core.loops=" + loops;
        CHECK(timed_by(Engine::fast, recording, settings).t1 -
                  timed_by(Engine::fast, recording, settings + " latency.branch_not_taken=1").t1 ==
              3 * 4);
    }
}

TEST_CASE("only the two innermost counted loops are hardware loops") {
    const Recording recording = task_on_arrays([](Kernel& k, auto& x, auto&, auto&) {
        k.loop(3, [&](const Index& a) {
            k.loop(5, [&](const Index& b) { k.loop(7, [&](const Index& c) { x(a + b + c) = 1.0F; }); });
        });
    });
    CHECK(ops_on(recording, "core.loops=hardware")[Op::branch] == 3);
    CHECK(ops_on(recording, "core.loops=hardware")[Op::fxadd] == 3 + 3 + 3 * 5);
}

TEST_CASE("a branch does an integer compare, but not a float one") {
    Program program;
    const auto x = program.array("x", {1});
    const auto n = program.array<std::int32_t>("n", {1});
    Graph graph;
    graph.serial("tests", [&](Kernel& k) {
        k.when(n(0) < 3, [] {});
        k.when(x(0) < 3.0F, [] {});
    });
    program.run(graph);
    const Recording recording = std::move(program).finish();
    CHECK(ops_on(recording, "")[Op::fxadd] == 1);
    CHECK(ops_on(recording, "core.loops=fused")[Op::fxadd] == 0);
    CHECK(ops_on(recording, "core.loops=fused")[Op::fpadd] == 1);
}

TEST_CASE("a gather pays its shift and its add") {
    const Recording recording = task_on_arrays([](Kernel&, auto& x, auto& y, auto& n) { y(0) = x(n(0)); });
    CHECK(ops_on(recording, "")[Op::fxadd] == 0);
    CHECK(ops_on(recording, "core.addressing=offset")[Op::fxadd] == 2);
}

TEST_CASE("a multiply is fused only with its one use") {
    const Recording recording = task_on_arrays([](Kernel&, auto& x, auto& y, auto&) {
        y(0) = x(0) * x(1) - x(2);
        y(1) = x(0) * x(1) + x(2) * x(3);
        const Float twice = x(4) * x(5);
        y(2) = twice + 1.0F;
        y(3) = twice;
    });
    const Result fused = timed_by(Engine::fast, recording, "core.fma=true");
    CHECK(fused.ops[Op::fpfma] == 2);
    CHECK(fused.ops[Op::fpmult] == 2);
    CHECK(fused.ops[Op::fpadd] == 1);
    CHECK(fused.arithmetic.floats == 7);
    CHECK(fused.t1 == timed_by(Engine::fast, recording, "").t1);
    CHECK(timed_by(Engine::fast, recording, "core.fma=true latency.fpfma=1").t1 == fused.t1 - 2 * 5);
}

TEST_CASE("a sum over consecutive elements is vectorised, with its remainder and the joining of its lanes") {
    const OpCounts ops = ops_on(matrix_times_vector(1, 8 * 12 + 3), "core.simd=32");
    CHECK(ops[Op::load] == 2 * (12 + 3));
    CHECK(ops[Op::fpmult] == 12 + 3);
    CHECK(ops[Op::fpadd] == 12 + 3 + 3);
    CHECK(ops_on(matrix_times_vector(1, 99), "core.simd=4")[Op::load] == 2 * 99);
}

TEST_CASE("four bytes are multiplied and summed together") {
    const Recording recording = record_graph([](Program& program, Graph& graph) {
        const auto a = program.array<std::int8_t>("a", {2, 64});
        const auto out = program.array<std::int32_t>("out", {1});
        graph.serial("dot", [&](Kernel& k) {
            Int sum = 0;
            k.loop(64, [&](const Index& j) { sum += a(0, j) * a(1, j); });
            out(0) = sum;
        });
    });
    CHECK(ops_on(recording, "core.simd=4")[Op::load] == 2 * 16);
    CHECK(ops_on(recording, "core.simd=4")[Op::fxmult] == 16);
}

TEST_CASE("a loop stays scalar if it strides, gathers or carries a value") {
    const auto loads =
        [](const std::function<void(Float&, const Index&, const Array<float>&, const Array<std::int32_t>&)>& step) {
            return ops_on(task_on_arrays([&](Kernel& k, auto& x, auto&, auto& n) {
                              Float value = 0;
                              k.loop(64, [&](const Index& j) { step(value, j, x, n); });
                          }),
                          "core.simd=16")[Op::load];
        };
    CHECK(loads([](Float&, auto& j, auto& x, auto&) { x(j) = x(j) * 2.0F; }) == 16);
    CHECK(loads([](Float&, auto& j, auto& x, auto&) { x(j) = x(j + 1) * 2.0F; }) == 16);
    CHECK(loads([](Float&, auto& j, auto& x, auto&) { x(j + 4) = x(j) * 2.0F; }) == 16);
    CHECK(loads([](Float&, auto& j, auto& x, auto&) { x(j + 1) = x(j) * 2.0F; }) == 64);
    CHECK(loads([](Float& sum, auto& j, auto& x, auto&) { sum += x(2 * j); }) == 64);
    CHECK(loads([](Float& sum, auto& j, auto& x, auto& n) { sum += x(n(j)); }) == 2 * 64);
    CHECK(loads([](Float& value, auto& j, auto& x, auto&) { value = value * 0.5F + x(j); }) == 64);
    CHECK(loads([](Float& sum, auto& j, auto& x, auto&) {
              sum += x(j);
              x(j) = sum;
          }) == 64);
}

TEST_CASE("a tile is vectorised along its consecutive outputs") {
    const OpCounts ops = ops_on(matrix_product(4, 8, 10, {4, 8}), "core.simd=16 core.fma=true");
    CHECK(ops[Op::load] == 10 * (4 + 2));
    CHECK(ops[Op::fpfma] == 10 * 4 * 2);
    CHECK(ops[Op::store] == 4 * 2);
}

TEST_CASE("a tile spills only when it outgrows the registers, and a spill asks no bank") {
    // Sixteen sums, a row of four and one more operand.
    const Recording recording = matrix_product(8, 4, 50, {4, 4});
    const std::string core = "core.pipeline=inorder core.fma=true core.registers=";
    CHECK(ops_on(recording, core + "21") == ops_on(recording, core + "0"));
    CHECK(ops_on(recording, core + "20")[Op::store] >= 2 * 50);
    CHECK(ops_on(recording, core + "8")[Op::store] > ops_on(recording, core + "20")[Op::store]);
    const Result banked =
        timed_by(Engine::exact, recording, core + "8 cores=2 memory.banks=1 memory.multicast=false");
    CHECK(banked.hot_banks.at(0).granted == 2 * (50 * 8 + 16));
    CHECK_CONTAINS(kernel_listing(recording, machine_with(core + "8")), "spill to the stack");
}

TEST_CASE("straight code is scheduled without unrolling") {
    const Recording recording = task_on_arrays([](Kernel&, auto& x, auto& y, auto&) {
        for (int i = 0; i < 4; ++i) y(i) = x(i) * 2.0F;
    });
    CHECK(timed_by(Engine::fast, recording, "core.pipeline=inorder core.reorder=false").t1 == 4 * (2 + 4 + 1) + 1);
    CHECK(timed_by(Engine::fast, recording, "core.pipeline=inorder").t1 == 12 + 1);
}

TEST_CASE("a listing shows the instructions that this core runs") {
    const std::string listing = kernel_listing(matrix_times_vector(2, 256), machine_with("cv32e40p"));
    CHECK_CONTAINS(listing, "256 passes, 8 cycles a pass");
    CHECK_CONTAINS(listing, "fpfma");
    CHECK_CONTAINS(listing, "advance a pointer");
    CHECK_FALSE(contains(listing, "compare"));
    CHECK_CONTAINS(kernel_listing(matrix_times_vector(2, 256), machine_with("core.simd=32")), "(8 lanes)");
}

}  // namespace spansim::test
