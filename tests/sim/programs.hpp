#pragma once

// Small programs and helpers that the tests of several folders share.

#include "isa/program.hpp"
#include "sim/simulator.hpp"
#include "tests/sim/machines.hpp"

namespace spansim::test {

/// One run of a graph, without values.
inline Recording record_graph(const std::function<void(Program&, Graph&)>& build, std::uint64_t runs = 1) {
    Program program({Runs::none});
    Graph graph;
    build(program, graph);
    program.repeat(graph, runs);
    return std::move(program).finish();
}

inline Recording matrix_times_vector(std::int64_t rows, std::int64_t cols, std::uint64_t runs = 1) {
    return record_graph(
        [&](Program& program, Graph& graph) {
            const auto weights = program.array("weights", {rows, cols});
            const auto input = program.array("input", {cols});
            const auto output = program.array("output", {rows});
            graph.parallel("matvec", {rows}, [&](Kernel& k, const Index& i) {
                Float sum = 0;
                k.loop(cols, [&](const Index& j) { sum += weights(i, j) * input(j); });
                output(i) = sum;
            });
        },
        runs);
}

/// c = a b, all row-major.
inline Recording matrix_product(std::int64_t rows, std::int64_t cols, std::int64_t depth, const Shape& tile) {
    return record_graph([&](Program& program, Graph& graph) {
        const auto a = program.array("a", {rows, depth});
        const auto b = program.array("b", {depth, cols});
        const auto c = program.array("c", {rows, cols});
        graph
            .parallel("product", {rows, cols},
                      [&](Kernel& k, const Index& i, const Index& j) {
                          Float sum = 0;
                          k.loop(depth, [&](const Index& p) { sum += a(i, p) * b(p, j); });
                          c(i, j) = sum;
                      })
            .tile(tile);
    });
}

inline Result timed_by(Engine engine, const Recording& recording, const std::string& settings) {
    return Simulator(recording, engine).time(machine_with(settings));
}

/// Every whole number that timing puts in a result.
inline std::vector<std::uint64_t> all_counts(const Result& result) {
    std::vector<std::uint64_t> counts{result.t1, result.tp};
    for (const StepResult& step : result.steps)
        counts.insert(counts.end(),
                      {step.t1, step.tp, step.cycles.memory, step.cycles.offchip, step.cycles.scheduler,
                       step.cycles.too_few, step.cycles.imbalance, step.offchip.misses, step.offchip.bytes});
    for (const auto* spots : {&result.hot_banks, &result.hot_arrays})
        for (const Hotspot& spot : *spots) counts.insert(counts.end(), {spot.granted, spot.refused});
    for (const ArrayTraffic& array : result.offchip_arrays)
        counts.insert(counts.end(), {array.offchip.misses, array.offchip.bytes});
    return counts;
}

}  // namespace spansim::test
