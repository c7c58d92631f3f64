#include <fmt/format.h>

#include "isa/support/files.hpp"
#include "tests/sim/report/pages.hpp"
#include "tests/support/support.hpp"

using namespace spansim::test;

namespace {

std::string page_of(const std::string& command, const Folder& folder = Folder()) {
    const Finished finished = folder.run("spansim " + command + " --report page.html");
    REQUIRE_MESSAGE(finished.status == 0, finished.err);
    return folder.read("page.html");
}

/// Every bar, segment and point has a tip with a name and a value.
void check_tips(const std::string& page) {
    for (const std::string_view svg : all_between(page, "\n<svg id=", "\n</svg>")) {
        // A legend's marks need no tip, and are 22 by 10.
        for (const std::string_view shape : all_between(svg, "\n<rect x=", "\n"))
            CHECK_MESSAGE((contains(shape, "<title>") || contains(shape, "width='22.0' height='10.0'")), shape);
        for (const std::string_view tip : all_between(svg, "<title>", "</title>"))
            CHECK_MESSAGE((tip.find_first_of("0123456789P", tip.find_last_of(":=")) != std::string_view::npos),
                          tip);
    }
}

/// On a phone no chart is scaled down: each has a form that fits, or scrolls.
void check_fit_for_phones(const std::string& page) {
    for (const std::string_view figure : all_between(page, "<figure>", "</figure>"))
        if (!contains(figure, "<div class='scrolls'>") && !contains(figure, "-map-"))
            CHECK(between(between(figure, "<div class='narrow'>", "</div>"), " width='", "'") == "340");
    for (const std::string_view size : all_between(page, "font-size='", "'"))
        CHECK(std::stod(std::string(size)) >= 11);
}

void check_holds(const std::string& page, std::initializer_list<std::string> parts) {
    for (const std::string& part : parts) CHECK_MESSAGE(contains(page, part), part);
    for (const char* part : {"<script", " src=", "=\"http", "nan,", ",nan", "'nan", "inf,", ",inf"})
        CHECK_MESSAGE(!contains(page, part), part);
    check_tips(page);
    check_fit_for_phones(page);
}

std::string chart(const std::string& id) { return "\n<svg id='" + id + "'"; }

}  // namespace

TEST_CASE("a run's report has every chart, the command and the machine, at any number of cores") {
    for (const int cores : {1, 64, 1 << 20}) {
        const std::string command = fmt::format("run mnist --cores {} --set latency.fpdiv=17", cores);
        const std::string page = page_of(command);
        check_holds(page, {chart("cumulative"), chart("steps"), chart("busy-cores"), chart("speedup"),
                           chart("cycles"), chart("instructions"), chart("sensitivity"), chart("graph"), command,
                           "fpdiv = 17", "serial cores, ideal memory"});
        CHECK(page.size() < 1'000'000);
    }
}

TEST_CASE("a report gives the course's figures for its listing") {
    // 16 rows on the busiest core, each with 784 multiplies and 1,568 loads.
    check_holds(
        page_of("run matvec --cores 64 --timing-only"),
        {">10,198,000<", ">163,168<", "+12,544 cycles (7.7%)", "+25,088 cycles (15.4%)", "span bound: 1,000"});
}

TEST_CASE("a report of a pipelined, banked machine shows waiting, stalls and the hottest banks") {
    check_holds(
        page_of(
            "run matvec --rows 32 --cols 64 -p 8 --set memory.banks=4 --set core.pipeline=inorder --engine exact"),
        {">Waiting for operands or units<", ">Bank conflicts<", chart("hot-banks"), chart("hot-arrays"),
         ">weights<", "this memory", "timed again on ideal memory"});
}

TEST_CASE("a report's title names the job and the machine, and only a stated size is fitted into") {
    const std::string page = page_of("run matvec --rows 8 -p 2");
    check_holds(page, {"<title>matvec --rows 8 on course, 2 cores</title>"});
    CHECK(!contains(page, "Fits"));
    check_holds(page_of("run matvec --rows 8 -p 2 --set memory.size=1MiB"), {"Fits in memory"});
}

TEST_CASE("the report of a net on a real machine charts its phases, its kinds of operation and its stalls") {
    const std::string page =
        page_of("run cnn --net " + source_path("configs/checks/small.config") + " --batch 2 --machine rc64-like");
    check_holds(page, {"cnn --net small.config --batch 2 on rc64-like", chart("stalls")});
    for (const char* phase : {">forward<", ">backward<", ">update<"}) CHECK_CONTAINS(svg_of(page, "phases"), phase);
    CHECK_CONTAINS(svg_of(page, "groups"), ">matrix products<");
}

TEST_CASE("the report of an STG file gives the whole critical path, and who ran what when") {
    // The odd tasks are a chain of 3 cycles each, and the even ones take 1 cycle and wait for nothing.
    std::string text = "300\n0 0 0\n";
    for (int task = 1; task <= 300; ++task)
        text += task % 2 == 0 ? fmt::format("{} 1 1 0\n", task)
                              : fmt::format("{} 3 1 {}\n", task, std::max(0, task - 2));
    const Folder folder;
    folder.write("g.stg", text + "301 0 1 299\n");
    const std::string page = page_of("run graph g.stg -p 2", folder);
    check_holds(page, {"graph g.stg on course", "is 450 cycles long"});
    const std::string_view path = between(page, "task by task", "</table>");
    for (int task = 1; task < 300; task += 2) CHECK_CONTAINS(path, fmt::format("<tr><td>{}</td>", task));
    CHECK_CONTAINS(svg_of(page, "schedule"), "<title>299: core 0, cycles 447 to 450</title>");
    CHECK_CONTAINS(svg_of(page, "schedule"), "<title>4: core 1, cycles 1 to 2</title>");
}

