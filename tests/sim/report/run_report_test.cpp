#include "sim/report/html/run_report.hpp"

#include <fmt/format.h>

#include "isa/support/text.hpp"
#include "tests/sim/machines.hpp"
#include "tests/sim/report/pages.hpp"
#include "tests/sim/report/recordings.hpp"
#include "tests/support/support.hpp"

using namespace spansim;
using namespace spansim::test;

namespace {

std::string report_of(const Recording& recording, const Machine& machine) {
    const Result result = explained(recording, machine);
    return run_report(result, gather_details(recording, Engine::fast, result), "job", "command");
}

/// Task i is named "ti", follows task i - 1, and lasts `cycles(i)`.
template <class Length>
std::vector<StatedTask> chain_of(TaskId count, const Length& cycles) {
    std::vector<StatedTask> chain{{"t0", cycles(0)}};
    for (TaskId task = 1; task < count; ++task)
        chain.push_back({fmt::format("t{}", task), cycles(task), 1, {task - 1}});
    return chain;
}

}  // namespace

TEST_CASE("report: the answer comes first, then contents that lead to every section") {
    const std::string page =
        report_of(recording_of({{"small", 1}, {"narrow", 50, 1, {0}}, {"wide", 30, 4, {1}}, {"uneven", 9, 5, {2}}}),
                  course_with(4));
    const std::string_view top = between(page, "<body>", "<nav");
    for (const char* part : {"<h1>job on course, 4 cores</h1>", "<dd>99</dd>", "limited most by too few instances"})
        CHECK_CONTAINS(top, part);
    CHECK(all_between(top, "<tr><td>", "<") == std::vector<std::string_view>{"narrow", "wide", "uneven"});
    CHECK_CONTAINS(top, "<td>too few instances (75.0% of its time)</td>");
    CHECK_CONTAINS(top, "<td>its own instructions (100.0% of its time)</td>");
    const auto links = all_between(between(page, "<nav", "</nav>"), "href='#", "'");
    CHECK(links.size() > 5);
    CHECK(links == all_between(page, "<h2 id='", "'"));
}

TEST_CASE("report: a layer is its forward step and the backward steps that are named after it") {
    Recording recording = recording_of({{"a", 30, 2},
                                        {"a b", 10, 2, {0}},
                                        {"a b weight gradient", 25, 1, {1}},
                                        {"a b gradient", 5, 2, {2}},
                                        {"a gradient", 5, 2, {3}},
                                        {"w update", 25, 2, {4}}});
    const auto first_table = [&] {
        return std::string(between(report_of(recording, course_with(2)), "<table>", "</table>"));
    };
    CHECK_CONTAINS(first_table(), "Costliest steps");
    for (std::size_t step = 0; step < 5; ++step)
        recording.steps[step].phase = step < 2 ? Phase::forward : Phase::backward;
    CHECK(all_between(first_table(), "<tr><td>", "<").size() == 2);
    // Of its 80 core-cycles, 25 are idle.
    CHECK_CONTAINS(first_table(),
                   "<td>a b</td><td class='number'>40.0%</td><td>its own instructions (68.8% of its time)");
    CHECK_CONTAINS(first_table(), "<td>a</td><td class='number'>35.0%</td>");
}

TEST_CASE("report: segments have labels, and tips with their names and values") {
    const std::string page = report_of(recording_of({{"a", 10}, {"b", 10, 4, {0}}}), course_with(4));
    CHECK_CONTAINS(svg_of(page, "cycles"), "<title>a, Too few instances: 30 core-cycles, 37.5% of all</title>");
    CHECK_CONTAINS(svg_of(page, "cycles"), ">37.5%</text>");
    CHECK_CONTAINS(svg_of(page, "steps"), "<title>b, share of T1: 40 cycles, 80.0%</title>");
    CHECK_CONTAINS(svg_of(page, "speedup"), "<title>simulated, 2 cores: speed-up 1.67, TP 30</title>");
}

TEST_CASE("report: running totals of many steps are true at every row, and end at T1 and TP") {
    const auto cycles = [](TaskId task) -> Cycles { return task % 10 == 5 ? 1000 : 1 + task % 3; };
    const std::string page = report_of(recording_of(chain_of(300, cycles)), course_with(2));
    const std::string_view chart = svg_of(page, "running-totals");
    Cycles so_far = 0;
    for (TaskId task = 0; task < 300; ++task) {
        if (task < 230 && task % 10 == 5)
            CHECK_CONTAINS(
                chart, fmt::format("<title>t{}, TP so far, earlier steps: {} cycles<", task, with_commas(so_far)));
        so_far += cycles(task);
    }
    CHECK(all_between(chart, ">" + with_commas(so_far), "/text>").size() == 2);
}

TEST_CASE("report: cumulative TP ends at the run's, though steps overlap") {
    const std::string page = report_of(recording_of({{"a", 10}, {"b", 10}}), course_with(2));
    CHECK_CONTAINS(svg_of(page, "cumulative"), "<title>TP: 2 cores, a: cycles 5</title>");
    CHECK_CONTAINS(svg_of(page, "cumulative"), "<title>TP: 2 cores, b: cycles 10</title>");
}

TEST_CASE("report: the axis of busy cores reaches P") {
    const std::string page = report_of(recording_of({{"a", 10}}), course_with(600));
    CHECK_CONTAINS(svg_of(page, "busy-cores"), ">600</text>");
}

TEST_CASE("report: a long critical path is there whole, and the page stays small") {
    const std::string page =
        report_of(recording_of(chain_of(3000, [](TaskId) { return Cycles{2}; })), course_with(most_cores));
    CHECK(page.size() < 2'000'000);
    for (const char* part :
         {"2,977 other steps", "is 6,000 cycles long and has 3,000 tasks", "t0 (2) → t1 (2)", "t2999 (2)"})
        CHECK_MESSAGE(contains(page, part), part);
}

TEST_CASE("report: a run in which no cycle passes has no undefined number") {
    for (const Recording& recording : {Recording{}, recording_of({{"free", 0}})}) {
        const std::string page = report_of(recording, course_with(4));
        CHECK(!contains(page, "nan"));
        CHECK(!contains(page, "inf"));
    }
}

TEST_CASE("report: off-chip traffic shows by step, by array and on a roofline, and an estimate has its error") {
    Result result =
        Simulator(recording_of({{"layer", 100, 2}}), Engine::fast).time(machine_with("cores=2 memory.size=1024"));
    result.footprint = 4096;
    result.uses_offchip = result.estimated = true;
    result.tp_error = 0.02;
    result.offchip = result.steps[0].offchip = {5, 320};
    result.offchip_arrays = {{"weights", {3, 192}}};
    result.arithmetic = result.steps[0].arithmetic = {80, 0};
    const std::string page = run_report(result, {}, "job", "command");
    CHECK_CONTAINS(svg_of(page, "offchip-steps"), "layer: 320 bytes, 5 lines fetched");
    CHECK_CONTAINS(svg_of(page, "offchip-arrays"), "192 B (60.0%)");
    for (const char* part :
         {"layer: 0.25 operations a byte, 0.8 a cycle", "peak: 1 operations", "bandwidth: 8 bytes"})
        CHECK_CONTAINS(svg_of(page, "roofline"), part);
    CHECK_CONTAINS(between(page, "<body>", "<nav"), "<dt>TP, cycles, within 2.0%</dt><dd>~100</dd>");
}
