#include "isa/code/tiling.hpp"

#include <algorithm>

#include "isa/execute/reference.hpp"
#include "isa/support/random.hpp"
#include "isa/tile_option.hpp"
#include "tests/support/random_kernel.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

/// All the arrays after the kernels have run on seeded contents.
std::vector<std::vector<Word>> arrays_after(std::span<const KernelCode> kernels,
                                            std::span<const ArrayInfo> arrays) {
    Random random(1);
    std::vector<std::vector<Word>> contents;
    std::vector<std::byte*> memory;
    for (const ArrayInfo& array : arrays) {
        for (Word& word : contents.emplace_back(array.size))
            word =
                array.type == ElementType::float32 ? meaning::w(random.normal()) : static_cast<Word>(random.bits());
        memory.push_back(reinterpret_cast<std::byte*>(contents.back().data()));
    }
    for (const KernelCode& kernel : kernels) {
        ReferenceInterpreter interpreter(kernel, arrays, memory);
        for (std::uint64_t instance = 0; instance < kernel.instances(); ++instance) interpreter.execute(instance);
    }
    return contents;
}

}  // namespace

TEST_CASE("tiled random kernels compute what the originals do") {
    int with_edges = 0;
    for (std::uint64_t seed = 0; seed < 400; ++seed) {
        const Recording recording = test::random_recording(seed, {.branches = seed % 8 == 0});
        Random random(seed);
        Shape factors(recording.kernels[0].extents.size());
        for (auto& factor : factors) factor = random.between(1, 4);
        const auto parts = tiled(recording.kernels[0], factors);
        with_edges += parts.size() > 1 ? 1 : 0;
        CHECK_MESSAGE((arrays_after(parts, recording.arrays) == arrays_after(recording.kernels, recording.arrays)),
                      "seed ", seed);
    }
    CHECK(with_edges > 100);
}

TEST_CASE("a tiled product loads each operand once a block, and its edges come before what follows it") {
    constexpr std::int64_t rows = 10, columns = 7, depth = 5;
    Program program;
    const auto a = program.array("a", {rows, depth}), b = program.array("b", {depth, columns}),
               c = program.array("c", {rows, columns});
    Graph graph;
    const Task product = graph.parallel("product", {rows, columns}, [&](Kernel& k, const Index& i, const Index& j) {
        Float sum = 0;
        k.loop(depth, [&](const Index& n) { sum += a(i, n) * b(n, j); });
        c(i, j) = sum;
    });
    graph.serial("next", [&](Kernel&) { c(0, 0) = 1; }).after(product.tile({4, 2}));
    program.run(graph);

    const Recording& recording = program.recorder().recording();
    const GraphRecord& record = recording.graphs.at(0);
    REQUIRE(record.size() == 5);
    CHECK(std::ranges::equal(record.predecessors(4), std::array{0U, 1U, 2U, 3U}));
    OpCounts ops;
    for (TaskId task = 0; task < 4; ++task)
        for (const auto& [profile, count] : record.ranges(task))
            add_counts(ops, recording.profiles[profile].ops, count);
    // There are 3 blocks down and 4 across.
    CHECK(ops[Op::load] == depth * (4 * rows + 3 * columns));
    CHECK(ops[Op::fpmult] == depth * rows * columns);
    CHECK(ops[Op::branch] == 3 * 4 * (1 + depth));
    CHECK_CONTAINS(test::message_of<InputError>([&] { product.tile({4}); }), "has 2 axes");
}

TEST_CASE("--tile is read as people type it") {
    const auto read = [](const std::string& text) {
        Arguments arguments({tile_option()});
        arguments.set("tile", text);
        const Tile tile = tile_of(arguments);
        return std::pair(tile.rows, tile.columns);
    };
    for (const char* text : {"4x2", "4X2", " 4 x 2 "})
        CHECK(read(text) == std::pair<std::int64_t, std::int64_t>(4, 2));
    for (const char* text : {"", "x", "4x", "0x1", "4x4x4", "65x1", "-1x2", "99999999999999999999x1"})
        CHECK_THROWS_AS(read(text), InputError);
}
