#include <algorithm>
#include <map>
#include <set>

#include "isa/analysis/overlap.hpp"
#include "isa/execute/gather_walker.hpp"
#include "isa/program.hpp"
#include "isa/support/random.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

std::string fault_of(Program& program, const Graph& graph) {
    return test::message_of<ProgramFault>([&] { program.run(graph); });
}

}  // namespace

TEST_CASE("an affine access out of bounds is named, with or without values") {
    for (const Runs values : {Runs::all, Runs::none}) {
        Program program({.values = values});
        const auto a = program.array("a", {4, 3}), b = program.array("b", {4, 3});
        Graph graph;
        graph.parallel("shift", {4, 3}, [&](Kernel&, const Index& i, const Index& j) { b(i, j) = a(i + 1, j); });
        CHECK(fault_of(program, graph) ==
              "out of bounds: instance 9 (3, 0) of task 'shift' touches index 12 of array 'a', outside 0 to 11");
    }
}

TEST_CASE("a subscript may not run on into the next row, except through flat()") {
    for (const Runs values : {Runs::all, Runs::none}) {
        Program program({.values = values});
        const auto a = program.array("a", {64, 256}), b = program.array("b", {1});
        Graph by_axis, flat;
        by_axis.serial("read", [&](Kernel&) { b(0) = a(0, 256); });
        flat.serial("read", [&](Kernel&) { b(0) = a.flat()(256); });
        CHECK_CONTAINS(fault_of(program, by_axis), "the subscript 256 on axis 1, outside 0 to 255");
        CHECK(fault_of(program, flat).empty());
        Graph backwards, in_loop, guarded;
        const auto c = program.array("c", {63, 256});
        backwards.parallel("read", {63, 256},
                           [&](Kernel&, const Index& i, const Index& j) { c(i, j) = a(i + 1, j - 1); });
        CHECK_CONTAINS(fault_of(program, backwards), "the subscript -1 on axis 1");
        in_loop.parallel("write", {31},
                         [&](Kernel& k, const Index& i) { k.loop(257, [&](const Index& j) { c(2 * i, j) = 1; }); });
        CHECK_CONTAINS(fault_of(program, in_loop), "the subscript 256 on axis 1");
        guarded.parallel("read", {63, 256}, [&](Kernel& k, const Index& i, const Index& j) {
            k.when(j > 0, [&] { c(i, j) = a(i, j + 1); });
        });
        CHECK_CONTAINS(fault_of(program, guarded), "the subscript 256 on axis 1");
    }
}

TEST_CASE("a guarded access at the edge is no fault") {
    Program program;
    const auto a = program.array("a", {3}), b = program.array("b", {3});
    std::ranges::copy(std::array{1, 2, 3}, program.write(a).begin());
    Graph graph;
    graph.parallel("shift", {3}, [&](Kernel& k, const Index& i) { k.when(i > 0, [&] { b(i) = a(i - 1); }); });
    program.run(graph);
    CHECK(std::ranges::equal(program.read(b), std::array{0, 1, 2}));
}

