#include "tests/sim/engine/random_program.hpp"

#include <fmt/format.h>

#include <cstring>

#include "isa/program.hpp"

namespace spansim::test {
namespace {

constexpr std::int64_t array_size = 16'001;

struct KernelWriter {
    Index subscript() {
        Index sum = array_size / 2 + random.between(0, 9);
        for (const Index& index : scope) sum = sum + index * random.between(-2, 4);
        return sum;
    }

    /// `trips` is the longest loop that may still be opened.
    void write_block(Kernel& k, Float& sum, int depth, std::int64_t trips) {
        const auto body = [&](std::int64_t inner_trips) {
            return [this, &k, &sum, depth, inner_trips](const Index& index) {
                scope.push_back(index);
                write_block(k, sum, depth + 1, inner_trips);
                scope.pop_back();
            };
        };
        const auto branch = [&] { write_block(k, sum, depth + 1, trips); };
        Int total = 0;
        for (auto left = random.between(1, 3); left > 0; --left) {
            const Index a = subscript();
            const Index b = subscript();
            switch (random.below(depth < 2 ? 13 : 6)) {
                case 0: sum += floats(a) * floats(b); break;
                case 1: sum += to_float(bytes(a)); break;
                case 2: sum += floats(picks(a) + b); break;
                case 3: sum = sum / 3.0F; break;
                case 4: own(scope[0], scope[1], picks(a)) = sum; break;
                case 5: own(scope[0], scope[1], 0) += floats(a); break;
                case 6: k.when(picks(a) < 4, branch, branch); break;
                case 7: k.loop(picks(a), picks(b), body(4)); break;
                case 8:
                    k.loop_while(
                        5, [&] { return picks(a) < 6; }, body(4));
                    break;
                case 9: k.loop(2, picks(b), body(4)); break;
                case 10: k.loop(random.between(0, 4), body(trips)); break;
                case 11:
                    k.loop(random.between(1, trips), [&](const Index& j) {
                        if (random.below(2) == 0)
                            sum += floats(a + j) * floats(b);
                        else
                            total += bytes(a + j) * bytes(b + j);
                    });
                    break;
                default: k.loop(random.between(1, trips), body(4));
            }
        }
    }

    Random& random;
    Array<float> floats;
    Array<std::uint8_t> bytes;
    Array<std::int32_t> picks;
    Array<float> own = {};  ///< a row for each instance
    std::vector<Index> scope = {};
};

}  // namespace

RandomProgram random_program(Random& random, std::uint64_t runs) {
    Program program({.capture = Runs::all});
    KernelWriter writer{random, program.array("floats", {2 * array_size}),
                        program.array<std::uint8_t>("bytes", {array_size}),
                        program.array<std::int32_t>("picks", {array_size})};
    std::vector<std::int32_t> picks(array_size);
    for (std::int32_t& pick : picks) pick = static_cast<std::int32_t>(random.below(8));
    std::ranges::copy(picks, program.write(writer.picks).begin());

    Graph graph;
    std::vector<Task> tasks;
    for (auto left = random.between(1, 3); left > 0; --left) {
        const std::string name = fmt::format("task{}", left);
        const std::int64_t rows = random.between(1, 4);
        const std::int64_t columns = random.between(1, 4);
        writer.own = program.array(name, {rows, columns, 8});
        const auto body = [&](Kernel& k, const Index& row, const Index& column) {
            writer.scope = {row, column};
            Float sum = 0;
            writer.write_block(k, sum, 0, 700);
        };
        const Task task = random.below(5) == 0 ? graph.serial(name, [&](Kernel& k) { body(k, 0, 0); })
                                               : graph.parallel(name, {rows, columns}, body);
        if (!tasks.empty() && random.below(2) == 0) task.after(tasks.back());
        tasks.push_back(task);
    }
    program.repeat(graph, runs);

    RandomProgram made{std::move(program).finish(), {}};
    for (const ArrayInfo& array : made.recording.arrays) made.memory.emplace_back(array.bytes());
    std::memcpy(made.memory[writer.picks.id()].data(), picks.data(), picks.size() * sizeof(std::int32_t));
    return made;
}

std::string random_banked_settings(Random& random) {
    const auto one_of = [&](std::initializer_list<const char*> choices) {
        return std::string(" ") + choices.begin()[random.below(choices.size())];
    };
    std::string text = fmt::format("cores={}", random.between(1, 8));
    text +=
        one_of({"memory.banks=1", "memory.banks=3", "memory.banks=4", "memory.banks=8 memory.network=butterfly2",
                "memory.banks=8 memory.network=butterfly4", "memory.banks=16 memory.network=butterfly4"});
    text += one_of({"", "memory.interleave=8", "memory.interleave=12 memory.padding=5"});
    text += one_of({"", "memory.multicast=false"});
    text += one_of({"", "core.pipeline=inorder", "core.pipeline=inorder core.ordered_writeback=true"});
    text += one_of({"", "memory.arbiter=tree"});
    text += one_of({"", "core.unroll=3"});
    text += one_of({"", "core.loops=fused core.addressing=offset latency.branch_not_taken=3",
                    "core.loops=hardware core.addressing=post-increment core.fma=true core.one_fpu=true"});
    text += one_of({"", "core.simd=4", "core.simd=32"});
    text += one_of({"", "core.registers=4"});
    text += one_of({"", "latency.load=7 latency.fpadd=5", "latency.fpdiv=40 latency.branch=2 interval.load=2"});
    text += one_of({"", "scheduler.grain=2", "scheduler.policy=static", "scheduler.policy=critical-path"});
    text += one_of({"", "", "scheduler.latency=3", "scheduler.rate=1/7", "scheduler.barrier=5"});
    return text;
}

std::string random_offchip_settings(Random& random) {
    const auto one_of = [&](std::initializer_list<std::int64_t> choices) {
        return choices.begin()[random.below(choices.size())];
    };
    // The braces fix the order of the draws.
    const std::array values{
        one_of({1024, 3000, 40'000}), one_of({4, 16, 24, 64}), one_of({0, 1, 3, 8}), one_of({5, 25, 640}),
        one_of({0, 3, 100}),          one_of({0, 0, 1, 5}),    one_of({0, 1, 1})};
    return fmt::format(
        " memory.size={} memory.line={} memory.ways={} offchip.bandwidth={}e-1 offchip.latency={} "
        "offchip.lookahead={}{}",
        values[0], values[1], values[2], values[3], values[4], values[5], values[6] == 0 ? " memory.banks=0" : "");
}

}  // namespace spansim::test
