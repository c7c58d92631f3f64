#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/cli/cli.hpp"

using namespace spansim::test;

namespace {

/// A row of matvec with 10 columns is 3 + 1 + 10 x 13 + 2 = 136 cycles, and 146 with fpmult = 5.
const std::string small = "matvec --rows 8 --cols 10 --cores 4 --machine machine.toml";

std::string case_text(const std::string& name, const std::string& run, const std::string& more = "") {
    return "[[case]]\nname = '" + name + "'\nrun = '" + run + "'\n" + more + "\n";
}

/// A suite in a folder of its own, recorded on the course's machine.
struct Recorded : Folder {
    explicit Recorded(const std::string& suite) {
        write("ci/suite.toml", suite);
        set_fpmult(4);
        REQUIRE(check("--update").status == 0);
    }
    void set_fpmult(int cycles) const { write("ci/machine.toml", "latency.fpmult = " + std::to_string(cycles)); }
    Finished check(const std::string& options = "") const { return run("spansim check ci/suite.toml " + options); }
    nlohmann::json lock() const { return nlohmann::json::parse(read("ci/suite.lock.json")); }
};

}  // namespace

TEST_CASE("the project's own cycle counts are as recorded") {
    const Finished finished = run("spansim check '" + source_path("configs/checks/builtin.toml") + "'");
    CHECK_MESSAGE(finished.status == 0, finished.out, finished.err);
}

TEST_CASE("a changed latency fails check, which names the step and the setting, until --update") {
    const Recorded folder(case_text("small", small));
    CHECK(folder.check().status == 0);
    folder.set_fpmult(5);
    const Finished failed = folder.check();
    CHECK(failed.status == 1);
    CHECK_CONTAINS(failed.out, "step 'matvec': tp 272 -> 292 (+20, +7.35%)");
    CHECK_CONTAINS(failed.out, "the machine changed: latency.fpmult 4 -> 5");
    CHECK(!contains(failed.out, "program"));
    CHECK(folder.check("--update").status == 0);
    CHECK(folder.check().status == 0);
}

TEST_CASE("check tells a change of program from one of tool") {
    const Recorded folder(case_text("small", small));
    auto lock = folder.lock();
    lock["cases"]["small"]["tp"] = 1;
    folder.write("ci/suite.lock.json", lock.dump());
    CHECK_CONTAINS(folder.check().out, "so the program or its input changed");
    lock["cases"]["small"]["spansim"] = "0.0.1";
    folder.write("ci/suite.lock.json", lock.dump());
    CHECK_CONTAINS(folder.check().out, "spansim changed: 0.0.1 -> ");
}

TEST_CASE("a case without a record fails, and check says how to record it") {
    const Folder folder;
    folder.write("my suite.toml", case_text("new one", "matvec --rows 2"));
    const Finished failed = folder.run("spansim check 'my suite.toml'");
    CHECK(failed.status == 1);
    const std::string command = "spansim check 'my suite.toml' --update --case 'new one'";
    CHECK_CONTAINS(failed.out, command);
    CHECK(folder.run(command + " && spansim check 'my suite.toml'").status == 0);
}

TEST_CASE("--update --case keeps the other records, and --update alone drops those of no case") {
    const Recorded folder(case_text("a", small) + case_text("b", small) + case_text("c", small));
    const auto before = folder.lock()["cases"];
    folder.write("ci/suite.toml", case_text("a", small) + case_text("b", small));
    folder.set_fpmult(5);
    CHECK(folder.check("--update --case b").status == 0);
    const auto after = folder.lock()["cases"];
    CHECK((after["a"] == before["a"] && after["c"] == before["c"] && after["b"]["tp"] == 292));
    CHECK(folder.check("--case b").status == 0);
    CHECK(folder.check("--case a").status == 1);
    CHECK(folder.check("--case d").status == 2);
    CHECK(folder.check("--update").status == 0);
    CHECK(!folder.lock()["cases"].contains("c"));
}