TEST_CASE("the first bad gather is named, whichever warp meets one first") {
    Program program;
    const auto a = program.array("a", {10}), b = program.array("b", {100'000});
    const auto places = program.array<std::int32_t>("places", {100'000});
    program.write(places)[49'000] = -1;
    program.write(places)[51'000] = 10;
    Graph graph;
    graph.parallel("gather", {100'000}, [&](Kernel&, const Index& i) { b(i) = a(places(i)); });
    CHECK(fault_of(program, graph) ==
          "out of bounds: instance 49000 of task 'gather' gives array 'a' the subscript -1, outside 0 to 9");
}

TEST_CASE("a scatter races only if two instances meet") {
    Program program;
    const auto a = program.array("a", {3});
    const auto places = program.array<std::int32_t>("places", {3});
    Graph graph;
    graph.parallel("scatter", {3}, [&](Kernel&, const Index& i) { a(places(i)) += 1; });
    std::ranges::copy(std::array{2, 0, 1}, program.write(places).begin());
    CHECK(fault_of(program, graph).empty());
    program.write(places)[2] = 2;
    CHECK(
        fault_of(program, graph) ==
        "race on index 2 of array 'a': instance 0 of task 'scatter' writes it, instance 2 of task 'scatter' reads "
        "it, and nothing orders them");
}

TEST_CASE("tasks race unless a chain of edges orders them") {
    Program program({.values = Runs::none});
    const auto a = program.array("a", {8}), b = program.array("b", {8});
    Graph graph;
    const Task reader = graph.parallel("reader", {4}, [&](Kernel&, const Index& i) { b(i) = a(2 * i + 1); });
    graph.parallel("even", {4}, [&](Kernel&, const Index& i) { a(2 * i) = 1; });
    const Task between = graph.serial("between", [](Kernel&) {}).after(reader);
    const Task writer = graph.serial("writer", [&](Kernel&) { a(5) = 1; });
    CHECK_CONTAINS(
        fault_of(program, graph),
        "index 5 of array 'a': instance 2 of task 'reader' reads it, instance 0 of task 'writer' writes");
    writer.after(between);
    CHECK(fault_of(program, graph).empty());
    reader.after(writer);
    CHECK(test::message_of<InputError>([&] { program.run(graph); }) ==
          "the graph has a cycle: reader -> between -> writer -> reader");
}

TEST_CASE("races on random affine subscripts are exactly those that enumeration finds") {
    int races = 0, proofs = 0;
    for (std::uint64_t seed = 0; seed < 2000; ++seed) {
        Random random(seed);
        const std::array extents{random.between(1, 4), random.between(1, 4), random.between(1, 3)};
        std::array<std::array<std::int64_t, 4>, 2>
            forms{};  // Of the store and the load: three strides and a start.
        for (auto& form : forms)
            form = {random.between(-12, 12), random.between(-5, 5), random.between(-2, 2), random.between(60, 66)};
        if (seed % 2 == 0) std::copy_n(forms[0].begin(), 3, forms[1].begin());
        const auto element = [&](int access, const auto& i, const auto& j, const auto& n) {
            const auto& form = forms[access];
            return i * form[0] + j * form[1] + n * form[2] + form[3];
        };

        std::map<std::int64_t, std::set<std::int64_t>> touchers;
        std::set<std::int64_t> written;
        for (std::int64_t instance = 0; instance < extents[0] * extents[1]; ++instance)
            for (std::int64_t n = 0; n < extents[2]; ++n)
                for (const int access : {0, 1}) {
                    const auto at = element(access, instance / extents[1], instance % extents[1], n);
                    touchers[at].insert(instance);
                    if (access == 0) written.insert(at);
                }
        const bool racy = std::ranges::any_of(written, [&](auto at) { return touchers[at].size() > 1; });

        Program program;
        const auto a = program.array("a", {130});
        Graph graph;
        graph.parallel("random", {extents[0], extents[1]}, [&](Kernel& k, const Index& i, const Index& j) {
            k.loop(extents[2], [&](const Index& n) { a(element(0, i, j, n)) = a(element(1, i, j, n)); });
        });
        CHECK_MESSAGE(fault_of(program, graph).starts_with("race") == racy, "seed ", seed);
        races += racy ? 1 : 0;
        proofs += contested_arrays(footprints(program.recorder().recording().kernels[0])).empty() ? 1 : 0;
    }
    CHECK(races > 500);
    CHECK(proofs > 0.9 * (2000 - races));
}

TEST_CASE("without values, whatever depends on them is refused") {
    Program program({.values = Runs::none});
    const auto a = program.array("a", {4});
    Graph plain, branching, by_hand;
    plain.parallel("plain", {4}, [&](Kernel&, const Index& i) { a(i) = 1; });
    branching.parallel("branching", {4}, [&](Kernel& k, const Index& i) { k.when(a(i) > 0, [&] { a(i) = 0; }); });
    by_hand.counted("by hand", [](Counter& counter) { counter.charge("fpadd"); });
    program.run(plain);
    CHECK_THROWS_AS(program.read(a), NeedsValues);
    CHECK_THROWS_AS(program.run(branching), NeedsValues);
    CHECK_THROWS_AS(program.run(by_hand), NeedsValues);
}

TEST_CASE("independent repetitions start from zeroed scratch, and may write nothing else") {
    Program program;
    const auto sum = program.scratch("sum", {300'000}), shared = program.array("shared", {1});
    Graph adds, leaks;
    adds.serial("add", [&](Kernel&) { sum(1) += sum(0); });
    leaks.serial("leak", [&](Kernel&) { shared(0) = sum(0); });
    std::vector<float> sums;
    program.run_independent(
        adds, 8, [&](auto n) { program.write(sum)[0] = static_cast<float>(n); },
        [&](auto) { sums.push_back(program.read(sum)[1]); });
    CHECK(sums == std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7});
    CHECK(program.recorder().recording().sequence.at(0).times == 8);
    CHECK_THROWS_AS(program.run_independent(leaks, 2, {}, {}), ProgramFault);
}

TEST_CASE("the gather walker follows subscripts through the task's own stores, from its snapshot") {
    Program program({.capture = Runs::all});
    const auto places = program.array<std::int32_t>("places", {2});
    const auto a = program.array("a", {9, 2}), b = program.array("b", {2});
    std::ranges::copy(std::array{3, 5}, program.write(places).begin());
    Graph graph;
    graph.parallel("chase", {2}, [&](Kernel& k, const Index& i) {
        k.loop(2, [&](const Index&) {
            b(i) = a(places(i), 1);
            places(i) += 1;
        });
    });
    program.run(graph);
    const Recording recording = std::move(program).finish();
    GatherWalker walker(recording, 0, recording.graphs[0].task(0).snapshot);
    std::vector<std::int32_t> offsets;
    for (int again = 0; again < 2; ++again) {
        walker.walk(1, offsets);
        CHECK(offsets == std::vector<std::int32_t>{10, 12});
    }
}
