#include <fmt/format.h>

#include <algorithm>

#include "tests/cli/cli.hpp"

using namespace spansim;
using namespace spansim::test;

namespace {

std::uint64_t number(const CsvRow& row, const std::string& key) { return std::stoull(row.at(key)); }

std::vector<std::string> column(const std::string& csv, const std::string& key) {
    std::vector<std::string> cells;
    for (const auto& row : csv_rows(csv)) cells.push_back(row.at(key));
    return cells;
}

using Texts = std::vector<std::string>;

}  // namespace

TEST_CASE("a sweep gives the closed form at every point, in one order on any number of threads") {
    const std::string command =
        "spansim sweep matvec --cores 1..200 --vary latency.fpmult=1..4 --vary cols=5,9 --vary "
        "latency.load=1..8:x2 "
        "--csv - -j ";
    const std::string csv = output_of(command + "1");
    CHECK(csv.starts_with("cores,cols,latency.fpmult,latency.load,t1,tp,speedup,"));
    const auto rows = csv_rows(csv);
    REQUIRE(rows.size() == 200 * 4 * 2 * 4);
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::uint64_t cores = i % 200 + 1;
        const std::uint64_t cycles = matvec_row_cycles(i < 3200 ? 5 : 9, i / 800 % 4 + 1, 1U << (i / 200 % 4));
        REQUIRE(number(rows[i], "cores") == cores);
        REQUIRE(number(rows[i], "tp") == (1000 + cores - 1) / cores * cycles);
    }
    CHECK(output_of(command + "4") == csv);
}

TEST_CASE("a sweep's rows equal run") {
    std::string expected;
    for (const char* policy : {"list", "static"})
        for (const char* cores : {"3", "64"})
            expected += output_of(fmt::format(
                "spansim run matvec --rows 70 --set scheduler.latency=5 --set scheduler.policy={} -p {} --json",
                policy, cores));
    std::string lines = output_of(
        "spansim sweep matvec --rows 70 --set scheduler.latency=5 --vary scheduler.policy=list,static -p 3,64 "
        "--results --json");
    CHECK(std::ranges::count(lines, '\n') == 4);
    for (std::string* text : {&expected, &lines})
        std::erase_if(*text, [](char c) { return c == ' ' || c == '\n'; });
    CHECK(lines == expected);
}

TEST_CASE("a sweep's rows equal run where addresses depend on values") {
    const std::string job = " cnn --batch 2 --count 4 --conv direct -p 16 --steps-csv - ";
    for (const std::string engine : {"--engine fast ", "--engine exact "}) {
        const auto rows = csv_rows(output_of(fmt::format("spansim sweep{}{}--vary memory.banks=0,8", job, engine)));
        std::size_t next = 0;
        for (const char* banks : {"0", "8"})
            for (auto row :
                 csv_rows(output_of(fmt::format("spansim run{}{}--set memory.banks={}", job, engine, banks)))) {
                row["memory.banks"] = banks;
                CHECK(row == rows.at(next++));
            }
        CHECK(next == rows.size());
    }
}

TEST_CASE("a sweep computes values only when asked for a result") {
    CHECK_FALSE(contains(output_of("spansim sweep matvec --rows 2 --csv -"), "output_sum"));
    CHECK_CONTAINS(output_of("spansim sweep matvec --rows 2 --csv - --results"), "output_sum");
    const std::string front = output_of("spansim sweep matvec --vary rows=1..3 --pareto max:output_sum --csv -");
    CHECK(column(front, "rows") == Texts{"3"});
}

TEST_CASE("several machines share one header") {
    const Folder folder;
    folder.write("=fast.toml", "clock_mhz = 1\n[latency]\nfpmult = 1\n");
    const std::string csv =
        output_of("spansim sweep matvec --rows 1 --cols 1 --machine course --machine '=fast.toml' --csv -", folder);
    CHECK(column(csv, "machine") == Texts{"course", "'=fast.toml"});
    CHECK(column(csv, "tp") == Texts{"19", "16"});
    CHECK(column(csv, "seconds") == Texts{"", "1.6e-05"});
    CHECK(output_of("spansim sweep matvec --rows 1 --cols 1 --vary 'machine=course,=fast.toml' --csv -", folder) ==
          csv);
}

