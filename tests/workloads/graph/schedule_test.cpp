#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "isa/support/random.hpp"
#include "isa/support/text.hpp"
#include "sim/settings.hpp"
#include "sim/simulator.hpp"
#include "tests/workloads/graph/graph_files.hpp"

using namespace spansim;

namespace {

Result timed(const Recording& recording, std::int64_t cores, Policy policy = Policy::list) {
    Machine machine = load_machine("course");
    machine.cores = cores;
    machine.scheduler.policy = policy;
    return Simulator(recording, Engine::fast).time(resolved(machine));
}

}  // namespace

TEST_CASE("Graham's example takes longer on four cores than on three") {
    const Recording stg = test::recording_of(graph_file::read_stg,
                                             "9\n0 0 0\n1 3 1 0\n2 2 1 0\n3 2 1 0\n4 2 1 0\n5 4 1 4\n6 4 1 4\n7 4 "
                                             "1 4\n8 4 1 4\n9 9 1 1\n10 0 7 2 3 5 6 7 8 9\n");
    const Recording dot = test::recording_of(
        graph_file::read_dot,
        "digraph { 1 [size=3]; node [size=2]; 2; 3; 4; node [size=4]; 4 -> {5 6 7 8}; 1 -> 9; 9 [size=9] }");
    for (const Recording* recording : {&stg, &dot}) {
        CHECK(timed(*recording, 3).work == 34);
        CHECK(timed(*recording, 3).span == 12);
        CHECK(timed(*recording, 3).tp == 12);
        CHECK(timed(*recording, 4).tp == 15);
    }
}

TEST_CASE("idle cores cost energy in a graph of stated costs") {
    const test::Folder folder;
    folder.write("g.dot", "digraph { a [size=9]; b [size=2] }");
    CHECK_CONTAINS(folder.run("spansim run graph g.dot -p 2 --set energy.idle=3").out, " 21 pJ");
}

TEST_CASE("random STG files give the lengths of a plain list scheduler") {
    Random random(9);
    for (int trial = 0; trial < 20; ++trial) {
        const std::size_t tasks = 2 + random.below(300);
        std::vector<Cycles> costs, earliest_ends;
        std::vector<std::vector<std::size_t>> predecessors(tasks);
        std::string text = fmt::format("{}\n", tasks - 2);
        for (std::size_t task = 0; task < tasks; ++task) {
            Cycles start = 0;
            for (std::size_t other = 0; other < task; ++other) {
                if (random.below(task) >= 2) continue;
                predecessors[task].push_back(other);
                start = std::max(start, earliest_ends[other]);
            }
            costs.push_back(1 + random.below(20));
            earliest_ends.push_back(start + costs.back());
            text += fmt::format("{} {} {} {}\n", task, costs.back(), predecessors[task].size(),
                                fmt::join(predecessors[task], " "));
        }

        // In each cycle, free cores take the ready tasks of the lowest numbers.
        const std::int64_t cores = random.between(1, 8);
        constexpr Cycles never = UINT64_MAX;
        std::vector<Cycles> ends(tasks, never);
        for (Cycles now = 0; std::ranges::max(ends) == never; ++now) {
            auto running = std::ranges::count_if(ends, [&](Cycles end) { return end > now && end != never; });
            const auto has_ended = [&](std::size_t task) { return ends[task] <= now; };
            for (std::size_t task = 0; task < tasks && running < cores; ++task) {
                if (ends[task] != never || !std::ranges::all_of(predecessors[task], has_ended)) continue;
                ends[task] = now + costs[task];
                ++running;
            }
        }
        const Result found = timed(test::recording_of(graph_file::read_stg, text), cores);
        CHECK(found.work == std::accumulate(costs.begin(), costs.end(), Cycles{0}));
        CHECK(found.span == std::ranges::max(earliest_ends));
        CHECK(found.tp == std::ranges::max(ends));
    }
}

TEST_CASE("the Standard Task Graph Set gives its reference lengths") {
    const auto folder = test::outside_data("stg");
    if (!folder) return;
    const std::string table = read_text(*folder + "/reference.csv", mebibyte);
    LineReader lines(table);
    REQUIRE(lines.next().value_or("") == "file,cores,work,span,best_low,best_high,tp_list");
    double excess = 0;
    int rows = 0;
    for (; const auto line = lines.next(); ++rows) {
        INFO(*line);
        const auto fields = split(*line, ",");
        const auto column = [&](std::size_t i) { return parse_integer(fields.at(i)).value(); };
        Recorder recorder;
        graph_file::read_stg(fmt::format("{}/{}", *folder, fields[0]), recorder);
        const Result listed = timed(recorder.recording(), column(1));
        CHECK(listed.work == column(2));
        CHECK(listed.span == column(3));
        CHECK(listed.tp == column(6));
        const Cycles critical = timed(recorder.recording(), column(1), Policy::critical_path).tp;
        CHECK(critical >= column(4));
        excess += static_cast<double>(critical) / static_cast<double>(column(5)) - 1;
    }
    REQUIRE(rows == 120);
    MESSAGE("critical-path exceeds best_high by ", 100 * excess / rows, "% on average");
    CHECK(excess / rows < 0.01);
}
