#include <algorithm>

#include "isa/analysis/slice.hpp"
#include "isa/execute/gather_walker.hpp"
#include "isa/program.hpp"
#include "isa/record/page.hpp"
#include "isa/support/random.hpp"
#include "sim/settings.hpp"
#include "sim/simulator.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

/// By run, a description of it.
template <class Describe>
auto for_each_run(const Recording& recording, const Describe& describe) {
    std::vector<decltype(describe(recording.graphs[0]))> found;
    for (const auto& [graph, times] : recording.sequence)
        found.insert(found.end(), times, describe(recording.graphs[graph]));
    return found;
}

/// Each run gathers from the place that the run before computed: 1, 2, 0, 1.
Recording rotating_gather(ExecutionOptions options) {
    Program program(std::move(options));
    const auto place = program.array<std::int32_t>("place", {1});
    const auto table = program.array("table", {3}), found = program.array("found", {1});
    Graph graph;
    const Task next = graph.serial("next", [&](Kernel&) { place(0) = (place(0) + 1) % 3; });
    graph.serial("gather", [&](Kernel&) { found(0) = table(place(0)); }).after(next);
    program.repeat(graph, 4);
    return std::move(program).finish();
}

}  // namespace

TEST_CASE("every run keeps its own gathered values, and equal runs are stored once") {
    const auto sources = address_sources(rotating_gather({Runs::none}).kernels);
    CHECK(sources == std::vector<ArrayId>{0});
    for (const Runs values : {Runs::all, Runs::none}) {
        const Recording recording = rotating_gather({values, Runs::all, false, sources});
        const auto gathered = for_each_run(recording, [&](const GraphRecord& graph) {
            std::vector<std::int32_t> offsets;
            GatherWalker(recording, 1, graph.task(1).snapshot).walk(0, offsets);
            return offsets.at(0);
        });
        CHECK(gathered == std::vector{1, 2, 0, 1});
        CHECK(recording.graphs.size() == 3);
    }
}

TEST_CASE("a later run with longer rows has its own gathered values, even if written through an old span") {
    Program program({.capture = Runs::all});
    const auto end = program.array<std::int32_t>("end", {1}),
               columns = program.array<std::int32_t>("columns", {9000});
    const auto x = program.array("x", {8}), y = program.array("y", {1});
    const auto length = program.write(end), places = program.write(columns);
    Graph graph;
    graph.serial("row", [&](Kernel& k) { k.loop(end(0), [&](const Index& e) { y(0) += x(columns(e)); }); });
    program.repeat(graph, 2, [&](std::uint64_t run) {
        length[0] = run == 0 ? 1 : 9000;
        places[8999] = run == 0 ? 0 : 7;
    });
    const Recording recording = std::move(program).finish();
    std::vector<std::int32_t> offsets;
    GatherWalker(recording, 0, recording.graphs.at(1).task(0).snapshot).walk(0, offsets);
    REQUIRE(offsets.size() == 9000);
    CHECK(offsets.back() == 7);
    CHECK(recording.pages.size() == 5);  // Two of `end`, one of zeros, and two of the last part of `columns`.
}

TEST_CASE("runs whose gathers differ take as long on banks as each does in a program of its own") {
    const auto cycles = [](const std::vector<std::int32_t>& row_lengths, Engine engine) {
        Program program({.capture = Runs::all});
        const auto starts = program.array<std::int32_t>("starts", {33}),
                   columns = program.array<std::int32_t>("columns", {32 * 90});
        const auto x = program.array("x", {512}), y = program.array("y", {32});
        Graph graph;
        graph.parallel("rows", {32}, [&](Kernel& k, const Index& i) {
            Float sum = 0;
            k.loop(starts(i), starts(i + 1), [&](const Index& entry) { sum += x(columns(entry)); });
            y(i) = sum;
        });
        program.repeat(graph, row_lengths.size(), [&](std::uint64_t run) {
            // Long rows gather from one bank, and short rows from all.
            const std::int32_t length = row_lengths[run];
            for (std::int32_t row = 0; row <= 32; ++row) program.write(starts)[row] = row * length;
            for (std::int32_t at = 0; at < 32 * 90; ++at)
                program.write(columns)[at] = at * (length > 9 ? 8 : 1) % 512;
        });
        Machine machine = load_machine("course");
        machine.cores = 8;
        setting("memory.banks").set(machine, "8");
        const Recording recording = std::move(program).finish();
        return Simulator(recording, engine).time(resolved(machine)).tp;
    };
    const auto apart = cycles({2}, Engine::reference) + cycles({90}, Engine::reference);
    for (const Engine engine : {Engine::exact, Engine::fast}) CHECK(cycles({2, 90}, engine) == apart);
}

