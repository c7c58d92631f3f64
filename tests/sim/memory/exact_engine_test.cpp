#include <algorithm>
#include <deque>

#include "isa/execute/reference.hpp"
#include "isa/program.hpp"
#include "sim/machine/placement.hpp"
#include "sim/memory/cores.hpp"
#include "sim/schedule/dispatcher.hpp"
#include "sim/simulator.hpp"
#include "tests/sim/machines.hpp"
#include "tests/sim/memory/ideal_plan.hpp"
#include "tests/sim/memory/random_program.hpp"
#include "tests/support/support.hpp"

namespace spansim {
namespace {

Result exact(const Recording& recording, const std::string& settings) {
    return Simulator(recording, Engine::exact).time(test::machine_with(settings));
}

using test::IdealPlan;

/// Every instruction of one instance, with the addresses that the reference interpreter touches.
struct Trace final : AccessObserver {
    struct Entry {
        TimedInstruction instruction;
        std::uint64_t address = 0;
    };

    Trace(test::RandomProgram& program, KernelId id, std::uint64_t instance, const Machine& machine)
        : arrays(program.recording.arrays), bases(base_addresses(arrays, machine.memory.padding)) {
        const KernelCode& kernel = program.recording.kernels[id];
        std::vector<std::byte*> memory;
        for (auto& array : program.memory) memory.push_back(array.data());
        ReferenceInterpreter interpreter(kernel, arrays, memory);
        interpreter.observer = this;
        const Path& path = interpreter.run(instance);
        choices.assign(path.begin(), path.end());
        const TimedProgram lowered = lower(kernel, machine.core);
        write_out(lowered.body);
        board.emplace(machine.core, lowered.slots);
    }

    void touch(ArrayId array, std::int64_t element, bool /*writing*/) override {
        addresses.push_back(bases[array] + element * arrays[array].element_bytes());
    }

    template <class T>
    static T pop(std::deque<T>& queue) {
        const T first = queue.at(0);
        queue.pop_front();
        return first;
    }

    bool write_out(const TimedBlock& block) {
        for (const TimedNode& node : block) {
            std::map<std::uint32_t, std::uint64_t> by_position;
            for (const TimedInstruction& instruction : node.code)
                if (instruction.access() != nullptr) by_position[instruction.position] = 0;
            for (auto& entry : by_position) entry.second = pop(addresses);
            for (const TimedInstruction& instruction : node.code)
                entries.push_back({instruction, by_position[instruction.position]});

            if (node.kind == TimedNode::Kind::exit && pop(choices) == 0) return false;
            if (node.kind == TimedNode::Kind::condition) write_out(pop(choices) != 0 ? node.body : node.otherwise);
            if (node.kind == TimedNode::Kind::loop)
                for (auto left = node.passes ? *node.passes : pop(choices); left > 0 && write_out(node.body);)
                    --left;
        }
        return true;
    }

