#include <tbb/task_arena.h>

#include <algorithm>

#include "isa/execute/lanes/simd/simd.hpp"
#include "isa/execute/reference.hpp"
#include "isa/support/random.hpp"
#include "tests/support/random_kernel.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

struct Observed {
    std::vector<Word> values;
    std::vector<Profile> profiles;
    std::vector<GraphRecord> graphs;

    bool operator==(const Observed&) const = default;
};

Observed observe(std::uint64_t seed, const test::KernelTraits& traits, bool reference) {
    Program program({.reference = reference});
    const test::RandomGraph random(program, seed, traits);
    Observed observed;
    const auto collect = [&](std::uint64_t) {
        for (const float value : program.read(random.floats_out))
            observed.values.push_back(meaning::canonical(meaning::w(value)));
        for (const auto value : program.read(random.ints_out)) observed.values.push_back(value);
        for (const auto value : program.read(random.bytes_out)) observed.values.push_back(value);
    };
    const auto fill = [&](std::uint64_t repetition) {
        Random draws(seed + repetition);
        for (float& value : program.write(random.floats_in))
            value = seed % 2 == 0 && draws.below(9) != 0 ? 0 : draws.normal();
    };
    if (traits.scratch)
        program.run_independent(random.graph, 1 + seed % 40, fill, collect);
    else
        program.repeat(random.graph, 2, {}, collect);
    observed.profiles = program.recorder().recording().profiles;
    observed.graphs = program.recorder().recording().graphs;
    return observed;
}

void check_equal_on_every_target(std::uint64_t seeds, const test::KernelTraits& traits) {
    const Simd* usual = chosen_simd();
    tbb::task_arena two_threads(2);
    for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        const Observed wanted = observe(seed, traits, true);
        for (const Simd* target : simd_targets()) {
            chosen_simd() = target;
            const Observed found = seed % 3 == 0 ? two_threads.execute([&] { return observe(seed, traits, false); })
                                                 : observe(seed, traits, false);
            CHECK_MESSAGE((found == wanted), "seed ", seed, " on ", target->name);
        }
    }
    chosen_simd() = usual;
}

/// c += a x b from the given start, for each of `batches` matrices a that are mostly zeros.
std::vector<Word> sparse_product(bool reference, bool a_transposed, bool b_transposed, float start, float odd_b) {
    constexpr std::int64_t rows = 37, columns = 83, depth = 300, batches = 3;
    Program program({.reference = reference});
    const auto a = program.array("a", {rows * depth}), b = program.array("b", {depth * columns}),
               c = program.array("c", {rows, columns});
    Graph graph;
    graph.parallel("product", {rows, columns}, [&](Kernel& k, const Index& i, const Index& j) {
        Float sum = start;
        k.loop(depth, [&](const Index& n) {
            sum +=
                a(a_transposed ? n * rows + i : i * depth + n) * b(b_transposed ? j * depth + n : n * columns + j);
        });
        c(i, j) = sum;
    });
    Random random(1);
    std::vector<Word> results;
    const auto fill = [&](std::uint64_t) {
        for (float& value : program.write(a)) value = random.below(200) == 0 ? random.normal() : 0;
        for (float& value : program.write(b)) value = random.normal();
        program.write(b)[random.below(depth * columns)] = odd_b;
    };
    program.repeat(graph, batches, fill, [&](std::uint64_t) {
        for (const float value : program.read(c)) results.push_back(meaning::canonical(meaning::w(value)));
    });
    return results;
}

}  // namespace

TEST_CASE("the counter gives the loads and stores that random kernels really run") {
    struct Tally final : AccessObserver {
        void touch(ArrayId, std::int64_t, bool writing) override { ++seen[writing ? Op::store : Op::load]; }
        OpCounts seen;
    };
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
        const Recording recording = test::random_recording(seed);
        const KernelCode& kernel = recording.kernels.at(0);
        Random random(seed);
        std::vector<std::vector<Word>> arrays;
        std::vector<std::byte*> memory;
        for (const ArrayInfo& array : recording.arrays) {
            std::ranges::generate(arrays.emplace_back(array.size),
                                  [&] { return static_cast<Word>(random.below(4)); });
            memory.push_back(reinterpret_cast<std::byte*>(arrays.back().data()));
        }
        Tally tally;
        ReferenceInterpreter interpreter(kernel, recording.arrays, memory);
        interpreter.observer = &tally;
        OpCounts counted;
        for (std::uint64_t instance = 0; instance < kernel.instances(); ++instance)
            add_counts(counted, count_operations(kernel, interpreter.execute(instance)));
        for (const Op op : {Op::load, Op::store}) CHECK_MESSAGE(counted[op] == tally.seen[op], "seed ", seed);
    }
}

TEST_CASE("lanes equal the reference on small random kernels") {
    check_equal_on_every_target(400, {.branches = false});
}

TEST_CASE("masked lanes equal the reference on random kernels that branch") {
    check_equal_on_every_target(400, {});
    check_equal_on_every_target(40, {.largest_extent = 45});
}

TEST_CASE("lanes equal the reference on kernels of many warps") {
    check_equal_on_every_target(40, {.branches = false, .largest_extent = 45});
}

TEST_CASE("lanes equal the reference on independent repetitions") {
    check_equal_on_every_target(150, {.branches = false, .scratch = true});
}

TEST_CASE("skipping zeros changes no bit, whatever the layout, for -0 and infinity too") {
    const Simd* usual = chosen_simd();
    for (int variant = 0; variant < 12; ++variant) {
        const auto product = [&](bool reference) {
            return sparse_product(reference, (variant & 1) != 0, (variant & 2) != 0,
                                  variant / 4 == 1 ? -0.0F : 0.0F, variant / 4 == 2 ? INFINITY : 1);
        };
        const auto wanted = product(true);
        for (const Simd* target : simd_targets()) {
            chosen_simd() = target;
            CHECK_MESSAGE((product(false) == wanted), "variant ", variant, " on ", target->name);
        }
    }
    chosen_simd() = usual;
}
