#include <cmath>
#include <utility>

#include "isa/program.hpp"
#include "sim/memory/sampler.hpp"
#include "sim/simulator.hpp"
#include "tests/sim/machines.hpp"
#include "tests/sim/memory/ideal_plan.hpp"
#include "tests/support/support.hpp"

namespace spansim {
namespace {

/// A matrix times a vector and, beside it, a few long sums down the matrix's columns.
Recording products(std::int64_t rows, std::int64_t columns, std::int64_t sums = 0) {
    Program program({.values = Runs::none});
    const auto matrix = program.array("matrix", {rows, columns});
    const auto vector = program.array("vector", {columns});
    const auto across = program.array("across", {rows});
    const auto down = program.array("down", {columns});
    Graph graph;
    graph.parallel("down", {sums}, [&](Kernel& k, const Index& j) {
        Float sum = 0;
        k.loop(rows, [&](const Index& i) { sum += matrix(i, j); });
        down(j) = sum;
    });
    graph.parallel("across", {rows}, [&](Kernel& k, const Index& i) {
        Float sum = 0;
        k.loop(columns, [&](const Index& j) { sum += matrix(i, j) * vector(j); });
        across(i) = sum;
    });
    program.run(graph);
    return std::move(program).finish();
}

Result timed(const Recording& recording, Engine engine, const std::string& settings) {
    return Simulator(recording, engine).time(test::machine_with(settings));
}

/// The length of a run whose leaps are eight times their windows. Checks that its account and its activity add up.
Cycles sampled(const Recording& recording, const std::string& settings) {
    const Machine machine = test::machine_with(settings);
    const test::IdealPlan ideal(recording, machine);
    std::vector<std::uint64_t> instances(ideal.topology.size());
    const ActivityObserver observer = [&](const Activity& activity) {
        instances[activity.task] += activity.instances;
    };
    JobBoard board(ideal.plan, machine, &observer);
    Cores cores(recording, machine);
    cores.start(ideal.plan);
    Sampler sampler(board, cores, machine, 8);
    sampler.run([&](std::uint64_t grants) { run_exactly(board, cores, grants); });
    CHECK(sampler.leapt());

    const GraphTiming run = board.finish();
    Cycles accounted = 0;
    for (TaskId task = 0; task < instances.size(); ++task) {
        CHECK(instances[task] == ideal.topology.instances(task));
        for (const InstanceRange& run : recording.graphs[0].ranges(task))
            accounted += run.count * ideal.prices[run.profile].duration;
    }
    for (const StepTiming& step : run.steps) {
        CHECK(step.cycles.memory < machine.cores * run.length);
        accounted += step.cycles.memory + step.cycles.scheduler + step.cycles.idle();
    }
    CHECK(accounted == machine.cores * run.length);
    return run.length;
}

double error(Cycles estimate, Cycles truth) {
    return std::abs(static_cast<double>(estimate) / static_cast<double>(truth) - 1);
}

TEST_CASE("the fast engine simulates a small graph whole, and calls nothing an estimate") {
    const Recording recording = products(100, 64);
    const Result fast = timed(recording, Engine::fast, "cores=16 memory.banks=4");
    CHECK(fast.tp == timed(recording, Engine::exact, "cores=16 memory.banks=4").tp);
    CHECK(fast.cycles.memory > 0);
    CHECK_FALSE(fast.estimated);
    CHECK(timed(products(100'000, 1000), Engine::fast, "memory.banks=4").speedup() == 1);
}

TEST_CASE("sampling is within 2% of the exact engine under each kind of scheduling") {
    const Recording short_rows = products(40'000, 45, 3);
    const Recording long_rows = products(20, 100'001);
    const std::pair<const Recording*, std::string> cases[] = {
        {&short_rows, "cores=16 memory.banks=4 core.pipeline=inorder core.unroll=4"},
        {&short_rows, "cores=16 memory.banks=3 scheduler.policy=static"},
        {&short_rows, "cores=24 memory.banks=4 scheduler.grain=7 scheduler.latency=500 memory.multicast=false"},
        {&short_rows, "cores=32 memory.banks=4 scheduler.rate=1/30"},
        {&long_rows, "cores=12 memory.banks=2 core.pipeline=inorder"},
    };
    for (const auto& entry : cases) {
        INFO(entry.second);
        CHECK(error(sampled(*entry.first, entry.second), timed(*entry.first, Engine::exact, entry.second).tp) <
              0.02);
    }
}

TEST_CASE("leaps leave cores in a pattern that any small shift would knock them out of") {
    Program program({.values = Runs::none});
    const auto weights = program.array("weights", {1000, 785});
    const auto images = program.array("images", {4, 784});
    const auto hidden = program.array("hidden", {4, 1000});
    Graph graph;
    graph.parallel("layer", {4}, [&](Kernel& k, const Index& image) {
        k.loop(1000, [&](const Index& i) {
            Float sum = 0;
            k.loop(784, [&](const Index& j) { sum += weights(i, j) * images(image, j); });
            hidden(image, i) = max(sum + weights(i, 784), 0.0F);
        });
    });
    program.run(graph);
    const Recording recording = std::move(program).finish();
    const std::string settings = "cores=4 memory.banks=1 core.pipeline=inorder";
    CHECK(error(sampled(recording, settings), timed(recording, Engine::exact, settings).tp) < 0.002);
}

TEST_CASE("sampling follows sparse rows, whose lengths and addresses depend on data") {
    constexpr std::int64_t rows = 6000;
    constexpr std::int64_t longest = 100;
    Program program({.capture = Runs::all});
    const auto starts = program.array<std::int32_t>("starts", {rows + 1});
    const auto columns = program.array<std::int32_t>("columns", {rows * longest});
    const auto in = program.array("in", {rows});
    const auto out = program.array("out", {rows});
    Random random(1);
    std::int32_t next = 0;
    for (auto& start : program.write(starts)) start = std::exchange(next, next + random.between(0, longest));
    for (auto& column : program.write(columns)) column = static_cast<std::int32_t>(random.below(rows));
    Graph graph;
    graph.parallel("sparse", {rows}, [&](Kernel& k, const Index& i) {
        Float sum = 0;
        k.loop(starts(i), starts(i + 1), [&](const Index& j) { sum += in(columns(j)); });
        out(i) = sum;
    });
    program.run(graph);
    const Recording recording = std::move(program).finish();
    for (const std::string policy : {"list", "static"}) {
        const std::string settings = "cores=16 memory.banks=4 core.pipeline=inorder scheduler.policy=" + policy;
        CHECK(error(sampled(recording, settings), timed(recording, Engine::exact, settings).tp) < 0.02);
    }
}

TEST_CASE("a saturated bank is estimated to grant one access a cycle") {
    CHECK(error(sampled(products(6400, 100), "cores=32 memory.banks=1 memory.multicast=false"), 6400 * 201) <
          0.005);
}

TEST_CASE("a trillion accesses that never conflict are estimated at their ideal time") {
    // Rows start in different banks, and all cores read the same word of the vector.
    const Recording recording = products(1'000'000, 500'001);
    const Machine machine = test::machine_with("cores=8 memory.banks=8");
    const Result result = Simulator(recording, Engine::fast).time(machine);
    CHECK(result.estimated);
    CHECK(result.hot_banks.empty());
    CHECK(result.tp == std::uint64_t{125'000} * (3 + 1 + 500'001 * 13 + 2));
}

TEST_CASE("the activity of an estimated run is that of its figures") {
    const Recording recording = products(100'000, 101);
    const Machine machine = test::machine_with("cores=16 memory.banks=64");
    Simulator simulator(recording, Engine::fast);
    const Result result = simulator.time(machine);
    CHECK(result.estimated);
    Cycles occupied = 0;
    CHECK(simulator.observe(machine, 0, [&](const Activity& activity) {
        occupied += activity.end - activity.start;
    }) == result.tp);
    CHECK(occupied == result.work + result.cycles.memory);
}

}  // namespace
}  // namespace spansim
