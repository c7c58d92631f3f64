#include <fmt/format.h>

#include <numeric>
#include <set>

#include "isa/support/random.hpp"
#include "sim/schedule/index_set.hpp"
#include "sim/simulator.hpp"
#include "tests/reference/naive_scheduler.hpp"
#include "tests/sim/machines.hpp"
#include "tests/support/property.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

struct Instances {
    Cycles cycles = 0;
    std::uint64_t count = 1;
};

struct StatedTask {
    std::vector<Instances> instances;
    std::vector<TaskId> after = {};
    TaskRecord record = {};
};

/// A step for each task.
Recording recording_of(const std::vector<StatedTask>& tasks, std::uint64_t times = 1) {
    Recorder recorder;
    GraphRecord graph;
    for (const StatedTask& task : tasks) {
        std::vector<InstanceRange> runs;
        for (const Instances& run : task.instances)
            append_instances(runs, recorder.profile({{}, run.cycles, no_id, {}}), run.count);
        TaskRecord record = task.record;
        record.step = recorder.step({std::to_string(graph.size()), Phase::none, ""});
        record.duplicable = record.duplicable || runs.size() != 1 || runs[0].count != 1;
        graph.add(record, runs, task.after);
    }
    recorder.ran(recorder.graph(graph), times);
    return std::move(recorder).finish();
}

Result timed(const std::vector<StatedTask>& tasks, const std::string& settings, std::uint64_t times = 1) {
    const Recording recording = recording_of(tasks, times);
    return Simulator(recording, Engine::fast).time(machine_with(settings));
}

std::vector<StatedTask> random_tasks(std::uint64_t longest_run = 60, Cycles longest_instance = 6) {
    std::vector<StatedTask> tasks(draw(1, 7));
    std::vector<TaskId> order(tasks.size());
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[i - draw(0, i)]);
    for (std::size_t i = 0; i < order.size(); ++i) {
        StatedTask& task = tasks[order[i]];
        for (std::size_t earlier = 0; earlier < i; ++earlier)
            if (one_in(3)) task.after.push_back(order[earlier]);
        if (one_in(3))
            task.instances = {{draw(0, 40)}};
        else
            for (auto runs = one_in(2) ? draw(0, 3) : 1; runs > 0; --runs)
                task.instances.push_back({draw(0, longest_instance), draw(1, one_in(2) ? longest_run : 6)});
        task.record.duplicable = one_in(4);
        if (one_in(4)) task.record.priority = static_cast<std::int32_t>(draw(0, 2)) - 1;
        if (one_in(5)) task.record.policy = static_cast<Policy>(draw(0, 2));
        if (one_in(5)) task.record.grain = static_cast<std::uint32_t>(draw(1, 5));
    }
    return tasks;
}

Machine random_machine() {
    Machine machine = machine_with("");
    machine.cores = draw(1, one_in(8) ? 70 : 8);
    machine.scheduler.policy = static_cast<Policy>(draw(0, 2));
    if (one_in(3)) machine.scheduler.grain = draw(1, 5);
    if (one_in(3)) machine.scheduler.latency = draw(0, 4);
    if (one_in(3)) machine.scheduler.barrier = draw(0, 30);
    if (one_in(3)) machine.scheduler.rate = one_in(2) ? DispatchRate{1, draw(1, 4)} : DispatchRate{draw(1, 3), 1};
    return machine;
}

void expect_naive_figures(const Result& result, const NaiveScheduler& naive) {
    expect_equal(result.tp, naive.length, "tp");
    for (std::size_t id = 0; id < result.steps.size(); ++id) {
        const CycleAccount& found = result.steps[id].cycles;
        const auto& step = naive.steps[id];
        expect_equal(found.issuing, step.cycles.issuing, "busy");
        expect_equal(found.scheduler, step.cycles.scheduler, "scheduler");
        expect_equal(found.too_few, step.cycles.too_few, "too few");
        expect_equal(found.imbalance, step.cycles.imbalance, "imbalance");
        expect_equal(result.steps[id].tp, step.last_end - std::min(step.last_end, step.first_start), "a step's tp");
    }
    expect_equal(result.cycles.busy() + result.cycles.scheduler + result.cycles.idle(),
                 result.machine.cores * result.tp, "the account");
    expect(result.tp >= result.span && result.tp * result.machine.cores >= result.work, "tp within its bounds");
}