TEST_CASE("a case may allow a tolerance or getting faster") {
    const Recorded folder(case_text("loose", small, "tolerance = 0.08") +
                          case_text("tight", small, "tolerance = 0.07") +
                          case_text("faster", small, "allow_faster = true"));
    folder.set_fpmult(5);
    CHECK(folder.check("--case loose").status == 0);
    CHECK(folder.check("--case tight").status == 1);
    CHECK(folder.check("--case faster").status == 1);
    folder.set_fpmult(1);
    CHECK(folder.check("--case loose").status == 1);
    const Finished faster = folder.check("--case faster");
    CHECK(faster.status == 0);
    CHECK_CONTAINS(faster.out, "allowed: tp 272 -> 212");
}

TEST_CASE("a missed bound fails, with --update too") {
    const Recorded folder(case_text("small", small, "min_speedup = 4\nmax_tp = 272"));
    folder.write("ci/suite.toml", case_text("small", small, "min_speedup = 4.5\nmax_tp = 271"));
    for (const char* options : {"", "--update"}) {
        const Finished failed = folder.check(options);
        CHECK(failed.status == 1);
        CHECK_CONTAINS(failed.out, "speedup 4 is below min_speedup 4.5");
        CHECK_CONTAINS(failed.out, "tp 272 is above max_tp 271");
    }
}

TEST_CASE("a case that cannot run exits 2 and leaves the lock file alone") {
    const Recorded folder(case_text("small", small));
    const std::string before = folder.read("ci/suite.lock.json");
    folder.set_fpmult(5);
    folder.write("ci/suite.toml", case_text("small", small) + case_text("<b> & \"c\"", "matvec --rowz 3"));
    const Finished failed = folder.check("--update");
    CHECK(failed.status == 2);
    CHECK_CONTAINS(failed.err, "nothing was recorded");
    CHECK(folder.check("--junit ci/suite.lock.json").status == 2);
    CHECK(folder.read("ci/suite.lock.json") == before);

    CHECK(folder.check("--junit out.xml").status == 2);
    const std::string xml = folder.read("out.xml");
    CHECK_CONTAINS(xml, R"(<testsuite name="suite" tests="2" failures="1" errors="1")");
    CHECK_CONTAINS(xml, R"(<failure message="t1 1,088 -&gt; 1,168 (+80, )");
    CHECK_CONTAINS(xml, R"(name="&lt;b&gt; &amp; &quot;c&quot;")");
}

TEST_CASE("a lock file of format 1 is read, with keys that this release does not know") {
    const Folder folder;
    const std::string cases =
        R"("cases": {"x": {"spansim": "0.1.0", "run": "matvec", "workload": "matvec", "later": [],
        "machine": {"cores": 1, "retired.key": "on"}, "t1": 7, "tp": 7, "results": {"loss": [0.5, null]},
        "steps": [{"name": "s", "instances": 1, "t1": 7, "tp": 7, "ops": {"load": 1}}]}}})";
    folder.write("s.toml", case_text("x", "matvec --rows 1 --cols 1"));
    folder.write("s.lock.json", R"({"format": 1, )" + cases);
    const Finished read = folder.run("spansim check s.toml");
    CHECK(read.status == 1);
    for (const char* line :
         {"tp 7 -> 19 (+12, +171%)", "step 's' is gone", "step 'matvec' is new", "result loss is gone"})
        CHECK_CONTAINS(read.out, line);

    folder.write("s.lock.json", R"({"format": 2, )" + cases);
    CHECK_CONTAINS(folder.run("spansim check s.toml --update").err, "use a newer spansim");
    folder.write("s.lock.json", "<<<<<<< HEAD\n");
    CHECK_CONTAINS(folder.run("spansim check s.toml").err, "delete it and record anew");
}

