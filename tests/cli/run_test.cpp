#include <nlohmann/json.hpp>

#include "tests/cli/cli.hpp"

using namespace spansim;
using namespace spansim::test;
using Json = nlohmann::json;

TEST_CASE("run --json gives the course's listing in closed form") {
    const Json json = Json::parse(output_of("spansim run matvec --cores 64 --json"));
    CHECK(json["format"] == 1);
    CHECK(json["workload"] == "matvec");
    CHECK(json["cores"] == 64);
    CHECK(json["machine"]["latency.fpmult"] == 4);
    CHECK(json["options"]["cols"] == 784);
    CHECK(json["estimated"] == false);
    CHECK(json["t1"] == 10'198'000);
    CHECK(json["tp"] == 163'168);
    CHECK(json["work"] == 10'198'000);
    CHECK(json["span"] == 10'198);
    CHECK(json["speedup"] == 62.5);
    CHECK(json["efficiency"] == 62.5 / 64);
    CHECK(json["instructions"] == 1000 * (5 + 784 * 7));
    CHECK(json["ops"]["fpmult"] == 784'000);
    CHECK(json["cycles"] == Json{{"busy", 10'198'000}, {"memory", 0}, {"scheduler", 0}, {"idle", 24 * 10'198}});
    CHECK(json["footprint"] == 4 * (784'000 + 784 + 1000));
    CHECK(json["steps"].size() == 1);
    CHECK(json["steps"][0]["instances"] == 1000);
    CHECK_FALSE(json["steps"][0].contains("phase"));
    CHECK(json["results"].contains("output_sum"));
    for (const char* absent : {"seconds", "gflops", "energy", "area"}) CHECK_FALSE(json.contains(absent));
}

TEST_CASE("a clock and coefficients give time, energy and area") {
    const std::string command =
        "spansim run matvec --rows 3 --cols 10 -p 2 --set clock_mhz=100 --set energy.fpmult=2 --set "
        "energy.access=5 "
        "--set energy.idle=0.5 --set area.core=1.5";
    const Json json = Json::parse(output_of(command + " --json"));
    constexpr double row = matvec_row_cycles(10);
    CHECK(json["seconds"].get<double>() * 1e8 == doctest::Approx(2 * row));
    CHECK(json["gflops"].get<double>() == doctest::Approx(60 / (2 * row * 10)));
    CHECK(json["fpu_utilisation"].get<double>() == doctest::Approx(60 / (4 * row)));
    CHECK(json["energy"] == 30 * 2 + 63 * 5 + row * 0.5);
    CHECK(json["area"] == 3);
    const std::string table = output_of(command);
    CHECK_CONTAINS(table, "2.72 us at 100 MHz");
    CHECK_CONTAINS(table, "443 pJ at 162.9 uW, leaving out energy.fpadd");
}

TEST_CASE("every form of output says whether the footprint fits") {
    const std::string command = "spansim run matvec --rows 10 --cols 20 --set memory.size=";
    CHECK_CONTAINS(output_of(command + "920"), "920 B; fits");
    CHECK_CONTAINS(output_of(command + "919"), "does not fit");
    CHECK(Json::parse(output_of(command + "919 --json"))["fits"] == false);
    CHECK(csv_rows(output_of(command + "920 --csv -")).at(0).at("fits") == "true");
}

TEST_CASE("the table ends with its assumptions and what limits the speed-up") {
    const Finished finished = run("spansim run matvec -p 64");
    CHECK_CONTAINS(finished.out, "10,198,000");
    CHECK(finished.out.ends_with(
        "Assumes serial cores, ideal memory, free scheduler.\n"
        "The speed-up is limited most by imbalance in step 'matvec': with the work spread evenly, TP would be "
        "about 159,344, a gain of 1.024x. Try smaller instances, or a number of cores that shares them evenly.\n"));
    CHECK_CONTAINS(finished.err, "host time");
    // Each of 4 rows of 19 cycles is held for 57. The 60 idle cores could save only part of the 19.
    const std::string held = "matvec --rows 4 --cols 1 -p 64 --set scheduler.latency=57 --json";
    for (const char* command : {"spansim run ", "spansim sweep "}) {
        const Json json = Json::parse(output_of(command + held));
        CHECK_CONTAINS(json["limit"].get<std::string>(), "limited most by the scheduler's latency");
        CHECK(json["causes"][0] == Json{{"cause", "scheduler"},
                                        {"tp", 19},
                                        {"gain", 4.0},
                                        {"timed", true},
                                        {"step", "matvec"},
                                        {"setting", "scheduler.latency"}});
    }
}

TEST_CASE("threads, --timing-only and the place of options change no count") {
    const std::string expected = output_of("spansim run matvec --rows 99 -p 7 --steps-csv -");
    CHECK(csv_rows(expected).at(0).at("tp") == std::to_string(15 * matvec_row_cycles(784)));
    CHECK(output_of("spansim run --rows=99 -p7 -j 3 matvec --steps-csv -") == expected);
    CHECK(output_of("spansim run matvec --rows 99 --set cores=7 --timing-only -j1 --steps-csv -") == expected);
}

TEST_CASE("a setting that has no effect is pointed out, wherever it was given") {
    const Folder folder;
    folder.write("base.toml", "interval.fpadd = 9\nlatency.fpdiv = 9");
    folder.write("m.toml", "base = 'base.toml'\nmemory.network = 'butterfly2'");
    folder.write("g.dot", "digraph { a [size=3] }");
    const auto warned = [&](const std::string& command) {
        return output_of("spansim " + command + " 2>&1 >/dev/null | grep -oP '\\S+(?= has no effect)' | xargs",
                         folder);
    };
    CHECK(warned("run matvec --rows 2 --set interval.fpadd=3 --set latency.fpadd=3") == "interval.fpadd\n");
    CHECK(warned("run matvec --rows 2 --machine m.toml") == "interval.fpadd memory.network\n");
    CHECK(warned("sweep matvec --rows 2 --machine m.toml --vary memory.banks=0,4") == "interval.fpadd\n");
    CHECK(warned("run matvec --rows 2 --set latency.fpdiv=9 --set energy.fpsqrt=1") ==
          "latency.fpdiv energy.fpsqrt\n");
    CHECK(warned("sweep matvec --rows 2 --set memory.size=1MiB --vary offchip.latency=1,2") == "offchip.latency\n");
    CHECK(warned("run traffic --requests 9 --set memory.banks=4 --set latency.load=9") == "latency.load\n");
    CHECK(warned("run graph g.dot --set core.unroll=2 --set memory.banks=4 --set scheduler.latency=1") ==
          "core.unroll memory.banks\n");
    // Presets, and files that `show machine` saved, state every setting.
    for (const std::string preset : {"course", "pulp-like", "rc64-like"})
        CHECK(warned("run matvec --rows 2 --set memory.banks=0 --machine <(spansim show machine --machine " +
                     preset + ")") == "\n");
}

TEST_CASE("numbers may be typed with an exponent, and sizes with a unit") {
    const Json json =
        Json::parse(output_of("spansim run matvec --rows 1e3 -p 6.4e1 --set memory.size=4MiB --json"));
    CHECK(json["tp"] == 163'168);
    CHECK(json["machine"]["memory.size"] == 4 << 20);
    check_refused("spansim run matvec --set memory.size=4MB", "KiB, MiB or GiB");
    check_refused("spansim run matvec --rows 1.5e0", "expected a whole number");
}

TEST_CASE("--baseline gives the gain over a machine that --cores and --set leave alone") {
    const Folder folder;
    folder.write("old.toml", "cores = 2\nclock_mhz = 100");
    const std::string command =
        "spansim run matvec --rows 8 --cols 10 -p 8 --set latency.fpmult=1 --baseline old.toml";
    const double in_cycles = 4.0 * matvec_row_cycles(10) / matvec_row_cycles(10, 1);
    const Json json = Json::parse(output_of(command + " --json", folder));
    CHECK(json["gain"] == in_cycles);
    CHECK(json["baseline"]["tp"] == 4 * matvec_row_cycles(10));
    CHECK(Json::parse(output_of(command + " --set clock_mhz=50 --json", folder))["gain"].get<double>() ==
          doctest::Approx(in_cycles / 2));
    CHECK_CONTAINS(output_of(command, folder), "5.13 over old");
    CHECK_FALSE(contains(output_of("spansim run matvec --rows 1 --json"), "\"gain\":"));
    check_refused("spansim run matvec --baseline corse", "--baseline: unknown machine");
}

TEST_CASE("banked memory adds stalls and hot spots") {
    const std::string command = "spansim run matvec --rows 64 --cols 64 -p 16 --set memory.banks=2 --engine exact";
    const Json json = Json::parse(output_of(command + " --json"));
    CHECK(json["estimated"] == false);
    CHECK(json["cycles"]["memory"] == json["steps"][0]["cycles"]["memory"]);
    std::uint64_t granted = 0;
    for (const auto& bank : json["hot_banks"]) granted += bank["granted"].get<std::uint64_t>();
    CHECK(granted == 64 * (2 * 64 + 1));
    CHECK_CONTAINS(output_of(command), "hottest arrays");
    CHECK_CONTAINS(output_of(command), "limited most by memory stalls from bank conflicts in step 'matvec'");
}

TEST_CASE("a graph file costs its stated cycles on any machine, and has no figure that needs instructions") {
    const Folder folder;
    folder.write("g.dot", "digraph { a [size=3]; b [size=4]; c [size=2]; a -> b }");
    const std::string command =
        "spansim run graph g.dot --machine rc64-like --set scheduler.barrier=0 --set energy.idle=1";
    for (const std::string engine : {" --json --engine fast", " --json --engine exact"}) {
        const Json json = Json::parse(output_of(command + engine, folder));
        CHECK(json["t1"] == 9);
        CHECK(json["tp"] == 7);
        for (const char* figure : {"footprint", "fits", "fpu_utilisation", "gflops"})
            CHECK_FALSE(json.contains(figure));
        CHECK(json["energy"] == 64 * 7 - 9);
    }
    CHECK_FALSE(contains(output_of(command + " --report g.html --trace g.json", folder), "Footprint"));
}

TEST_CASE("in a saved machine, a divider's interval still follows its latency") {
    CHECK(output_of("spansim show machine --set latency.fpdiv=20 > m.toml; spansim show machine --machine m.toml "
                    "--set latency.fpdiv=3") == output_of("spansim show machine --set latency.fpdiv=3"));
}

TEST_CASE("a driver reports only tp and its results") {
    const Json json =
        Json::parse(output_of("spansim run traffic --set memory.banks=4 --requests 10 --think 2 --json"));
    CHECK(json["tp"] == 9 * 3 + 1);
    CHECK(json["results"]["grant_probability"] == 1);
    check_refused("spansim show graph traffic", "runs no program");
}

TEST_CASE("bad usage exits 2 with one message") {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"rn matvec", "did you mean 'run'"},
        {"matvec", "did you mean 'run matvec'"},
        {"run", "no workload is named"},
        {"run matvex", "did you mean 'matvec'"},
        {"run matvec --core 4", "did you mean '--cores'"},
        {"run matvec -cores 4", "did you mean '--cores'"},
        {"run matvec --row 4", "did you mean '--rows'"},
        {"run matvec --latency.load 4", "--set latency.load=VALUE"},
        {"run matvec --shard 1/2", "belongs to 'sweep'"},
        {"run matvec --cores", "--cores"},
        {"run matvec --cores 0", "cores: found '0'"},
        {"run matvec --cores -1", "cores: found '-1'"},
        {"run matvec --cores 1..4", "'sweep' takes a list"},
        {"run matvec -p 2 -p 3", "given twice"},
        {"run matvec --set latency.fpmul=3", "did you mean 'latency.fpmult'"},
        {"run matvec --set latency.fpmult=1.5", "expected a whole number"},
        {"run matvec --set latency.fpmult", "'=' and a value"},
        {"run matvec --engine quick", "expected one of fast, exact"},
        {"run matvec --threads 0", "--threads: found '0'"},
        {"run matvec --csv --json", "expected a value"},
        {"run matvec --json --csv -", "both write to standard output"},
        {"run matvec --json --csv /dev/stdout", "both write to standard output"},
        {"run matvec --csv a.csv --steps-csv ./a.csv", "both write to"},
        {"run matvec --csv missing/a.csv", "cannot write missing/a.csv"},
        {"run matvec extra", "unexpected argument 'extra'"},
        {"run graph", "graph needs FILE"},
        {"show", "expected one of machine"},
        {"show kernel matvec", "did you mean 'kernels'"},
    };
    for (const auto& [words, message] : cases) check_refused("spansim " + words, message);
    CHECK(run("spansim").status == 2);
}

TEST_CASE("a failed run leaves files as they were") {
    const Folder folder;
    folder.write("old.csv", "old");
    folder.write("machine.toml", "cores = 2\n");
    check_refused("spansim run graph missing.stg --csv old.csv", "missing.stg", folder);
    check_refused("spansim run matvec --csv old.csv >/dev/full", "standard output", folder);
    check_refused("spansim run matvec --csv old.csv >&-", "standard output", folder);
    check_refused("spansim run matvec --machine machine.toml --csv machine.toml", "would replace", folder);
    CHECK(output_of("cat old.csv machine.toml; ls -A", folder) == "oldcores = 2\nmachine.toml\nold.csv\n");
}

TEST_CASE("a failed check prints its figures, exits 1 and writes no file") {
    const Folder folder;
    // One blank image and weights of 0 give label 0.
    folder.write("images", blank_mnist_image());
    folder.write("weights", std::string(mnist_weight_bytes, '\0'));
    folder.write("wrong", "0,1\n");
    for (const std::string command : {"spansim run", "spansim sweep"}) {
        const Finished finished = folder.run(
            command +
            " mnist --images images --weights weights --expect wrong --predictions p.txt --report r.html");
        CHECK(finished.status == 1);
        CHECK_CONTAINS(finished.out, "mismatches");
        CHECK(output_of("ls -A", folder) == "images\nweights\nwrong\n");
    }
}

TEST_CASE("show machine prints a file that gives the same machine") {
    const Folder folder;
    const std::string toml = output_of("spansim show machine -p 5 --set latency.load=9 | tee m.toml", folder);
    CHECK_CONTAINS(toml, "load = 9");
    const auto rows = csv_rows(output_of("spansim run matvec --rows 5 --machine m.toml --csv -", folder));
    CHECK(rows.at(0).at("tp") == std::to_string(matvec_row_cycles(784, 4, 9)));
}
