#include "sim/study/causes.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "isa/support/random.hpp"
#include "sim/report/cause_text.hpp"
#include "sim/report/json.hpp"
#include "sim/report/table.hpp"
#include "tests/sim/programs.hpp"
#include "tests/sim/report/recordings.hpp"
#include "tests/support/support.hpp"

using namespace spansim;
using namespace spansim::test;

namespace {

Cycles exact_tp(const Recording& recording, const std::string& settings) {
    return Simulator(recording, Engine::exact).time(machine_with(settings)).tp;
}

}  // namespace

TEST_CASE("causes: a dispatch rate is not taken for the idle cores that it leaves") {
    // Row i starts in cycle 100 i, and all of them could start at once.
    for (const char* cores : {"cores=1000", "cores=2048"}) {
        const Result result =
            explained(recording_of({{"rows", 5000, 1000}}),
                      machine_with(cores + std::string(" scheduler.rate=1/100 scheduler.latency=1")));
        CHECK(
            limit_sentence(result) ==
            "The speed-up is limited most by the scheduler's rate in step 'rows': with a free scheduler, TP would "
            "be 5,000, a gain of 20.98x. Try fewer dispatches: larger tasks, or a larger scheduler.grain.");
    }
}

TEST_CASE("causes: a cost that T1 pays too is measured against the work") {
    const Result result = explained(recording_of({{"rows", 30, 16}}), machine_with("cores=8 scheduler.latency=10"));
    CHECK(result.efficiency() == 1);
    CHECK_CONTAINS(
        limit_sentence(result),
        "The speed-up over the plain serial program, 6.00, is limited most by the scheduler's latency in "
        "step 'rows': with a free scheduler, TP would be 60, a gain of 1.333x.");
}

TEST_CASE("causes: a barrier is named") {
    const Recording chain = recording_of({{"a", 10, 4}, {"b", 10, 4, {0}}});
    CHECK_CONTAINS(limit_sentence(explained(chain, machine_with("cores=4 scheduler.barrier=50"))),
                   "the scheduler's barrier");
}

TEST_CASE("causes: a policy or grain that piles the work on one core is named") {
    Recording four = recording_of({{"a", 10}, {"b", 10}, {"c", 10}, {"d", 10}});
    for (TaskId task = 0; task < 4; ++task) four.graphs[0].task(task).duplicable = true;
    const Result piled = explained(four, machine_with("cores=4 scheduler.policy=static"));
    CHECK_CONTAINS(limit_sentence(piled), "the scheduler's policy");
    CHECK_CONTAINS(limit_sentence(piled), "with scheduler.policy=list, TP would be 10, a gain of 4x.");
    CHECK(piled.causes->size() == 1);
    CHECK_CONTAINS(
        limit_sentence(explained(recording_of({{"a", 10, 8}}), machine_with("cores=8 scheduler.grain=8"))),
        "the scheduler's grain in step 'a': with scheduler.grain=1, TP would be 10, a gain of 8x.");
}

TEST_CASE("causes: on an ideal machine, idle cores are the program's own fault") {
    const auto sentence = [](std::uint64_t instances, const char* cores) {
        return limit_sentence(explained(recording_of({{"rows", 100, instances}}), machine_with(cores)));
    };
    CHECK_CONTAINS(
        sentence(2, "cores=8"),
        "too few instances in step 'rows': with work for every core, TP would be about 25, a gain of 4x.");
    CHECK_CONTAINS(sentence(5, "cores=4"),
                   "imbalance in step 'rows': with the work spread evenly, TP would be about 125");
    CHECK_CONTAINS(sentence(8, "cores=4"), "Only the number of cores");
    CHECK_CONTAINS(sentence(1000, "cores=3"), "Little but the number of cores");
    CHECK_CONTAINS(sentence(8, "cores=1"), "One core gives no speed-up");
}

TEST_CASE("causes: conflicts that padding removes are blamed on the placement") {
    const Recording recording = matrix_times_vector(64, 64);
    const std::string machine =
        "cores=8 core.pipeline=inorder scheduler.policy=static memory.banks=64 memory.multicast=false "
        "latency.fpmult=2 latency.store=1 latency.branch=3";
    const Result result = explained(recording, machine_with(machine), Engine::exact);
    CHECK_CONTAINS(limit_sentence(result), "array placement");
    CHECK_CONTAINS(limit_sentence(result), "Try memory.padding=4");
    CHECK(result.causes->front().better_tp == exact_tp(recording, machine + " memory.padding=4"));
}