TEST_CASE("the sweep's table leads with TP and states its assumptions") {
    const std::string table = output_of("spansim sweep matvec -p 1,64 --vary scheduler.latency=0,1");
    const auto lines = split(table, "\n");
    CHECK(words(lines[0])[2] == "TP");
    CHECK(words(lines[2]) == words("0 64 163,168 10,198,000 62.50 97.7% 62.50"));
    CHECK_CONTAINS(table, "Assumes serial cores, ideal memory, free scheduler or scheduler that takes time.");
}

TEST_CASE("points that are no valid machine are listed and left out") {
    const Finished finished = run("spansim sweep matvec --cores 0..64:32 --csv -");
    CHECK(finished.status == 0);
    CHECK(column(finished.out, "cores") == Texts{"32", "64"});
    CHECK_CONTAINS(finished.err, "left out cores=0: ");
    check_refused("spansim sweep matvec -p 8 --set memory.network=butterfly2 --vary memory.banks=4,12",
                  "no point is a valid machine");
}

TEST_CASE("shards together are the whole sweep") {
    const std::string command = "spansim sweep matvec --cores 0..6 --vary rows=10,20,30 --json";
    const std::string whole = output_of(command + " | sort");
    CHECK(std::ranges::count(whole, '\n') == 18);
    for (const int count : {1, 7, 25})
        CHECK(output_of(fmt::format("set -eo pipefail; for k in {{1..{0}}}; do {1} --shard $k/{0}; done | sort",
                                    count, command)) == whole);
    CHECK(column(output_of("spansim sweep matvec -p 1..9 --shard 2/3 --csv -"), "cores") == Texts{"2", "5", "8"});
}

TEST_CASE("shards run under GNU parallel") {
    if (run("command -v parallel").status != 0) return skip("GNU parallel is not installed");
    const std::string command = "spansim sweep matvec --cores 1..50 --vary latency.load=1,2 --csv";
    CHECK(output_of("HOME=$PWD parallel " + command +
                    " part{}.csv --shard {}/3 ::: 1 2 3 && awk 'NR == 1 || FNR > 1' part?.csv | sort") ==
          output_of(command + " - | sort"));
}

TEST_CASE("--pareto keeps the points that no other beats") {
    // 10 rows take ceil(10 / cores) rounds, which first falls at these counts.
    const std::string command = "spansim sweep matvec --rows 10 -p 1..12 --csv - --pareto ";
    const Texts front{"1", "2", "3", "4", "5", "10"};
    CHECK(column(output_of(command + "tp,area --set area.core=2"), "cores") == front);
    CHECK(column(output_of(command + "speedup,cores"), "cores") == front);
    CHECK(column(output_of(command + "tp"), "cores") == Texts{"10", "11", "12"});
    check_refused("spansim sweep matvec --pareto tp,area", "area.core");
    check_refused("spansim sweep matvec --pareto tp,aera", "did you mean 'area'");
}

TEST_CASE("a bad sweep exits 2 before any work") {
    // The workload's file is missing, so any work would give another message.
    const std::vector<std::pair<std::string, std::string>> cases{
        {"--cores ''", "empty value"},
        {"--cores 1,,2", "empty value"},
        {"--cores 512,1,024", "write 1,024 as 1024"},
        {"--cores 8..1", "runs upward"},
        {"--cores 1..2000000000", "at most 1,000,000,000 values"},
        {"--cores 1..100000 --vary latency.load=1..100000", "limit of 1,000,000,000 points"},
        {"--cores 1,2 --vary cores=3", "varied twice"},
        {"--vary latency.load=1 --vary Latency.Load=2", "varied twice"},
        {"--vary latency.load=1,2 --set latency.load=3", "both set by --set and varied"},
        {"--vary latency.lod=1", "did you mean 'latency.load'"},
        {"--vary scheduler.policy=list,statik", "found 'statik'"},
        {"--vary latency.load", "'=' and a value"},
        {"--cores 0", "no point is a valid machine"},
        {"--shard 0/2", "--shard"},
        {"--shard 3/2", "--shard"},
        {"--results --timing-only", "drop one"},
    };
    for (const auto& [words, message] : cases) check_refused("spansim sweep graph missing.stg " + words, message);
    check_refused("spansim sweep matvec --vary rows=0..3", "--rows: found '0'");
    check_refused("spansim sweep matvec --vary rows=1..3 --rows 4", "both set by --rows and varied");
}

