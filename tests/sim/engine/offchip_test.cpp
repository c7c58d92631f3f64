#include <fmt/format.h>

#include <list>
#include <map>
#include <numeric>

#include "isa/support/random.hpp"
#include "sim/memory/line_store.hpp"
#include "tests/sim/programs.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

/// y = 2x, in `blocks` instances of 1,024 elements.
Recording scaling(std::int64_t blocks, std::uint64_t runs = 1) {
    return record_graph(
        [&](Program& program, Graph& graph) {
            const auto x = program.array("x", {blocks, 1024});
            const auto y = program.array("y", {blocks, 1024});
            graph.parallel("scale", {blocks}, [&](Kernel& k, const Index& i) {
                k.loop(1024, [&](const Index& j) { y(i, j) = x(i, j) * 2.0F; });
            });
        },
        runs);
}

Result offchip_run(const Recording& recording, const std::string& settings) {
    return timed_by(Engine::exact, recording, settings);
}

}  // namespace

TEST_CASE("a line store equals lists kept in order of use") {
    Random random(1);
    for (const std::uint64_t ways : {0, 1, 3, 8, 40}) {
        const MemorySettings memory{.size = 24 * 130, .line = 24, .ways = ways};
        const std::uint64_t sets = ways == 0 ? 1 : 130 / ways;
        LineStore store(memory);
        std::map<std::uint64_t, std::list<std::uint64_t>> lists;
        for (int access = 0; access < 20'000; ++access) {
            const std::uint64_t number = random.below(1 + random.below(400));
            if (access % 500 == 499) {
                const std::uint64_t count = 1 + random.below(200);
                store.drop(24 * number + 5, 24 * count - 10);
                for (auto& [set, list] : lists)
                    list.remove_if([&](std::uint64_t line) { return line - number < count; });
            }
            std::list<std::uint64_t>& list = lists[number % sets];
            REQUIRE((store.find(number) != nullptr) == (list.remove(number) != 0));
            store.touch(number, 0, false);
            list.push_front(number);
            if (list.size() > (ways == 0 ? 130 : ways)) list.pop_back();
        }
    }
}

TEST_CASE("one serial core takes the closed form, for any line, latency and whole transfer time") {
    const Recording recording = scaling(16);
    const std::uint64_t bytes = 16 * 4096, size = 8192;
    for (const std::uint64_t line : {16, 64, 256}) {
        for (const std::uint64_t ways : {0, 2}) {
            const Result result = offchip_run(
                recording,
                fmt::format("memory.size={} memory.line={} memory.ways={} offchip.bandwidth=0.5 offchip.latency=37",
                            size, line, ways));
            // Half of the store ends up with lines of y that were never written back.
            const std::uint64_t misses = 2 * bytes / line, write_backs = (bytes - size / 2) / line;
            CHECK(result.offchip.misses == misses);
            CHECK(result.offchip.bytes == (misses + write_backs) * line);
            CHECK(result.t1 == result.work + misses * (37 + 2 * line) + write_backs * 2 * line);
            CHECK(result.tp == result.t1);
            CHECK(result.cycles.offchip == result.t1 - result.work);
            CHECK(result.offchip_arrays.at(0).name == "y");
            CHECK(result.offchip_arrays.at(1).offchip.bytes == bytes);
        }
    }
}

TEST_CASE("misses take the channel by core, fractions carry over, and a line on its way is fetched once") {
    const auto loads = [](std::int64_t stride) {
        return record_graph([&](Program& program, Graph& graph) {
            const auto x = program.array("x", {4096});
            graph.parallel("load", {3},
                           [&](Kernel&, const Index& i) { [[maybe_unused]] const Float value = x(i * stride); });
        });
    };
    // All ask in cycle 3. Three lines of 21 1/3 cycles have crossed by 25, 46 and 67.
    const std::string machine = "cores=3 memory.size=1024 offchip.bandwidth=3 offchip.latency=10";
    CHECK(offchip_run(loads(16), machine).tp == 67 + 10 + 2);
    CHECK(offchip_run(loads(16), machine).cycles.offchip == 22 + 43 + 64 + 3 * 10);
    CHECK(offchip_run(loads(1), machine).tp == 25 + 10 + 2);
    CHECK(offchip_run(loads(1), machine).offchip.misses == 1);
}