    std::span<const ArrayInfo> arrays;
    std::vector<std::uint64_t> bases;
    std::deque<std::uint64_t> addresses;
    std::deque<std::uint32_t> choices;
    std::deque<Entry> entries;
    std::optional<Scoreboard> board;
};

/// The cycles of a run in which every core is asked, in every cycle, whether its next instruction can issue.
Cycles poll_every_core(test::RandomProgram& program, const Machine& machine) {
    struct Core {
        TaskId task = 0;
        std::deque<Trace> instances;
        Cycles start = 0;  ///< of the first
    };
    const IdealPlan ideal(program.recording, machine);
    Dispatcher dispatcher;
    dispatcher.start(ideal.plan, machine.scheduler, machine.cores);
    Arbiter arbiter(machine);
    std::vector<Core> cores(machine.cores);
    for (Cycles now = 0;; dispatcher.advance(++now)) {
        for (std::uint32_t id = 0; id < cores.size(); ++id) {
            Core& core = cores[id];
            if (core.instances.empty() || !core.instances[0].entries.empty()) continue;
            if (now < core.start + core.instances[0].board->end()) continue;
            core.instances.pop_front();
            core.start = now;
            if (core.instances.empty()) dispatcher.complete(core.task, {id, 1});
        }
        if (dispatcher.done()) return now;
        while (const auto next = dispatcher.next(1)) {
            Core& core = cores[next->cores.first];
            core.task = next->task;
            core.start = next->start;
            const KernelId kernel = program.recording.profiles[ideal.topology.profile(next->range)].kernel;
            for (std::uint64_t i = 0; i < next->instances; ++i)
                core.instances.emplace_back(program, kernel, next->first_instance + i, machine);
        }

        const auto issue = [&](std::uint32_t id) {
            Trace& trace = cores[id].instances[0];
            trace.board->issue(Trace::pop(trace.entries).instruction, now - cores[id].start);
        };
        std::vector<Request> requests;
        for (std::uint32_t id = 0; id < cores.size(); ++id) {
            if (cores[id].instances.empty() || cores[id].instances[0].entries.empty()) continue;
            const Trace::Entry& entry = cores[id].instances[0].entries[0];
            if (now < cores[id].start + cores[id].instances[0].board->earliest(entry.instruction)) continue;
            const bool shared = machine.memory.multicast && entry.instruction.op == Op::load;
            if (entry.instruction.access() == nullptr)
                issue(id);
            else
                requests.push_back(Request::of(id, entry.address, shared));
        }
        arbiter.arbitrate(
            requests, [&](Request request, std::uint32_t) { issue(request.core()); },
            [](Request, std::uint32_t) {});
    }
}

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
    const Result hidden = exact(recording, "cores=2 memory.banks=1 core.pipeline=inorder");
    CHECK(hidden.hot_banks.at(0).refused == 1);
    CHECK(hidden.cycles.memory == 0);
    CHECK(hidden.tp == 3 + 1 + 16 + 2);
}

TEST_CASE("the exact engine equals a machine that polls every core in every cycle") {
    Random random(1);
    for (int trial = 0; trial < 100; ++trial) {
        test::RandomProgram program = test::random_program(random);
        const std::string settings = test::random_banked_settings(random);
        INFO("trial ", trial, ": ", settings);
        const Machine machine = test::machine_with(settings);
        Simulator simulator(program.recording, Engine::exact);
        const Result result = simulator.time(machine);
        REQUIRE(result.tp == poll_every_core(program, machine));
        const CycleAccount& cycles = result.cycles;
        CHECK(cycles.busy() + cycles.memory + cycles.scheduler + cycles.idle() == machine.cores * result.tp);
        CHECK(exact(program.recording, settings + " cores=1").tp == result.t1);

        Cycles observed = 0;
        simulator.observe(machine, 0, [&](const Activity& activity) { observed += activity.end - activity.start; });
        if (machine.scheduler.rate.dispatches == 0)
            CHECK(observed == cycles.busy() + cycles.memory + cycles.scheduler);
    }
}

TEST_CASE("a job resumed at its own position makes the same requests as one left alone") {
    Random random(2);
    for (int trial = 0; trial < 100; ++trial) {
        const Recording recording = test::random_program(random).recording;
        const Machine machine = test::machine_with(test::random_banked_settings(random) + " cores=1");
        const IdealPlan ideal(recording, machine);
        const std::uint64_t count = ideal.topology.instances(0);
        const Job job{0, 0, count, 0, 0, 0, ideal.plan.durations().of(0, 0, 0, count)};
        const auto grants_by_bank = [&](std::uint64_t grants_between_breaks) {
            Cores cores(recording, machine);
            cores.start(ideal.plan);
            cores.begin(0, job);
            while (cores.run(never, cores.grants() + grants_between_breaks), !cores.take_finished()) {
                const double position = cores.position(0, job);
                cores.jump(cores.now());
                cores.resume(0, job, position);
            }
            if (machine.core.pipeline == Pipeline::serial) CHECK(cores.now() == job.ideal);
            std::vector<std::uint64_t> grants;
            for (const RequestCounts& bank : cores.by_bank()) grants.push_back(bank.granted);
            return grants;
        };
        INFO("trial ", trial);
        CHECK(grants_by_bank(37) == grants_by_bank(1'000'000'000));
    }
}

TEST_CASE("a pacer that forgets its states gives the same times") {
    const Machine machine = test::machine_with("core.pipeline=inorder latency.load=50");
    Pacer pacer(machine.core);
    const TimedInstruction first{Op::load, 1};
    const TimedInstruction second{Op::load, 2};
    const TimedInstruction use{Op::fpadd, 0, {1}};
    const auto between = pacer.intern({&first, {}, &second});
    const auto onward = pacer.intern({&second, {{&use}}});
    const Pacer::State idle = pacer.idle(3);
    for (Cycles stall = 0; stall < 60; ++stall) {
        const Pacer::State state = pacer.step(idle, 0, between).state;
        pacer.forget({&state, 1});
        pacer.step(idle, 0, onward);  // takes an id that was given up
        // The second load is granted in 1 + stall, and the add issues after it, in 50 at the earliest.
        CHECK(pacer.step(state, stall, onward).cycles == std::max<Cycles>(50, stall + 2) - stall);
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
        return test::message_of<InputError>([&] { exact(recording, settings); });
    };
    CHECK_CONTAINS(refusal("cores=2 memory.banks=2"), "capture");
    CHECK_CONTAINS(refusal("cores=4097 memory.banks=2"), "at most 4,096");
    CHECK_CONTAINS(refusal("cores=2 memory.banks=65537"), "at most 65,536");
}

}  // namespace
}  // namespace spansim
