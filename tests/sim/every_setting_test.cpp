#include <fmt/format.h>

#include <map>

#include "isa/program.hpp"
#include "sim/simulator.hpp"
#include "sim/study/figures.hpp"
#include "tests/sim/machines.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

/// Every operation, an array that all instances share, and a long task declared after a wide one.
Recording varied_program() {
    Program program({Runs::none});
    const auto rows = program.array("rows", {12, 8});
    const auto shared = program.array("shared", {8});
    const auto counts = program.array<std::int32_t>("counts", {12});
    const auto total = program.array("total", {1});
    Graph graph;
    graph.parallel("wide", {12}, [&](Kernel& k, const Index& i) {
        Float sum = 0;
        k.loop(8, [&](const Index& j) { sum += rows(i, j) * shared(j); });
        k.loop(2, [&](const Index& j) {
            const Float root = sqrt(abs(sum));
            counts(i) = to_int(sum) * 5 / 7;  // overtakes the square root
            rows(i, j) = root / 3;
        });
    });
    const Task slow =
        graph.serial("long", [&](Kernel& k) { k.loop(40, [&](const Index&) { total(0) += shared(0); }); });
    graph
        .serial("crowded",
                [&](Kernel& k) {
                    Float sums[6];
                    k.loop(2, [&](const Index& j) {
                        for (Float& sum : sums) sum = max(sum * shared(j), 1.0F);
                    });
                    for (const Float& sum : sums) total(0) = sum;
                })
        .after(slow);
    program.repeat(graph, 2);
    return std::move(program).finish();
}

}  // namespace

TEST_CASE("every setting changes some result") {
    // What each machine starts from, and the other value of each key, or of each key of a section.
    const std::string base =
        "cores=8 core.pipeline=inorder memory.banks=8 clock_mhz=100 memory.size=256 memory.line=16 memory.ways=2 "
        "offchip.bandwidth=64 offchip.latency=2 core.fma=true energy.load=1 area.core=1 ";
    const std::map<std::string, std::string> other_values{{"cores", "3"},
                                                          {"clock_mhz", "200"},
                                                          {"latency", "300"},
                                                          {"interval", "300"},
                                                          {"core.pipeline", "serial"},
                                                          {"core.unroll", "2"},
                                                          {"core.ordered_writeback", "true"},
                                                          {"scheduler.policy", "critical-path"},
                                                          {"scheduler.grain", "5"},
                                                          {"scheduler.latency", "1"},
                                                          {"scheduler.rate", "1/9"},
                                                          {"memory.banks", "1"},
                                                          {"memory.banks_per_core", "0.1"},
                                                          {"memory.interleave", "64"},
                                                          {"memory.padding", "4"},
                                                          {"memory.size", "128"},
                                                          {"memory.line", "32"},
                                                          {"memory.ways", "1"},
                                                          {"memory.arbiter", "tree"},
                                                          {"offchip", "7"},
                                                          {"core.loops", "fused"},
                                                          {"core.addressing", "offset"},
                                                          {"core.fma", "false"},
                                                          {"core.simd", "16"},
                                                          {"core.registers", "4"},
                                                          {"core.reorder", "false"},
                                                          {"core.one_fpu", "true"},
                                                          {"scheduler.barrier", "3"},
                                                          {"memory.multicast", "false"},
                                                          {"memory.network", "butterfly2"},
                                                          {"energy", "7"},
                                                          {"area", "7"}};

    const Recording recording = varied_program();
    Simulator simulator(recording, Engine::exact);
    const auto figures_on = [&](const std::string& assignments) {
        const Result result = simulator.time(machine_with(assignments));
        std::vector<FigureValue> values;
        for (const ScalarFigure& figure : figures()) values.push_back(figure.value(result));
        return values;
    };
    const auto unchanged = figures_on(base);
    for (const Setting& entry : settings()) {
        auto value = other_values.find(entry.key);
        if (value == other_values.end()) value = other_values.find(entry.key.substr(0, entry.key.find('.')));
        REQUIRE_MESSAGE((value != other_values.end()), entry.key);
        CHECK_MESSAGE((figures_on(fmt::format("{}{}={}", base, entry.key, value->second)) != unchanged), entry.key);
    }
    CHECK((figures_on(base) == unchanged));
}

}  // namespace spansim::test
