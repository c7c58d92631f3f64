// Users' own workloads, end to end: the example programs, faulty kernels, and graph files.

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "isa/support/checked.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

std::string built(const std::string& program) { return "'" + test::binary_path(program) + "' "; }
std::string example(const std::string& name) { return built("examples/" + name); }

nlohmann::json result_of(const std::string& command) {
    const auto finished = test::run(command + " --json");
    REQUIRE_MESSAGE(finished.status == 0, command, ": ", finished.err);
    return nlohmann::json::parse(finished.out);
}

void check_stopped(const std::string& command, int status, std::initializer_list<const char*> parts) {
    INFO(command);
    const auto finished = test::run(command);
    CHECK(finished.status == status);
    CHECK(finished.out.empty());
    for (const char* part : parts) CHECK_CONTAINS(finished.err, part);
}

}  // namespace

TEST_CASE("example: the hand-counted listing costs what the course says") {
    const auto result = result_of(example("hand_counted") + "run listing --cores 64");
    CHECK(result["t1"] == 10'198'000);
    CHECK(result["tp"] == 16 * 10'198);
    CHECK(result["ops"] == result_of("spansim run matvec")["ops"]);
    CHECK(result["results"]["output_sum"] == 784'000);
}

TEST_CASE("example: hand-counted tasks refuse banks and pipelines") {
    check_stopped(example("hand_counted") + "run listing --set memory.banks=16", 2, {"memory.banks"});
    check_stopped(example("hand_counted") + "run listing --set core.pipeline=inorder", 2, {"core.pipeline"});
}

TEST_CASE("example: the reduction takes a round of 11 cycles for each 48 pairs of a level") {
    for (const int levels : {1, 11, 12}) {
        const int count = 1 << levels;
        int rounds = 0;
        for (int pairs = count / 2; pairs > 0; pairs /= 2) rounds += divide_up(pairs, 48);
        const auto result = result_of(example("reduction") + fmt::format("run sum --levels {} --cores 48", levels));
        CHECK(result["results"]["sum"] == count * (count + 1) / 2);
        CHECK(result["work"] == 11 * (count - 1));
        CHECK(result["span"] == 11 * levels);
        CHECK(result["tp"] == 11 * rounds);
    }
}

TEST_CASE("example: Jacobi converges at the rate of its eigenvalue") {
    // The start is an eigenvector with peak 1, so sweep k changes the peak by rate^(k - 1) x (1 - rate).
    constexpr int n = 15;
    const double rate = std::cos(std::numbers::pi / (n + 1));
    const int sweeps = 1 + static_cast<int>(std::ceil(std::log(1e-3 / (1 - rate)) / std::log(rate)));
    constexpr int relax = 3 + 4 * 2 + 3 * 2 + 4 + 2;
    constexpr int update = 3 + 1 + n * (3 + 2 * 2 + 2 + 1 + 2 + 2) + 2;
    constexpr int measure = 1 + n * (3 + 2 + 2) + 2;
    const auto result = result_of(example("jacobi") + "run plate --size 15 --cores 15");
    CHECK(result["results"]["sweeps"] == sweeps);
    CHECK(result["t1"] == sweeps * (n * n * relax + n * update + measure));
    CHECK(result["tp"] == sweeps * (n * relax + update + measure));
    check_stopped(example("jacobi") + "run plate --timing-only", 2, {"--timing-only", "change"});
}

TEST_CASE("example: uneven sparse rows make static lose to list") {
    constexpr int rows = 1024;
    constexpr int cores = 8;
    int work = 0;
    int first_block = 0;
    double y_sum = 0;
    for (int row = 0; row < rows; ++row) {
        const int entries = 1 + rows / (4 * (row + 1));
        work += 10 + 15 * entries;
        if (row < rows / cores) first_block = work;
        for (int entry = 0; entry < entries; ++entry) y_sum += 0.5 * ((row + 3 * entry) % rows);
    }
    const std::string command = example("sparse") + "run spmv --cores 8 --set scheduler.policy=";
    const auto listed = result_of(command + "list");
    CHECK(listed["work"] == work);
    CHECK(listed["results"]["y_sum"] == y_sum);
    // The last rows take 25 cycles each, so no core ends more than that after the mean.
    CHECK(listed["tp"] <= work / cores + 25);
    CHECK(result_of(command + "static")["tp"] == first_block);
    CHECK(first_block > 3 * work / cores);
}

TEST_CASE("a user's program has both engines, sweeps, checks and reports") {
    const test::Folder folder;
    folder.write("suite.toml", "[[case]]\nname = \"rows\"\nrun = \"spmv --cores 8\"\nmin_speedup = 7\n");
    for (const char* command : {"run spmv --rows 64 --machine rc64-like --engine fast",
                                "run spmv --rows 64 --machine rc64-like --engine exact --trace trace.json",
                                "sweep spmv --cores 1..8:x2 --vary rows=64,128 --report report.html",
                                "check suite.toml --update", "check suite.toml", "show kernels spmv"}) {
        const auto finished = folder.run(example("sparse") + command);
        CHECK_MESSAGE(finished.status == 0, command, ": ", finished.err);
    }
    CHECK_CONTAINS(folder.read("report.html"), "<svg");
}

TEST_CASE("a kernel that races or leaves its array is stopped with task, instances, array and index") {
    const std::string faults = built("tests/package/faults") + "run ";
    check_stopped(faults + "race", 1, {"race", "'culprit'", "instance 0", "instance 1", "'data'", "index 3"});
    check_stopped(faults + "overrun", 1, {"'culprit'", "instance 7", "'data'", "index 8"});
    check_stopped(faults + "scatter-race", 1,
                  {"race", "'culprit'", "instance 2", "instance 5", "'data'", "index 2"});
    check_stopped(faults + "gather-overrun", 1, {"'culprit'", "instance 7", "'where'", " 11"});
}

TEST_CASE("a graph with a cycle, an unknown predecessor or a negative cost exits 2 with the line") {
    const auto with_file = [](const char* name, const char* text) {
        return fmt::format("printf '{1}' > {0} && spansim run graph {0}", name, text);
    };
    check_stopped(with_file("a.stg", R"(2\n0 0 0\n1 1 1 2\n2 1 1 1\n3 0 0)"), 2, {"a.stg:3:", "'1' -> '2' -> '1'"});
    check_stopped(with_file("a.STG", R"(1\n0 0 0\n1 1 1 7\n2 0 0)"), 2, {"a.STG:3:", "'7'"});
    check_stopped(with_file("a.stg", R"(1\n0 0 0\n1 -1 0\n2 0 0)"), 2, {"a.stg:3:", "'-1'"});
    check_stopped(with_file("a.dot", R"(digraph {\nnode [size=1]\nx -> y -> x })"), 2,
                  {"a.dot:3:", "'x' -> 'y' -> 'x'"});
    check_stopped(with_file("a.gv", R"(digraph {\nx [size=1]\ny -> x })"), 2, {"a.gv:3:", "'y'"});
    check_stopped(with_file("a.dot", R"(digraph {\n\nx [size=-1] })"), 2, {"a.dot:3:", "'-1'"});
    check_stopped(with_file("a.txt", "0"), 2, {"a.txt", "--format"});
}

TEST_CASE("graph reads back what show graph writes") {
    for (const auto& [program, workload] :
         {std::pair<std::string, std::string>{"spansim ", "mnist --count 3 --mapping split"},
          {"spansim ", "matvec --rows 77"},
          {example("sparse"), "spmv"},
          {example("reduction"), "sum --levels 7"}}) {
        const auto direct = result_of(fmt::format("{}run {} --cores 48", program, workload));
        const auto read_back = result_of(fmt::format(
            "{}show graph {} | spansim run graph /dev/stdin --format dot --cores 48", program, workload));
        for (const char* figure : {"work", "span", "t1", "tp"}) CHECK(read_back[figure] == direct[figure]);
    }
}
