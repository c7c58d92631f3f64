#include <fmt/format.h>

#include <utility>

#include "sim/core/price.hpp"
#include "sim/engine/recurrence.hpp"
#include "sim/engine/sampler.hpp"
#include "tests/sim/programs.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

/// A matrix times a vector and, beside it, a few long sums down the matrix's columns.
Recording sums_both_ways(std::int64_t rows, std::int64_t columns, std::int64_t sums) {
    return record_graph([&](Program& program, Graph& graph) {
        const auto matrix = program.array("matrix", {rows, columns});
        const auto vector = program.array("vector", {columns});
        const auto across = program.array("across", {rows});
        const auto down = program.array("down", {columns});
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
    });
}

/// The event engine at the start of a recording's first graph. It checks that the run's account and activity add
/// up.
struct StartedRun {
    StartedRun(const Recording& recording, const std::string& settings)
        : machine(machine_with(settings)),
          priced(recording, machine.core),
          topology(recording.graphs.at(0)),
          graph(
              topology, [&](TaskId, ProfileId profile) { return priced.price(profile).duration; },
              machine.scheduler.policy),
          unlisted(priced.unlisted_cycles()),
          source(recording, priced.programs(), unlisted, machine.memory.padding),
          traces(source),
          engine(machine, priced.core(), traces),
          instances(topology.size()) {
        if (machine.memory.size != 0) warmer.emplace(traces, topology, store.emplace(machine.memory));
        engine.start(graph, store ? &*store : nullptr, &observer, nullptr);
    }

    GraphOutcome finish() {
        GraphOutcome outcome = engine.finish();
        Cycles accounted = 0;
        for (TaskId task = 0; task < instances.size(); ++task) {
            CHECK(instances[task] == topology.instances(task));
            for (const auto [profile, count] : topology.graph().ranges(task))
                accounted += count * priced.price(profile).duration;
        }
        for (const StepTiming& step : outcome.timing.steps) {
            CHECK(step.cycles.memory < machine.cores * outcome.timing.length);
            accounted += step.cycles.total();
        }
        CHECK(accounted == machine.cores * outcome.timing.length);
        return outcome;
    }

    Machine machine;
    PricedRecording priced;
    Topology topology;
    PricedGraph graph;
    std::vector<Cycles> unlisted;
    StreamSource source;
    TraceCache traces;
    std::optional<LineStore> store;
    std::optional<StoreWarmer> warmer;
    EventEngine engine;
    std::vector<std::uint64_t> instances;
    ActivityObserver observer = [this](const Activity& activity) {
        instances[activity.task] += activity.instances;
    };
};

double relative_error(Cycles estimate, Cycles truth) { return std::abs(as_real(estimate) / as_real(truth) - 1); }

/// The error of one sample, which must have skipped most of the run.
double sampling_error(const Recording& recording, const std::string& settings) {
    StartedRun run(recording, settings);
    Sampler(run.engine, run.warmer ? &*run.warmer : nullptr, {}).run(never);
    const Result exact = timed_by(Engine::exact, recording, settings);
    CHECK(run.engine.accesses() < (exact.ops[Op::load] + exact.ops[Op::store]) * 3 / 4);
    return relative_error(run.finish().timing.length, exact.tp);
}

}  // namespace

TEST_CASE("the fast engine simulates a small graph whole, and calls nothing an estimate") {
    const Recording recording = matrix_times_vector(100, 64);
    const Result fast = timed_by(Engine::fast, recording, "cores=16 memory.banks=4");
    CHECK(all_counts(fast) == all_counts(timed_by(Engine::exact, recording, "cores=16 memory.banks=4")));
    CHECK(fast.cycles.memory > 0);
    CHECK_FALSE(fast.estimated);
    CHECK(fast.tp_error == 0);
}