void expect_naive_occupancy(Simulator& simulator, const Result& result, const NaiveScheduler& naive) {
    std::vector occupancy(result.machine.cores, std::vector<TaskId>(naive.length, no_id));
    std::vector<std::uint64_t> instances(result.steps.size());
    const Cycles length = simulator.observe(result.machine, 0, [&](const Activity& activity) {
        instances[activity.task] += activity.cores * activity.instances;
        for (auto core = activity.first_core; core < activity.first_core + activity.cores; ++core)
            for (Cycles cycle = activity.start; cycle < activity.end; ++cycle)
                if (activity.busy_before(cycle + 1) != activity.busy_before(cycle))
                    expect(std::exchange(occupancy.at(core).at(cycle), activity.task) == no_id,
                           "one task on a core");
    });
    expect_equal(length, naive.length, "the observed length");
    expect(occupancy == naive.occupancy, "the same task on every core in every cycle");
    for (std::size_t id = 0; id < instances.size(); ++id)
        if (result.steps[id].cycles.busy() != 0)
            expect_equal(instances[id], result.steps[id].instances, "instances");
}

}  // namespace

TEST_CASE("the bulk scheduler equals a naive one on random graphs") {
    check_property(6000, [] {
        const Recording recording = recording_of(random_tasks());
        Simulator simulator(recording, Engine::fast);
        for (int machines = 0; machines < 2; ++machines) {  // the second meets what the first left cached
            Machine machine = random_machine();
            const Result result = simulator.time(machine);
            const NaiveScheduler naive(recording, machine);
            expect_naive_figures(result, naive);
            expect_naive_occupancy(simulator, result, naive);

            Cycles span = 0;
            for (TaskId task = 0; task < result.steps.size(); ++task)
                span = std::max(span, naive.longest_path_from(task));
            expect_equal(result.span, span, "span");
            machine.cores = 1;
            expect_equal(result.t1, NaiveScheduler(recording, machine).length, "t1");
        }
    });
}

TEST_CASE("long tasks under a rate limit equal the naive scheduler's") {
    check_property(2000, [] {
        const Recording recording = recording_of(random_tasks(one_in(2) ? 600 : 150, one_in(2) ? 6 : 30));
        Machine machine = random_machine();
        if (one_in(2)) machine.cores = draw(1, 70);
        machine.scheduler.rate = one_in(2) ? DispatchRate{1, draw(1, 4)} : DispatchRate{draw(1, 5), 1};
        Simulator simulator(recording, Engine::fast);
        const Result result = simulator.time(machine);
        const NaiveScheduler naive(recording, machine);
        expect_naive_figures(result, naive);
        expect_naive_occupancy(simulator, result, naive);
    });
}

TEST_CASE("a million million instances under a rate limit follow the closed forms") {
    constexpr std::uint64_t instances = 1'000'000'000'000;
    const std::vector<StatedTask> tasks{{{{100, instances}}}};
    // Ten cores start 3 cycles apart and never wait again; more always wait for the rate.
    CHECK(timed(tasks, "cores=10 scheduler.rate=1/3").tp == 100 * instances / 10 + 9 * Cycles{3});
    for (const std::string cores : {"50", "1000000"})
        CHECK(timed(tasks, "scheduler.rate=1/3 cores=" + cores).tp == 3 * (instances - 1) + 100);

    // The 34 lowest cores take turns, so an observer hears of each a few times.
    const Recording recording = recording_of(tasks);
    std::uint64_t activities = 0, busy = 0;
    Simulator(recording, Engine::fast)
        .observe(machine_with("cores=50 scheduler.rate=1/3"), 0, [&](const Activity& activity) {
            ++activities;
            busy += activity.cores * activity.busy_before(activity.end);
        });
    CHECK(busy == 100 * instances);
    CHECK(activities < 500);
}