TEST_CASE("a bad suite is refused with its line and cause") {
    const Folder folder;
    const std::string good = case_text("a", "matvec");
    std::string deep_key = "a";
    for (int i = 0; i < 100'000; ++i) deep_key += ".a";
    for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
             {"", "found no case"},
             {"[case]\nname = 'a'", "s.toml:1: found 'case'; expected [[case]]"},
             {good + good, "s.toml:5: a second case is named 'a'"},
             {good + "min_sped_up = 3", "did you mean 'speedup'?"},
             {good + "tolerence = 0.1", "did you mean 'tolerance'?"},
             {good + "max_seconds = 1", "max_seconds: matvec on course gives no number for 'seconds'"},
             {good + "record = false\ntolerance = 0.1", "no record for tolerance"},
             {good + "tolerance = 5", "s.toml:5: tolerance is 5; expected a fraction"},
             {good + "max_tp = -1", "expected a number of at least 0"},
             {good + "max_tp = true", "max_tp is true"},
             {good + "min_speedup = '30'", "min_speedup is the text '30'"},
             {case_text("a", " "), "this case runs nothing"},
             {case_text("a", "graph \"a.stg"), "s.toml:3: run: found a \" that is never closed"},
             {case_text("a", "matvec --report r.html"), "--report"},
             {"[[case]]\nname = a", "s.toml:2: expected TOML"},
             {deep_key + " = 1", "the limit for a suite"}}) {
        folder.write("s.toml", text);
        const Finished refused = folder.run("spansim check s.toml");
        CHECK(refused.status == 2);
        CHECK_CONTAINS(refused.err, message);
    }
}

TEST_CASE("a suite as Windows saves it gives the same result") {
    const Recorded folder(case_text("small", small));
    folder.write("ci/suite.toml", "\xEF\xBB\xBF\r\n[[Case]] \r\nName = 'small'\r\n\r\nRUN = ' " + small + " '\r\n");
    CHECK(folder.check().status == 0);
}

TEST_CASE("diff compares two results step by step") {
    const Folder folder;
    REQUIRE(folder
                .run("spansim run matvec --rows 8 --cols 10 --json > a.json && "
                     "spansim run matvec --rows 8 --cols 11 -p 2 --json > b.json")
                .status == 0);
    CHECK(folder.run("spansim diff a.json a.json").status == 0);
    const Finished differ = folder.run("spansim diff a.json b.json");
    CHECK(differ.status == 1);
    for (const char* line :
         {"step 'matvec': tp 1,088 -> 596 (-492, -45.2%)", "fpmult instructions 80 -> 88 (+8, +10%)",
          "the machine changed: cores 1 -> 2", "an option changed: cols 10 -> 11"})
        CHECK_CONTAINS(differ.out, line);
    CHECK(folder.run("spansim diff a.json b.json --tolerance 0.5").status == 0);
}

