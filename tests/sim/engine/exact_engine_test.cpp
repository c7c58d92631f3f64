#include <set>

#include "isa/execute/reference.hpp"
#include "sim/core/gap_timer.hpp"
#include "sim/core/price.hpp"
#include "sim/machine/placement.hpp"
#include "sim/schedule/topology.hpp"
#include "sim/stream/instruction_stream.hpp"
#include "tests/sim/engine/random_program.hpp"
#include "tests/sim/programs.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

Result exact(const Recording& recording, const std::string& settings) {
    return timed_by(Engine::exact, recording, settings);
}

/// The bytes that are read, and those that are written.
using Touched = std::array<std::set<std::uint64_t>, 2>;

struct InterpretedAccesses final : AccessObserver {
    InterpretedAccesses(RandomProgram& program, const Instance& instance, const Machine& machine)
        : arrays(program.recording.arrays), bases(base_addresses(arrays, machine.memory.padding)) {
        std::vector<std::byte*> memory;
        for (auto& array : program.memory) memory.push_back(array.data());
        ReferenceInterpreter interpreter(
            program.recording.kernels[program.recording.profiles[instance.profile].kernel], arrays, memory);
        interpreter.observer = this;
        interpreter.execute(instance.number);
    }

    void touch(ArrayId array, std::int64_t element, bool writing) override {
        const std::int64_t size = arrays[array].element_bytes();
        for (std::int64_t byte = 0; byte < size; ++byte)
            touched[writing ? 1 : 0].insert(bases[array] + element * size + byte);
    }

    std::span<const ArrayInfo> arrays;
    std::vector<std::uint64_t> bases;
    Touched touched;
};

/// out(i) = in(i x stride), run `times` times.
Recording copy(std::int64_t instances, std::int64_t stride, std::uint64_t times = 1) {
    Program program;
    const auto in = program.array("in", {16});
    const auto out = program.array("out", {instances});
    Graph graph;
    graph.parallel("copy", {instances}, [&](Kernel&, const Index& i) { out(i) = in(i * stride); });
    program.repeat(graph, times);
    return std::move(program).finish();
}

TEST_CASE("a copy on four cores takes the cycles worked by hand") {
    // Overhead in cycles 0 to 2, the load asks in 3 and the store in 5: 7 cycles if nothing is refused.
    CHECK(exact(copy(4, 1), "cores=4 memory.banks=4").tp == 7);
    CHECK(exact(copy(4, 0), "cores=4 memory.banks=4").tp == 7);
    // The loads go in 3, 4, 5 and 6. Core 0's store, in 5, is for their bank, and its turn comes after core 3's.
    const Result queue = exact(copy(4, 4, 10), "cores=4 memory.banks=4");
    CHECK(queue.tp == 10 * 10);
    CHECK(queue.cycles.memory == 10 * ((0 + 1 + 2 + 3) + 2));
    CHECK(queue.steps.at(0).cycles.memory == queue.cycles.memory);
    CHECK(queue.t1 == 10 * 28);
    CHECK_FALSE(queue.estimated);
    REQUIRE(queue.hot_banks.size() == 1);
    CHECK(queue.hot_banks[0].name == "0");
    CHECK(queue.hot_banks[0].granted == 10 * 5);
    CHECK(queue.hot_banks[0].refused == 10 * 8);
    REQUIRE(queue.hot_arrays.size() == 2);
    CHECK(queue.hot_arrays[0].name == "in");
    CHECK(queue.hot_arrays[0].refused == 10 * 6);
    CHECK(queue.hot_arrays[1].granted == 10 * 4);
    // Padding moves each store a bank up: core 3's, the last, then has bank 0 to itself.
    CHECK(exact(copy(4, 4), "cores=4 memory.banks=4 memory.padding=4").cycles.memory == 6);
    CHECK(exact(copy(4, 0), "cores=4 memory.banks=4 memory.multicast=false").tp == 10);
}

TEST_CASE("an inorder core loses no time to a stall that a divide hides") {
    Program program;
    const auto in = program.array("in", {2});
    Graph graph;
    graph.parallel("hide", {2}, [&](Kernel&, const Index& i) {
        Float x = 1;
        x = x / 3.0F;
        x += in(i);
    });
    program.run(graph);
    const Recording recording = std::move(program).finish();
    CHECK(exact(recording, "cores=2 memory.banks=1").cycles.memory == 1);
    const Result hidden = exact(recording, "cores=2 memory.banks=1 core.pipeline=inorder core.reorder=false");
    CHECK(hidden.hot_banks.at(0).refused == 1);
    CHECK(hidden.cycles.memory == 0);
    CHECK(hidden.tp == 3 + 1 + 16 + 2);
}