TEST_CASE("a page unpacks to what was packed, and few distinct words take little room") {
    Random random(1);
    for (const std::uint64_t distinct : {1, 2, 3, 4, 5, 16, 17, 5000})
        for (const std::size_t size : {std::size_t{1}, std::size_t{33}, page_words}) {
            std::vector<Word> words(size), unpacked(size);
            for (Word& word : words) word = static_cast<Word>(random.below(distinct) * 0x9e3779b9);
            const SnapshotPage page = pack_page(words);
            unpack_page(page, unpacked.data());
            CHECK(unpacked == words);
            if (distinct <= 4) CHECK(page.size() <= 7 + size / 16);
        }
}

TEST_CASE("the recording says what the host wrote before each run, with or without values") {
    using Written = std::vector<std::vector<ArrayId>>;
    for (const Runs values : {Runs::all, Runs::none})
        for (const bool declared : {false, true}) {
            Program program({values, declared ? Runs::none : Runs::all});
            const auto weights = program.array("weights", {1}), in = program.array("in", {1}),
                       out = program.array("out", {1});
            Graph graph;
            graph.serial("scale", [&](Kernel&) { out(0) = weights(0) * in(0); });
            if (declared) graph.input(in);
            program.write(weights)[0] = 2;
            program.repeat(graph, 2, [&](std::uint64_t) { program.write(in)[0] = 1; });
            program.write(weights)[0] = 3;
            program.repeat(graph, 1, [&](std::uint64_t) { program.write(in)[0] = 1; });
            CHECK(program.saw_all_host_writes());
            CHECK(for_each_run(program.recorder().recording(), [](const GraphRecord& run) {
                      return run.host_written;
                  }) == Written{{1}, {1}, {0, 1}});
        }
}

TEST_CASE("skipped hooks are owned up to, and a hook is held to its graph's inputs") {
    for (const Runs values : {Runs::all, Runs::none}) {
        Program program({values});
        const auto a = program.array("a", {1}), b = program.array("b", {1});
        Graph graph;
        graph.serial("copy", [&](Kernel&) { b(0) = a(0); });
        const auto fill_b = [&](std::uint64_t) { program.write(b)[0] = 1; };
        program.repeat(graph, 2, fill_b);
        CHECK(program.saw_all_host_writes() == (values == Runs::all));
        graph.input(a);
        if (values == Runs::all)
            CHECK_CONTAINS(test::message_of<InputError>([&] { program.repeat(graph, 1, fill_b); }), "writes 'b'");
    }
}

TEST_CASE("a guard on an index is counted at once, and needs no memory") {
    constexpr std::int64_t size = 2'000'000'000;
    Program program({.values = Runs::none});
    const auto in = program.array("in", {size, 4}), out = program.array("out", {size, 4});
    Graph graph;
    graph.parallel("shift", {size, 4}, [&](Kernel& k, const Index& i, const Index& j) {
        k.when((i > 0) & (i < size - 2), [&] { out(i, j) = in(i - 1, j) + in(i + 2, j); });
    });
    program.run(graph);
    const auto ranges = program.recorder().recording().graphs.at(0).ranges(0);
    CHECK(std::ranges::equal(ranges, std::array<InstanceRange, 3>{{{0, 4}, {1, 4 * (size - 3)}, {0, 8}}}));
}

TEST_CASE("random guards on indices give the same recording or fault with and without values") {
    int faults = 0;
    for (std::uint64_t seed = 0; seed < 1500; ++seed) {
        const auto outcome = [&](Runs values) {
            Random random(seed);
            Program program({.values = values, .reference = true});
            const auto in = program.array("in", {24}), out = program.array("out", {9, 11});
            Graph graph;
            graph.parallel("guarded", {9, 11}, [&](Kernel& k, const Index& i, const Index& j) {
                const auto draw = [&](const Index& n) -> Int {
                    Index sum = random.between(-9, 9);
                    for (const Index& index : {i, j, n}) sum = sum + index * random.between(-2, 2);
                    Int value = sum;
                    const auto by = random.between(-1, 5);
                    switch (random.below(9)) {
                        case 0: return value / by;
                        case 1: return value % by;
                        case 2: return value >> by;
                        case 3: return max(value, min(j, by));
                        case 4: return value * (value * 0x1000000);
                        case 5: return select_int(value != by, i, j);
                        case 6: return (value < by) | (j == by);
                        case 7: return (value <= by) & (i > by);
                        default: return value;
                    }
                };
                k.loop(random.below(2) == 0 ? IntExpression(3) : min(draw(0), 3), [&](const Index& n) {
                    const Int left = draw(n), right = draw(n);
                    const Index at = i + j + n + random.between(-1, 4);
                    k.when(left < right, [&] { out(i, j) += in(at); });
                });
            });
            const std::string fault = test::message_of<ProgramFault>([&] { program.run(graph); });
            const Recording& recording = program.recorder().recording();
            return std::tuple(fault, recording.profiles, recording.graphs);
        };
        const auto wanted = outcome(Runs::all);
        faults += std::get<0>(wanted).empty() ? 0 : 1;
        CHECK_MESSAGE((outcome(Runs::none) == wanted), "seed ", seed);
    }
    CHECK(faults > 50);
}
