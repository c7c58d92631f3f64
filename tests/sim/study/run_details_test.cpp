#include "sim/study/run_details.hpp"

#include "sim/study/roofline.hpp"
#include "tests/sim/machines.hpp"
#include "tests/sim/report/recordings.hpp"
#include "tests/support/support.hpp"

using namespace spansim;
using namespace spansim::test;

namespace {

RunDetails details_of(const Recording& recording, const Machine& machine, std::optional<double> effort = {}) {
    return gather_details(recording, Engine::fast, Simulator(recording, Engine::fast).time(machine), effort);
}

/// 10 cycles, then 8 instances of 5 cycles beside a task of 2, then 10 cycles.
const std::vector<StatedTask> fork_join{
    {"fork", 10}, {"wide", 5, 8, {0}}, {"side", 2, 1, {0}}, {"join", 10, 1, {1, 2}}};

}  // namespace

TEST_CASE("details: the speed-up curve follows Amdahl's law") {
    const auto points =
        details_of(recording_of({{"serial", 10}, {"wide", 5, 8, {0}}}), course_with(3)).scaling.ideal_memory;
    REQUIRE(points.size() > 5);
    CHECK(points[2].cores == 3);
    for (const auto& [cores, tp] : points) CHECK(tp == 10 + 5 * divide_up<Cycles>(8, cores));
}

TEST_CASE("details: one cycle more on a latency costs each such instruction on the longest core") {
    StatedTask task{"rows", 0, 10};
    task.ops[Op::fpmult] = 7;
    task.ops[Op::load] = 2;
    const Sensitivity found = details_of(recording_of({task}), course_with(4)).sensitivity;
    const Cycles rounds = 3, tp = rounds * (7 * 4 + 2 * 2);
    CHECK(found.base_tp == tp);
    CHECK(found.tp_by_key == decltype(found.tp_by_key){{"latency.fpmult", tp + rounds * 7},
                                                       {"latency.load", tp + rounds * 2},
                                                       {"scheduler.latency", tp + rounds}});
}

TEST_CASE("details: a timeline keeps every core-cycle as it coarsens") {
    Timeline timeline(2);
    timeline.add(0, {0, 0, 3, 1, 0, 100});
    CHECK(timeline.busy_cores(0) == std::vector<double>(100, 3));
    timeline.add(1, {0, 0, 5, 1, 100, 1001});
    REQUIRE(timeline.interval() == 4);
    std::vector<double> first(251), second(251, 5);
    std::fill_n(first.begin(), 25, 3);
    std::fill_n(second.begin(), 25, 0);
    CHECK(timeline.busy_cores(0) == first);
    CHECK(timeline.busy_cores(1) == second);
}

TEST_CASE("details: busy cores over time follow the schedule") {
    const ScheduleView view = details_of(recording_of(fork_join), course_with(6)).schedule;
    REQUIRE(view.series == std::vector<std::string>{"fork", "wide", "side", "join"});
    REQUIRE(view.timeline.length() == 30);
    const auto wide = view.timeline.busy_cores(1), side = view.timeline.busy_cores(2);
    CHECK(std::array{wide[9], wide[10], wide[15], wide[20]} == std::array{0.0, 6.0, 2.0, 0.0});
    CHECK(std::array{side[14], side[15], side[17]} == std::array{0.0, 1.0, 0.0});
    for (const NamedActivity& entry : view.activities) CHECK(entry.is_critical == (entry.task_name != "side"));
}

TEST_CASE("details: of many equal graph runs, one is shown") {
    const ScheduleView view = details_of(recording_of(fork_join, 10'000), course_with(6)).schedule;
    CHECK(std::array{view.timeline.length(), view.runs_shown, view.runs} == std::array<Cycles, 3>{30, 1, 10'000});
}

TEST_CASE("details: busy cores under a rate are the same followed or from the totals") {
    // A dispatch every 4 cycles, each 12 cycles long, keeps 3 cores busy.
    const Recording recording = recording_of({{"rows", 12, 900'000'000}});
    for (const double effort : {1e7, 1.0}) {
        const ScheduleView view =
            details_of(recording, machine_with("cores=64 scheduler.rate=1/4"), effort).schedule;
        CHECK(view.is_from_totals == (effort == 1));
        CHECK(view.timeline.length() == 4 * 899'999'999ULL + 12);
        CHECK(view.timeline.busy_cores(0).at(100) == doctest::Approx(3));
    }
}

TEST_CASE("details: the main graph is the one that does most work") {
    Recorder recorder;
    recorder.ran(add_graph(recorder, {{"set-up", 100}}));
    recorder.ran(add_graph(recorder, fork_join), 2);
    const MainGraph graph = details_of(std::move(recorder).finish(), course_with(2)).graph;
    CHECK(graph.nodes.size() == 4);
    REQUIRE(graph.path.size() == 3);
    CHECK(graph.path[1].label == "wide × 8");
    CHECK(graph.path_cycles == 25);
}

TEST_CASE("details: timings past the effort are left out") {
    const RunDetails details = details_of(recording_of(fork_join), course_with(64), 10);
    CHECK(details.scaling.is_thinned);
    CHECK(details.scaling.ideal_memory.size() == 1);
    CHECK(details.sensitivity.tp_by_key.empty());
}

TEST_CASE("details: a roofline's peak follows the cores, and its points the steps") {
    Result result;
    StepResult& step = result.steps.emplace_back();
    result.arithmetic.floats = step.arithmetic.floats = 600;
    step.offchip.bytes = 300;
    step.cycles.issuing = 4 * 1200;
    const auto roofline = [&](const std::string& settings) {
        result.machine = machine_with("cores=4 offchip.bandwidth=3 " + settings);
        return roofline_of(result);
    };
    CHECK(roofline("").peak == 4 / 2.0);  // an add every two cycles
    CHECK(roofline("core.pipeline=inorder").peak == 4);
    CHECK(roofline("core.pipeline=inorder core.fma=true core.simd=32").peak == 4 * 2 * 8);
    const std::string slow_units = "core.pipeline=inorder interval.fpadd=4 interval.fpmult=2";
    CHECK(roofline(slow_units).peak == 4 * (1 / 4.0 + 1 / 2.0));
    CHECK(roofline(slow_units + " core.one_fpu=true").peak == 4 / 2.0);
    CHECK(roofline("").bandwidth == 3);
    CHECK(roofline("").points.at(0).intensity == 2);
    CHECK(roofline("").points.at(0).rate == 0.5);
}