TEST_CASE("a sweep of cores shows efficiency, the span's bound, where more cores stop paying, and each TP") {
    // Each of the 8 rows takes 136 cycles.
    const std::string page = page_of("sweep matvec --rows 8 --cols 10 --cores 1..40");
    check_holds(page, {"More cores stop paying at 8: TP is 136 there", chart("efficiency-curve-1")});
    CHECK_CONTAINS(svg_of(page, "speedup-curve-1"), ">span bound: 8<");
    CHECK(all_between(between(page, "The numbers of 40 points", "</table>"), "<tr><td>", "<").size() == 40);
    CHECK_CONTAINS(page_of("sweep matvec --cores 1..64"), "More cores still pay where the sweep ends.");
}

TEST_CASE("the README's chart is the one that docs/reports.md makes") {
    CHECK(contains(page_of("run mnist --cores 64"),
                   spansim::read_file(source_path("docs/speedup.svg"), spansim::mebibyte)));
}

TEST_CASE("a driver has a report") {
    check_holds(page_of("run traffic -p 4 --set memory.banks=4"), {"grant_probability"});
    check_holds(page_of("sweep traffic --cores 2,4 --set memory.banks=4"), {chart("tp-curve-1")});
}

TEST_CASE("users' names stay text in a report") {
    const Folder folder;
    folder.write("<script>.dot", R"(digraph { "<script>alert('x')</script>" [size=3]; "a\"&b" [size=2] })");
    folder.write("<script>.toml", "cores = 2");
    check_holds(page_of("run graph '<script>.dot' --machine '<script>.toml'", folder),
                {"&lt;script&gt;alert(&#39;x&#39;)", "a&quot;&amp;b", "&lt;script&gt;.toml"});
    check_holds(page_of("sweep matvec --machine course --machine '<script>.toml' --cores 1,2", folder),
                {"&lt;script&gt;"});
}

TEST_CASE("a sweep's report has curves for one key, and heat maps for two") {
    const std::string one = page_of("sweep matvec --rows 8 --cols 10 --cores 1..8");
    check_holds(one,
                {chart("tp-curve-1"), chart("speedup-curve-1"), chart("cycles"), "<title>cores 3: TP 408</title>"});
    CHECK(!contains(one, "-map-"));
    // On 8 cores, one row: 3 + 1 + 10 x (9 + fpmult) + 2 cycles.
    check_holds(page_of("sweep matvec --rows 8 --cols 10 --cores 1..8 --vary latency.fpmult=1,7"),
                {chart("tp-map-2-1"), "cores 8, latency.fpmult 1: TP 106<", "cores 8, latency.fpmult 7: TP 166<",
                 "latency.fpmult = 7"});
}

TEST_CASE("a large sweep's report is small, and says what it shows") {
    const std::string page =
        page_of("sweep matvec --cores 1..2000 --vary latency.load=1..3 --vary scheduler.policy=list,static");
    check_holds(page,
                {"12,000 points", "24 of the 2,000 values of cores", "best over the other keys", "The 32 fastest"});
    CHECK(page.size() < 500'000);
}

TEST_CASE("a sweep's report draws the Pareto front") {
    // Of 1 to 8 cores for 8 rows, only 1, 2, 3, 4 and 8 are faster than with one core fewer.
    check_holds(page_of("sweep matvec --rows 8 --cols 10 --cores 1..8 --set area.core=2 --pareto tp,area"),
                {chart("pareto-1"), "The front has 5 points", "<title>#1 cores=8: tp 136, area 16</title>",
                 ">cores=3</text>"});
    // With 10,000 rows, each of the first 100 cores saves a round.
    const std::string page =
        page_of("sweep matvec --rows 10000 --cols 1 --cores 1..100 --set area.core=2 --pareto tp,area");
    for (int cores = 1; cores <= 100; ++cores) {
        CHECK_CONTAINS(between(page, "Every design on the front", "</table>"), fmt::format(">cores={}<", cores));
        CHECK_CONTAINS(svg_of(page, "pareto-1"), fmt::format(" cores={}: tp", cores));
    }
}

TEST_CASE("a shard, even an empty one, has a report") {
    check_holds(page_of("sweep matvec --cores 1..4 --vary latency.load=1..3 --shard 2/5"), {"Left out: 9 points"});
    check_holds(page_of("sweep matvec --cores 1,2 --shard 3/3"), {"0 points"});
}

TEST_CASE("a trace on banked memory joins each core's instances") {
    const Folder folder;
    const Finished finished = folder.run(
        "spansim run matvec --rows 400 --cols 4 -p 2 --set memory.banks=2 --engine exact --trace t.json >out && "
        "grep -c '\"matvec\"' t.json");
    CHECK(finished.out == "2\n");
}

TEST_CASE("--trace says what it left out") {
    const Folder folder;
    const Finished finished =
        folder.run("spansim run mnist --count 10000 --timing-only -p 65536 --trace t.json --trace-events 1000");
    CHECK(finished.status == 0);
    CHECK_CONTAINS(finished.err, "The trace leaves out");
    CHECK(folder.read("t.json").size() < 200'000);
}