TEST_CASE("under a rate limit, a chain of tasks on a million cores follows the closed form") {
    // Each task starts on 4 more cores in every cycle, and its last cores then run 2 instances.
    constexpr std::uint64_t cores = 1'000'000, tasks_in_chain = 5000;
    std::vector<StatedTask> tasks{{{{cores, 2 * cores}}}};
    for (TaskId task = 1; task < tasks_in_chain; ++task) tasks.push_back({{{cores, 2 * cores}}, {task - 1}});
    for (const std::string_view policy : policy_names)
        CHECK(timed(tasks, fmt::format("cores={} scheduler.rate=4 scheduler.policy={}", cores, policy)).tp ==
              tasks_in_chain * (cores / 4 - 1 + 2 * cores));
}

TEST_CASE("Graham's graph takes longer on four cores than on three") {
    const std::vector<StatedTask> tasks{{{{3}}},      {{{2}}},      {{{2}}},      {{{2}}},     {{{4}}, {3}},
                                        {{{4}}, {3}}, {{{4}}, {3}}, {{{4}}, {3}}, {{{9}}, {0}}};
    CHECK(timed(tasks, "cores=3").tp == 12);
    CHECK(timed(tasks, "cores=4").tp == 15);
    CHECK(timed(tasks, "cores=4").work == 34);
    CHECK(timed(tasks, "cores=4").span == 12);
    const Recording recording = recording_of(tasks);
    CHECK(Simulator(recording, Engine::fast).critical_path(machine_with(""), 0) == std::vector<TaskId>{0, 8});
}

TEST_CASE("priority and the critical path each put a long task first") {
    std::vector<StatedTask> tasks{{{{2}}}, {{{2}}}, {{{4}}}};
    CHECK(timed(tasks, "cores=2").tp == 6);
    CHECK(timed(tasks, "cores=2 scheduler.policy=critical-path").tp == 4);
    tasks[2].record.priority = 1;
    CHECK(timed(tasks, "cores=2").tp == 4);
}

TEST_CASE("static shares lose to the list policy on uneven instances") {
    const std::vector<StatedTask> tasks{{{{10, 2}, {1, 2}}}};
    CHECK(timed(tasks, "cores=2").tp == 11);
    const Result result = timed(tasks, "cores=2 scheduler.policy=static");
    CHECK(result.tp == 20);
    CHECK(result.cycles.imbalance == 18);
    CHECK(result.cycles.too_few == 0);
}

TEST_CASE("holds and the rate count as the scheduler's") {
    const std::vector<StatedTask> tasks{{{{10, 4}}}};
    // Dispatches in cycles 0, 3, 6 and 9, each held for 2.
    const Result result = timed(tasks, "cores=4 scheduler.rate=1/3 scheduler.latency=2");
    CHECK(result.tp == 9 + 2 + 10);
    CHECK(result.cycles.scheduler == 3 + 6 + 9 + 4 * 2);
    CHECK(result.t1 == 4 * 12);
    CHECK(timed(tasks, "cores=4 scheduler.rate=3").tp == 11);
    CHECK(timed(tasks, "scheduler.latency=2 scheduler.grain=3").t1 == 40 + 2 * 2);
}

TEST_CASE("a barrier delays a task's successors, and counts as the scheduler's") {
    const std::vector<StatedTask> tasks{{{{10, 4}}}, {{}, {0}}, {{{5, 4}}, {1}}};
    const Result result = timed(tasks, "cores=4 scheduler.barrier=7");
    CHECK(result.tp == 10 + 7 + 5);
    CHECK(result.t1 == 40 + 7 + 20);
    CHECK(result.cycles.scheduler == 4 * 7);
}