TEST_CASE("on any core, a stream touches the bytes that the interpreter does") {
    Random random(3);
    for (int trial = 0; trial < 60; ++trial) {
        RandomProgram program = random_program(random);
        const std::string settings = random_banked_settings(random);
        INFO("trial ", trial, ": ", settings);
        const Machine machine = machine_with(settings);
        PricedRecording priced(program.recording, machine.core);
        const std::vector<Cycles> unlisted = priced.unlisted_cycles();
        StreamSource source(program.recording, priced.programs(), unlisted, machine.memory.padding);
        const Topology topology(program.recording.graphs[0]);
        for (TaskId task = 0; task < topology.size(); ++task) {
            const std::uint64_t number = random.below(topology.instances(task));
            const Instance instance{topology.profile(topology.range_of(task, number)),
                                    topology.graph().task(task).snapshot, number};
            Touched touched;
            for (InstructionStream stream(source, instance); stream.instruction() != nullptr; stream.advance())
                if (const Request& request = stream.request(); stream.instruction()->access != nullptr)
                    for (auto byte = request.address; byte <= request.last_address(); ++byte)
                        touched[request.writes ? 1 : 0].insert(byte);
            REQUIRE((touched == InterpretedAccesses(program, instance, machine).touched));
        }
    }
}

TEST_CASE("the exact engine equals the reference engine on random programs and machines") {
    Random random(1);
    for (int trial = 0; trial < 240; ++trial) {
        const bool offchip = trial % 2 != 0;
        const Recording recording = random_program(random, trial % 8 == 1 ? 5 : 1).recording;
        std::string settings = random_banked_settings(random);
        if (offchip) settings += random_offchip_settings(random);
        if (trial % 12 == 0) settings += " memory.banks=0";
        INFO("trial ", trial, ": ", settings);
        const Machine machine = machine_with(settings);
        Simulator simulator(recording, Engine::exact);
        const Result result = simulator.time(machine);
        REQUIRE(all_counts(result) == all_counts(timed_by(Engine::reference, recording, settings)));
        CHECK(result.cycles.total() == machine.cores * result.tp);
        CHECK(exact(recording, settings + " cores=1").tp == result.t1);
        CHECK(result.uses_offchip == offchip);
        CHECK(static_cast<double>(result.tp) >=
              static_cast<double>(result.offchip.bytes) / machine.offchip.bandwidth);
        CHECK(result.offchip.bytes >= result.offchip.misses * machine.memory.line);
        CHECK(result.offchip.bytes <= 2 * result.offchip.misses * machine.memory.line);

        if (offchip || machine.scheduler.rate.dispatches != 0 || machine.scheduler.barrier != 0) continue;
        Cycles observed = 0;
        simulator.observe(machine, 0, [&](const Activity& activity) {
            observed += activity.cores * (activity.end - activity.start);
        });
        CHECK(observed == result.cycles.total() - result.cycles.idle());
    }
}

TEST_CASE("a gap timer that forgets its states gives the same times") {
    const auto core = make_core(machine_with("core.pipeline=inorder latency.load=50").core);
    const CoreInstruction first{Op::load, Purpose::kernel, 1};
    const CoreInstruction second{Op::load, Purpose::kernel, 2};
    const CoreInstruction use{Op::fpadd, Purpose::kernel, 0, {1}};
    GapTable gaps;
    const GapId between = gaps.intern({&first, {}, &second, false, 0, 3});
    const GapId onward = gaps.intern({&second, {{&use, nullptr, 1}}, nullptr, false, 0, 3});
    GapTimer timer(*core, gaps);
    for (Cycles stall = 0; stall < 60; ++stall) {
        const GapTimer::State state = timer.cross({}, 0, between).state;
        timer.forget({&state, 1});
        // The second load is granted in 1 + stall, and the add issues after it, in 50 at the earliest.
        CHECK(timer.cross(state, stall, onward).cycles == std::max<Cycles>(50, stall + 2) - stall);
    }
}

TEST_CASE("banked memory needs the data behind gathers, and a machine within its limits") {
    Program program;
    const auto picks = program.array<std::int32_t>("picks", {2});
    const auto out = program.array("out", {2});
    Graph graph;
    graph.serial("scatter", [&](Kernel&) { out(picks(0)) = 1.0F; });
    program.run(graph);
    const Recording recording = std::move(program).finish();
    const auto refusal = [&](const std::string& settings) {
        return message_of<InputError>([&] { exact(recording, settings); });
    };
    CHECK_CONTAINS(refusal("cores=2 memory.banks=2"), "capture");
    CHECK_CONTAINS(refusal("cores=4097 memory.banks=2"), "at most 4,096");
    CHECK_CONTAINS(refusal("cores=2 memory.banks=65537"), "at most 65,536");
}

}  // namespace
}  // namespace spansim::test