TEST_CASE("a huge sweep streams, and stops when its reader does") {
    const std::string command = "spansim sweep matvec -p 1..1000000 --vary latency.load=1..1000 --csv -";
    const Folder folder;
    CHECK(column(output_of("timeout 60 " + command + " --steps-csv s.csv | head -3; ls -A", folder), "cores") ==
          Texts{"1", "2"});
    check_refused("timeout 60 " + command + " >/dev/full", "cannot write to standard output");
}

TEST_CASE("--where keeps the points that meet every bound, before --pareto") {
    // 10 rows of 19 cycles take ceil(10 / cores) rounds.
    const std::string command = "spansim sweep matvec --rows 10 --cols 1 -p 1..12 --set area.core=2 --csv - ";
    const auto cores = [&](const std::string& options) { return column(output_of(command + options), "cores"); };
    CHECK(cores("--where 'area<=6'") == Texts{"1", "2", "3"});
    CHECK(cores("--where 'area<6'") == Texts{"1", "2"});
    CHECK(cores("--where ' TP == 38 ' --where 'cores!=6' --where 'efficiency>=60%'") == Texts{"5", "7", "8"});
    CHECK(cores("--where 'area<=18' --pareto tp") == Texts{"5", "6", "7", "8", "9"});
    CHECK(cores("--where 'tp<1' --report /dev/null").empty());
    CHECK(cores("--where 'cores>12' --pareto tp --report /dev/null").empty());
    const auto kept = [](const std::string& key, const std::string& list, const std::string& bound) {
        return column(output_of(fmt::format("spansim sweep matvec --cols 9 --vary {}={} --csv - --where '{}'", key,
                                            list, bound)),
                      key);
    };
    CHECK(kept("scheduler.policy", "list,static", "scheduler.policy!=List") == Texts{"static"});
    CHECK(kept("scheduler.rate", "1/8,1/2,1", "scheduler.rate>1/4") == Texts{"1/2", "1"});
    CHECK(kept("memory.size", "16KiB..64KiB:x2", "fits") == Texts{"65536"});
    const std::string sum = column(output_of("spansim run matvec --cols 9 --rows 2 --csv -"), "output_sum").at(0);
    CHECK(kept("rows", "1..3", "output_sum==" + sum) == Texts{"2"});

    check_refused("spansim sweep matvec --where area", "in quotes for the shell");
    check_refused("spansim sweep matvec --where 'area<=big'", "one number after <=");
    check_refused("spansim sweep matvec --where 'area<=40'", "gives no number for 'area'");
    check_refused("spansim sweep matvec --where 'aera<=40'", "did you mean 'area'");
    check_refused("spansim sweep matvec --where scheduler.policy=statik", "found 'statik'");
}

TEST_CASE("a sweep's baseline is timed again for each execution") {
    const std::string command = "spansim sweep matvec --vary rows=2,6 -p 2,6 --baseline course --csv - ";
    CHECK(column(output_of(command), "gain") == Texts{"2", "2", "2", "6"});
    CHECK(column(output_of(command + "--where 'gain>2'"), "rows") == Texts{"6"});
    // Only the baseline has banks, and it needs the addresses of gathers.
    const std::string job = " cnn --net mnist-cnn --batch 1 --conv direct --csv - ";
    const Folder folder;
    folder.write("banked.toml", "cores = 4\nmemory.banks = 2");
    const auto row = csv_rows(output_of("spansim sweep" + job + "--baseline banked.toml", folder)).at(0);
    const auto banked = csv_rows(output_of("spansim run" + job + "--machine banked.toml", folder)).at(0);
    CHECK(std::stod(row.at("gain")) == std::stod(banked.at("tp")) / std::stod(row.at("tp")));
}

TEST_CASE("a sweep prints every row before an execution that fails, on any number of threads") {
    const Folder folder;
    folder.write("net", "L=2\nLC=0\nLF=2\nht_input=1\nwd_input=1\nch_input=[2]\nfull_neurons=[8,2]\n");
    for (const std::string threads : {"1", "4"}) {
        const Finished finished =
            folder.run("spansim sweep cnn --vary net=net,missing,kimcnn -p 1..9 --csv - -j " + threads);
        CHECK(finished.status == 2);
        CHECK(column(finished.out, "net") == Texts(9, "net"));
    }
}