TEST_CASE("diff compares the workload's results, and refuses what is no result") {
    const Folder folder;
    const std::string start = R"({"format": 1, "workload": "w", "machine": {}, "tp": 1, "results": )";
    const std::string line = start + "{}}\n";
    folder.write("a.json", start + R"({"accuracy": 0.5, "loss": [2, 1, null]}})");
    folder.write("b.json", start + R"({"accuracy": 0.75, "loss": [2, 0.5, null]}})");
    CHECK_CONTAINS(folder.run("spansim diff a.json b.json").out,
                   "    result accuracy 0.5 -> 0.75 (+50%)\n    result loss: entry 2 1 -> 0.5 (-50%)\n");
    for (const std::string& text : {std::string("[1]"), std::string(), start + R"({"a": "b"}})", line + line,
                                    start + std::string(100'000, '[') + std::string(100'000, ']') + "}"}) {
        folder.write("b.json", text);
        const Finished refused = folder.run("spansim diff a.json b.json");
        CHECK(refused.status == 2);
        CHECK_CONTAINS(refused.err, "b.json: ");
    }
    folder.write("b.json", std::string(5'000'001, '['));
    CHECK_CONTAINS(folder.run("spansim diff a.json b.json").err, "the limit of 5,000,000 values");
}

TEST_CASE("check and diff compare time, energy, area and fit, where no cycle moved") {
    const std::string chip = "clock_mhz = 1\nenergy.fpmult = 2\narea.core = 3\n";
    // 272 cycles, 80 multiplies and 4 cores.
    for (const auto& [changed, line] : std::vector<std::pair<std::string, std::string>>{
             {"clock_mhz=2", "seconds 0.000272 -> 0.000136 (-50%)"},
             {"clock_mhz=none", "seconds is gone"},
             {"energy.fpmult=3", "energy 160 -> 240 (+50%)"},
             {"area.core=4", "area 12 -> 16 (+33.3%)"},
             {"memory.size=256 --set memory.ways=1", "fits true -> false"}}) {
        const Folder folder;
        folder.write("machine.toml", chip);
        folder.write("s.toml", case_text("a", small));
        output_of("spansim check s.toml --update && spansim check s.toml && spansim run " + small + " --json > a",
                  folder);
        const std::string with_change = fmt::format("{} --set {}", small, changed);
        folder.write("s.toml", case_text("a", with_change));
        for (const std::string& command :
             {std::string("check s.toml"), fmt::format("diff a <(spansim run {} --json)", with_change)}) {
            const Finished finished = folder.run("spansim " + command);
            CHECK(finished.status == 1);
            CHECK_CONTAINS(finished.out, line);
        }
    }
}

TEST_CASE("a tolerance and allow_faster apply to costs too") {
    const Folder folder;
    folder.write("s.toml",
                 case_text("loose", small, "tolerance = 0.1") + case_text("faster", small, "allow_faster = true"));
    const auto verdicts = [&](const std::string& picojoules, const std::string& options = "") {
        folder.write("machine.toml", "energy.fpmult = " + picojoules);
        return folder.run("spansim check s.toml " + options + " | grep -oE '^(ok|FAILED)' | xargs").out;
    };
    CHECK(verdicts("10", "--update") == "ok ok\n");
    CHECK(verdicts("11") == "ok FAILED\n");
    CHECK(verdicts("5") == "FAILED ok\n");
}

TEST_CASE("check notices other predictions, with no labels and under any tolerance") {
    const Folder folder;
    folder.write("images", blank_mnist_image());
    std::string weights(mnist_weight_bytes, '\0');
    folder.write("weights", weights);
    const std::string command = "mnist --images images --weights weights";
    folder.write("s.toml", case_text("exact", command) + case_text("loose", command, "tolerance = 0.99"));
    output_of("spansim check s.toml --update && spansim check s.toml", folder);
    weights.back() = '\x3f';  // The last float, the bias of label 9, becomes 0.5.
    folder.write("weights", weights);
    const Finished finished = folder.run("spansim check s.toml");
    CHECK(finished.status == 1);
    CHECK_CONTAINS(finished.out, "result predictions_digest changed");
    CHECK_CONTAINS(finished.out, "0 of 2 cases passed");
}

TEST_CASE("steps named by line are paired in the order of their lines") {
    const Folder folder;
    const auto write = [&](const std::string& file, const std::vector<std::pair<std::string, int>>& steps) {
        nlohmann::json json =
            nlohmann::json::parse(R"({"format": 1, "workload": "w", "machine": {}, "tp": 1, "results": {}})");
        for (const auto& [name, cycles] : steps)
            json["steps"].push_back(
                {{"name", name}, {"t1", cycles}, {"tp", 1}, {"instances", 1}, {"ops", nlohmann::json::object()}});
        folder.write(file, json.dump());
    };
    write("a", {{"main", 1}, {"main:8", 10}, {"main:9", 20}});
    write("b", {{"main", 1}, {"main:9", 10}, {"main:10", 20}});
    CHECK(output_of("spansim diff a b", folder) == "a and b agree\n");
    write("b", {{"main", 1}, {"main:9", 20}, {"main:10", 10}});
    CHECK_CONTAINS(folder.run("spansim diff a b").out, "step 'main:9': t1 10 -> 20");
    write("b", {{"main", 1}, {"main:9", 20}});
    CHECK_CONTAINS(folder.run("spansim diff a b").out, "step 'main:8' is gone");
}

TEST_CASE("a case's words are split as a shell splits them") {
    const Folder folder;
    folder.write("Bob's graphs/g.dot", "digraph { a [size=3] }");
    folder.write("s.toml", R"([[case]]
name = "quoted"
run = """graph "Bob's graphs/g.dot" """
[[case]]
name = "escaped"
run = """graph Bob\\'s\\ graphs/'g'.dot"""
)");
    CHECK_CONTAINS(output_of("spansim check s.toml --update", folder), "2 of 2 cases passed");
}

TEST_CASE("a case may bound any figure, setting or result, and need no record") {
    const Folder folder;
    // The case takes 272 us, half the time of its baseline, and has 4 x (80 + 10 + 8) bytes of arrays.
    folder.write("machine.toml", "clock_mhz = 1\nmemory.size = 1024");
    folder.write("base.toml", "cores = 2");
    const std::string command = small + " --baseline base.toml";
    folder.write("s.toml", case_text("a", command,
                                     "record = false\nmax_seconds = 0.000272\nmin_gain = 2\nmin_fits = true\n"
                                     "max_footprint = '1KiB'\nmax_latency.fpmult = 4\nmax_output_sum = 1e9"));
    output_of("spansim check s.toml && spansim check s.toml --update && test ! -e s.lock.json", folder);

    folder.write("s.toml", case_text("a", command,
                                     "record = false\nmax_seconds = 0.000271\nmin_gain = 2.1\nmax_fits = false\n"
                                     "max_footprint = 391\nmin_latency.fpmult = 5\nmin_output_sum = 1e9"));
    const Finished missed = folder.run("spansim check s.toml");
    CHECK(missed.status == 1);
    for (const char* line :
         {"seconds 0.000272 is above max_seconds 0.000271", "gain 2 is below min_gain 2.1", "is above max_fits",
          "footprint 392 is above max_footprint 391", "latency.fpmult 4 is below min_latency.fpmult 5",
          "is below min_output_sum 1,000,000,000"})
        CHECK_CONTAINS(missed.out, line);
}

TEST_CASE("updates of one lock file from several processes keep every record") {
    const Folder folder;
    std::string suite;
    for (int i = 1; i <= 8; ++i) suite += case_text(std::to_string(i), "matvec --rows 2000");
    folder.write("s.toml", suite);
    const std::string all_at_once = "seq 8 | xargs -P 8 -n 1 spansim check s.toml --update --case";
    CHECK_CONTAINS(output_of(all_at_once + " && spansim check s.toml", folder), "8 of 8 cases passed");
    CHECK_CONTAINS(output_of("sed -i s/2000/2001/ s.toml && " + all_at_once + " && spansim check s.toml", folder),
                   "8 of 8 cases passed");
    CHECK(output_of("ls -A", folder) == "s.lock.json\ns.toml\n");
}

TEST_CASE("a suite's verdicts and records are the same on any number of threads") {
    const Folder folder;
    std::string suite;
    for (int i = 12; i > 0; --i)
        suite += case_text(std::to_string(i), "mnist --count " + std::to_string(i), "max_tp = 60_000_000");
    folder.write("s.toml", suite);
    const auto outcome = [&](const std::string& threads) {
        return folder.run("rm -f s.lock.json; spansim check s.toml --update -j " + threads + "; cat s.lock.json")
            .out;
    };
    const std::string expected = outcome("1");
    CHECK_CONTAINS(expected, "5 of 12 cases passed");  // An image takes a little over 10,000,000 cycles.
    CHECK(outcome("5") == expected);
}