TEST_CASE("skipping the periods of a recurring state changes no figure") {
    Random random(1);
    const auto one_of = [&](std::initializer_list<const char*> choices) {
        return std::string(" ") + choices.begin()[random.below(choices.size())];
    };
    int skipping_runs = 0;
    for (int trial = 0; trial < 90; ++trial) {
        const std::int64_t size = trial % 2 == 0 ? std::int64_t{1} << random.between(1, 6) : random.between(1, 60);
        const std::int64_t other = random.between(1, 12);
        const Recording recording = trial % 5 == 0   ? matrix_times_vector(60'000 / size, size)
                                    : trial % 5 == 1 ? matrix_times_vector(other, 6000 + size)
                                    : trial % 5 == 2 ? matrix_product(other, 6000 / size, size, {1, 1})
                                    : trial % 5 == 3 ? matrix_product(4000 / size, other, size, {2, 2})
                                                     : sums_both_ways(40'000 / size, size, 1);
        std::string settings = fmt::format("cores={}", random.between(2, 6));
        settings += one_of(
            {"memory.banks=1", "memory.banks=3", "memory.banks=4", "memory.banks=8 memory.network=butterfly2"});
        settings += one_of({"", "memory.multicast=false", "memory.multicast=false memory.arbiter=tree"});
        settings += one_of({"", "core.pipeline=inorder", "core.pipeline=inorder core.unroll=4 core.simd=8"});
        settings += one_of({"", "scheduler.policy=static", "scheduler.grain=3 scheduler.latency=2"});
        INFO("trial ", trial, ": ", settings);

        StartedRun skipping(recording, settings), plain(recording, settings);
        RecurrenceFinder finder(skipping.engine, recording.arrays);
        finder.run(never / 2);
        plain.engine.simulate(never / 2);
        const auto figures = [](const GraphOutcome& outcome) {
            std::vector<std::uint64_t> counts{outcome.timing.length};
            for (const StepTiming& step : outcome.timing.steps)
                counts.insert(counts.end(), {step.length(), step.cycles.memory, step.cycles.scheduler});
            for (const RequestCounts& bank : outcome.counts.by_bank)
                counts.insert(counts.end(), {bank.asked, bank.refused});
            return counts;
        };
        REQUIRE(figures(skipping.finish()) == figures(plain.finish()));
        REQUIRE(skipping.engine.accesses() + finder.skipped_accesses() == plain.engine.accesses());
        skipping_runs += finder.skipped_accesses() != 0 ? 1 : 0;
    }
    CHECK(skipping_runs > 45);
}

TEST_CASE("long regular jobs on few cores, which lock into a pattern, get exact figures") {
    // 0.1.0's exact engine gave these, on the machine that was then called pulp-like.
    const std::string machine =
        "cores=8 core.pipeline=inorder core.reorder=false latency.store=1 latency.branch=3 latency.fpmult=2 "
        "latency.fpmove=2 scheduler.policy=static memory.banks=16 memory.multicast=false ";
    const Result two_cores = timed_by(Engine::fast, matrix_times_vector(100'000, 1000), machine + "cores=2");
    CHECK(two_cores.cycles.memory == 50'000'001);
    CHECK_FALSE(two_cores.estimated);
    const std::string unrolled = machine + "memory.banks=32 core.unroll=8 latency.branch=1";
    const Recording short_rows = matrix_times_vector(400'000, 12);
    CHECK(timed_by(Engine::fast, short_rows, unrolled).tp == timed_by(Engine::exact, short_rows, unrolled).tp);
}

TEST_CASE("static blocks of short rows, whose cores lock into a slower pattern late, are not sampled") {
    // The first few percent of this run go 11% faster than the whole.
    const Recording recording = matrix_times_vector(954'391, 12);
    const std::string settings = "cores=16 memory.banks=4 memory.multicast=false scheduler.policy=static";
    const Result fast = timed_by(Engine::fast, recording, settings);
    CHECK_FALSE(fast.estimated);
    CHECK(fast.tp == timed_by(Engine::exact, recording, settings).tp);
}

TEST_CASE("a trillion accesses that never conflict take exactly their ideal time") {
    // Rows start in different banks, and all cores read the same word of the vector.
    const Result result = timed_by(Engine::fast, matrix_times_vector(1'000'000, 500'001), "cores=8 memory.banks=8");
    CHECK(result.tp == std::uint64_t{125'000} * (3 + 1 + 500'001 * 13 + 2));
}

TEST_CASE("a sample is within 2% of the exact engine under each kind of scheduling") {
    const Recording short_rows = sums_both_ways(40'000, 45, 3);
    const Recording long_rows = matrix_times_vector(20, 100'001);
    const std::pair<const Recording*, std::string> cases[] = {
        {&short_rows, "cores=16 memory.banks=4 core.pipeline=inorder core.unroll=4"},
        {&short_rows, "cores=16 memory.banks=7 scheduler.policy=static memory.multicast=false"},
        {&short_rows, "cores=24 memory.banks=4 scheduler.grain=7 scheduler.latency=500 memory.multicast=false"},
        {&short_rows, "cores=32 memory.banks=4 scheduler.rate=1/30"},
        {&long_rows, "cores=12 memory.banks=2 core.pipeline=inorder"},
    };
    for (const auto& entry : cases) CHECK_MESSAGE(sampling_error(*entry.first, entry.second) < 0.02, entry.second);
}

TEST_CASE("a sample says that it is in doubt if a skip has knocked the cores out of a pattern") {
    // Every row starts in the same bank, and the cores stay in step for good.
    const Recording recording = sums_both_ways(40'000, 45, 3);
    const std::string settings = "cores=16 memory.banks=3 scheduler.policy=static";
    StartedRun run(recording, settings);
    Sampler sampler(run.engine, nullptr, {});
    sampler.run(never);
    const double error =
        as_real(run.finish().timing.length) - as_real(timed_by(Engine::exact, recording, settings).tp);
    CHECK(std::abs(error) <= 2 * sampler.standard_error());
}

TEST_CASE("a sample keeps the store warm") {
    // b is 64 KiB, and is read again for every row. A window alone would not see all of it.
    const Recording recording = matrix_product(128, 128, 128, {1, 1});
    for (const std::string store : {"memory.size=96KiB", "memory.size=32KiB offchip.lookahead=2",
                                    "memory.size=96KiB scheduler.policy=static", "memory.size=96KiB cores=1"})
        CHECK_MESSAGE(sampling_error(recording, "cores=4 memory.ways=0 offchip.latency=300 " + store) < 0.03,
                      store);
}

TEST_CASE("a sample follows sparse rows, whose lengths and addresses depend on data") {
    constexpr std::int64_t rows = 12'000, longest = 100;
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
    for (const std::string machine : {"scheduler.policy=list", "scheduler.policy=static", "memory.size=96KiB"})
        CHECK_MESSAGE(sampling_error(recording, "cores=16 memory.banks=4 core.pipeline=inorder " + machine) < 0.02,
                      machine);
}

TEST_CASE("runs whose gathers change are sampled all along the sequence") {
    // The first run spreads its reads over the banks. Later ones crowd into fewer and fewer.
    constexpr std::int64_t runs = 400, rows = 16, length = 2000;
    Program program({.capture = Runs::all});
    const auto picks = program.array<std::int32_t>("picks", {rows, length});
    const auto table = program.array("table", {1024});
    Graph graph;
    graph.parallel("gather", {rows}, [&](Kernel& k, const Index& i) {
        Float sum = 0;
        k.loop(length, [&](const Index& j) { sum += table(picks(i, j)); });
    });
    Random random(1);
    for (std::int64_t run = 0; run < runs; ++run) {
        for (auto& pick : program.write(picks))
            pick = static_cast<std::int32_t>(random.below(128) * (random.between(0, runs) < run ? 8 : 1));
        program.run(graph);
    }
    const Recording recording = std::move(program).finish();
    const std::string machine = "cores=16 memory.banks=8 core.pipeline=inorder core.unroll=4";
    const Result fast = timed_by(Engine::fast, recording, machine);
    const double error = relative_error(fast.tp, timed_by(Engine::exact, recording, machine).tp);
    CHECK(fast.estimated);
    CHECK(error < 0.02);
    CHECK(error <= fast.tp_error);
}

TEST_CASE("an estimated run carries its error, and its activity is that of its figures") {
    const Recording recording = matrix_times_vector(2'000'000, 101);
    const Machine machine = machine_with("cores=64 memory.banks=13 memory.multicast=false");
    Simulator simulator(recording, Engine::fast);
    const Result result = simulator.time(machine);
    CHECK(result.estimated);
    CHECK(result.tp_error > 0);
    CHECK(result.tp_error < 0.02);
    CHECK(result.hot_banks.empty());
    Cycles occupied = 0;
    CHECK(simulator.observe(machine, 0, [&](const Activity& activity) {
        occupied += activity.end - activity.start;
    }) == result.tp);
    CHECK(occupied == result.work + result.cycles.memory);
}

}  // namespace spansim::test