TEST_CASE("a job that fits is timed as with no limit") {
    const Recording recording = scaling(4);
    const Result fits = offchip_run(recording, "cores=4 memory.banks=2 memory.size=32KiB");
    CHECK_FALSE(fits.uses_offchip);
    CHECK(all_counts(fits) == all_counts(offchip_run(recording, "cores=4 memory.banks=2")));
    CHECK(offchip_run(recording, "cores=4 memory.banks=2 memory.size=32767").uses_offchip);
}

TEST_CASE("a stream is bound by the channel when starved, and by the cores when it is fed ahead") {
    const Recording recording = scaling(256);
    const std::string machine =
        "cores=8 scheduler.policy=static memory.size=64KiB offchip.lookahead=4 offchip.bandwidth=";
    const Result starved = offchip_run(recording, machine + "0.5");
    CHECK(static_cast<double>(starved.tp) ==
          doctest::Approx(2.0 * static_cast<double>(starved.offchip.bytes)).epsilon(0.01));
    const auto ideal = static_cast<double>(offchip_run(recording, "cores=8").tp);
    CHECK(static_cast<double>(offchip_run(recording, machine + "64").tp) == doctest::Approx(ideal).epsilon(0.05));
    CHECK(static_cast<double>(offchip_run(recording, machine + "64 offchip.lookahead=0").tp) > 1.5 * ideal);
}

TEST_CASE("lookahead cannot see past an address that depends on data, but sees past one that does not") {
    const auto stalls = [](bool from_data) {
        Program program({.capture = Runs::all});
        const auto picks = program.array<std::int32_t>("picks", {64});
        const auto table = program.array("table", {64, 16});
        std::iota(program.write(picks).begin(), program.write(picks).end(), 0);
        Graph graph;
        graph.serial("sum", [&](Kernel& k) {
            Float sum = 0;
            k.loop(64, [&](const Index& j) {
                const Int loaded = picks(j), computed = Int(j) % 64;
                sum += table(from_data ? loaded : computed, 0);
            });
        });
        program.run(graph);
        return offchip_run(std::move(program).finish(),
                           "memory.size=2048 offchip.bandwidth=64 offchip.latency=20 offchip.lookahead=4")
            .cycles.offchip;
    };
    CHECK(stalls(true) >= 64 * 21);
    CHECK(stalls(false) == 21);
}

TEST_CASE("the store keeps its lines from run to run, except those that the host writes") {
    const auto misses = [](bool host_writes) {
        Program program;
        const auto x = program.array("x", {256});
        const auto y = program.array("y", {256});
        program.array("unused", {4096});
        Graph graph;
        graph.parallel("copy", {256}, [&](Kernel&, const Index& i) { y(i) = x(i); });
        if (host_writes) graph.input(x);
        program.repeat(graph, 1000);
        const Result result = offchip_run(std::move(program).finish(), "cores=2 memory.size=4096");
        CHECK(result.offchip.bytes == 64 * result.offchip.misses);
        return result.offchip.misses;
    };
    CHECK(misses(false) == 32);
    CHECK(misses(true) == 16 + 1000 * 16);
}

TEST_CASE("misses fall at each working set as the store grows") {
    // A row of a is 1 KiB, and b, which every row of c needs whole, is 32 KiB.
    const Recording recording = matrix_product(64, 32, 256, {1, 1});
    const auto misses = [&](const std::string& size) {
        return offchip_run(recording, "memory.ways=0 memory.size=" + size).offchip.misses;
    };
    const std::uint64_t a = 64 * 16, b = 512, c = 64 * 2;
    CHECK(misses("8KiB") == 64 * 32 * (256 + 16 + 1));  // Not even a column of b stays.
    CHECK(misses("24KiB") == a + 64 * b + c);
    CHECK(misses("40KiB") == a + b + c);
}

TEST_CASE("a store that cannot hold one set is refused only if the job needs it") {
    CHECK_CONTAINS(message_of<InputError>([] { offchip_run(scaling(1), "memory.size=500"); }),
                   "memory.size: found 500 bytes");
    CHECK(offchip_run(matrix_times_vector(2, 2), "memory.size=500").tp > 0);
    CHECK_CONTAINS(message_of<InputError>([] { machine_with("memory.line=6"); }), "memory.line");
    CHECK_CONTAINS(message_of<InputError>([] { machine_with("offchip.bandwidth=0"); }), "offchip.bandwidth");
}

}  // namespace spansim::test