TEST_CASE("empty and free tasks take no dispatch") {
    const std::vector<StatedTask> tasks{{{}}, {{{0}}, {0}}, {{{5}}, {1}}, {{{0, 9}}, {2}}};
    CHECK(timed(tasks, "scheduler.latency=7 scheduler.rate=1/100").tp == 12);
    CHECK(timed({}, "cores=3").tp == 0);
}

TEST_CASE("a million million equal instances on any number of cores follow the closed form") {
    constexpr std::uint64_t instances = 1'000'000'000'007;
    for (const std::uint64_t cores : {1, 3, 1000, 1'048'576}) {
        for (const std::string_view policy : policy_names) {
            const Result result = timed({{{{13, instances}}}, {{{5, 10}}, {0}}},
                                        fmt::format("cores={} scheduler.policy={}", cores, policy), 9);
            CHECK(result.t1 == 9 * (13 * instances + 50));
            CHECK(result.tp == 9 * (13 * divide_up(instances, cores) + 5 * divide_up<std::uint64_t>(10, cores)));
        }
    }
}

TEST_CASE("rounds are skipped while cores are out of step") {
    // By cycle 10^13 two cores end 10^12 instances each, the one that joins in cycle 3 ends 1 fewer, and the one
    // that joins in cycle 2,000,000,001 ends 200,000,001 fewer.
    const Result result =
        timed({{{{3}}}, {{{2'000'000'001}}}, {{{10, 4'000'000'000'000 - 200'000'002}}}}, "cores=4");
    CHECK(result.tp == 10'000'000'000'000);
}

TEST_CASE("a long chain needs no stack") {
    std::vector<StatedTask> tasks{{{{1}}}};
    for (TaskId task = 1; task < 200'000; ++task) tasks.push_back({{{0}}, {task - 1}});
    CHECK(timed(tasks, "cores=2").tp == 1);
}

TEST_CASE("overflow and endless dispatching are errors") {
    const auto refusal = [](const std::vector<StatedTask>& tasks, const std::string& settings) {
        return message_of<InputError>([&] { timed(tasks, settings); });
    };
    CHECK_CONTAINS(refusal({{{{Cycles{1} << 40, 1 << 30}}}}, ""), "64 bits");
    CHECK_CONTAINS(refusal({{{{Cycles{1} << 50}}}}, "cores=1048576"), "64 bits");
    CHECK_CONTAINS(refusal({{{{0, 2'000'000'000}, {1}}}}, "scheduler.rate=1"), "at most 1,000,000,000");
    CHECK_CONTAINS(refusal(std::vector(200, StatedTask{{{1, 1'000'000}}}), "cores=1000000 scheduler.policy=static"),
                   "over 100,000,000 shares");
}

TEST_CASE("an IndexSet equals std::set") {
    Random random(1);
    IndexSet set;
    for (const std::uint32_t limit : {1, 64, 65, 4096, 300'000, 100}) {
        set.reset(limit);
        std::set<std::uint32_t> expected;
        for (int i = 0; i < 400; ++i) {
            const auto number = static_cast<std::uint32_t>(random.below(limit));
            const auto after = expected.lower_bound(number);
            const auto above = expected.upper_bound(number);
            REQUIRE(set.first() == (expected.empty() ? no_id : *expected.begin()));
            REQUIRE(set.at_or_after(number) == (after == expected.end() ? no_id : *after));
            REQUIRE(set.at_or_before(number) == (above == expected.begin() ? no_id : *std::prev(above)));
            if (after != expected.end() && random.below(2) == 0) {
                set.erase(*after);
                expected.erase(after);
            } else {
                set.insert(number);
                expected.insert(number);
            }
        }
    }
}

}  // namespace spansim::test