TEST_CASE("causes: waiting for a lock is named with its line") {
    const Recording recording = recording_of({{"loop", 10, 4}});
    const Result unlocked = Simulator(recording, Engine::fast).time(course_with(4));
    Result result = unlocked;
    result.tp = 40;
    result.steps[0].cycles.locks = result.cycles.locks = 60;
    result.steps[0].cycles.imbalance = result.cycles.imbalance = 60;
    result.lock_waits = {{"critical at sum.c:12", 60}};
    const auto time = [&](const Machine& machine) {
        Result again = machine.scheduler.free_locks ? unlocked : result;
        again.machine = machine;
        return again;
    };
    result.causes = find_causes(result, time, TimingCost(recording, result), CauseEffort::quick);
    CHECK_CONTAINS(
        limit_sentence(result),
        "waiting for a lock (critical at sum.c:12) in step 'loop': with no such waiting, TP would be 10");
    CHECK_CONTAINS(to_table(result), "75.0% idle (37.5% waiting for locks)");
    CHECK_CONTAINS(to_json(result, nullptr, JsonLayout::one_line),
                   R"("lock_waits":[{"name":"critical at sum.c:12","cycles":60}])");
}

TEST_CASE("causes: a large run is not simulated again, unless for a report") {
    const Recording recording = matrix_times_vector(12000, 1000);
    const Machine machine = machine_with("cores=16 memory.banks=2 scheduler.latency=9000");
    Simulator simulator(recording, Engine::fast);
    const Result result = simulator.time(machine);
    const auto banked_timings = [&](CauseEffort effort) {
        int count = 0;
        const auto time = [&](const Machine& other) {
            count += other.memory.banks != 0 ? 1 : 0;
            return simulator.time(other);
        };
        CHECK(find_causes(result, time, TimingCost(recording, result), effort).size() == 2);
        return count;
    };
    CHECK(banked_timings(CauseEffort::quick) == 0);
    CHECK(banked_timings(CauseEffort::thorough) > 0);
}

TEST_CASE("causes: on a seeded grid, removing the cause that is named gains most") {
    Random random(18);
    const auto one_of = [&](std::initializer_list<const char*> choices) {
        return std::string(" ") + choices.begin()[random.below(choices.size())];
    };
    const Recording too_large_to_time = matrix_times_vector(1'000'000, 1000);
    std::set<Cause> seen;
    int points = 0, wrongly_named = 0, wrongly_worked_out = 0;
    for (int point = 0; point < 300; ++point) {
        constexpr std::int64_t elements = 7680;
        const std::int64_t cores = std::int64_t{2} << random.below(4);
        const std::int64_t rows = std::array{1, 3, 5, 6, 10, 12, 20, 24, 40, 96, 480}.at(random.below(11));
        std::string settings = fmt::format("cores={}", cores);
        settings += one_of({"", "core.pipeline=inorder"});
        settings += one_of({"", "", "scheduler.latency=20", "scheduler.latency=2000", "scheduler.rate=1/30",
                            "scheduler.rate=1/900 scheduler.latency=100"});
        settings += one_of({"", "memory.banks=1", "memory.banks=2 memory.multicast=false", "memory.banks=16"});
        settings += one_of({"", "", "memory.size=2048", "memory.size=4096 offchip.bandwidth=0.5",
                            "memory.size=4096 offchip.lookahead=4"});
        CAPTURE(rows);
        CAPTURE(settings);
        const Recording recording = matrix_times_vector(rows, elements / rows);
        const Result result = explained(recording, machine_with(settings), Engine::exact);

        // The same work in equal instances for every core has no idle cores of its own making.
        const std::int64_t even_rows = (rows + cores - 1) / cores * cores;
        const Cycles even_tp = exact_tp(matrix_times_vector(even_rows, elements / even_rows), settings);
        const std::map<Cause, Cycles> tp_without{
            {rows < cores ? Cause::too_few : Cause::imbalance, even_tp},
            {Cause::scheduler, exact_tp(recording, settings + " scheduler.latency=0 scheduler.rate=0")},
            {Cause::conflicts, exact_tp(recording, settings + " memory.banks=0")},
            {Cause::offchip, exact_tp(recording, settings + " memory.size=0")}};
        Cycles least = result.tp;
        for (const auto& [cause, tp] : tp_without) least = std::min(least, tp);
        if (least > result.tp - result.tp / 50) continue;

        REQUIRE(!result.causes->empty());
        const CauseCost& named = result.causes->front();
        seen.insert(named.cause);
        CAPTURE(limit_sentence(result));
        if (named.cause != Cause::too_few && named.cause != Cause::imbalance) {
            REQUIRE(named.timed);
            CHECK(result.tp - named.saving == tp_without.at(named.cause));
            for (const Cause other : {Cause::scheduler, Cause::conflicts, Cause::offchip})
                CHECK(tp_without.at(named.cause) <= tp_without.at(other));
        }
        const auto is_wrong = [&](const CauseCost& cost) { return tp_without.at(cost.cause) > least + least / 10; };
        wrongly_named += is_wrong(named) ? 1 : 0;

        Simulator simulator(recording, Engine::exact);
        const auto worked_out = find_causes(
            result, [&](const Machine& other) { return simulator.time(other); },
            TimingCost(too_large_to_time, result), CauseEffort::quick);
        ++points;
        wrongly_worked_out += worked_out.empty() || is_wrong(worked_out.front()) ? 1 : 0;
    }
    CHECK(seen.size() >= 4);
    // The saving of idle cores is only worked out, and sharing the work differently also moves the accesses.
    CHECK(wrongly_named <= points / 25);
    CHECK(wrongly_worked_out <= points / 15);
}
