#include "tests/cli/cli.hpp"

namespace spansim {
namespace {

using namespace test;

std::string example_model() { return source_path("workloads/onnx/examples/lenet.onnx"); }

TEST_CASE("onnx: a sweep varies a symbolic dimension") {
    const auto rows =
        csv_rows(output_of("spansim sweep onnx " + example_model() + " --vary dim.batch=1,3 --csv -"));
    REQUIRE(rows.size() == 2);
    // LeNet-5: 6 filters of 25 at 28 x 28, 16 of 150 at 10 x 10, then 400-120-84-10.
    constexpr int each = 6 * 25 * 784 + 16 * 150 * 100 + 400 * 120 + 120 * 84 + 84 * 10;
    CHECK(rows[1].at("dim.batch") == "3");
    CHECK(rows[0].at("multiply_adds") == std::to_string(each));
    CHECK(rows[1].at("multiply_adds") == std::to_string(3 * each));
    check_refused("spansim sweep onnx " + example_model() + " --dim batch=2 --vary dim.batch=1,3", "given twice");
}

TEST_CASE("onnx: no output replaces the model, its weights or an input") {
    const Folder folder;
    output_of("cp " + example_model() + " m.onnx && spansim run onnx m.onnx --output y.npy", folder);
    folder.write("lenet.weights", std::string(300'000, '\0'));
    for (const std::string options : {"--output m.onnx", "--output logits=lenet.weights", "--train --save m.onnx",
                                      "--csv lenet.weights --timing-only", "--input image=y.npy --output y.npy"})
        check_refused("spansim run onnx m.onnx " + options, "would replace", folder);
    CHECK(folder.read("lenet.weights") == std::string(300'000, '\0'));
}

TEST_CASE("onnx: a node's name stays text in tables, CSV and reports") {
    const Folder folder;
    std::string bytes = folder.run("cat " + example_model()).out;
    const std::string name = "/features/0/Conv", marked = "=<b>\"x\",\x1b[1m</b>";
    REQUIRE(name.size() == marked.size());
    folder.write("m.onnx", bytes.replace(bytes.find(name), name.size(), marked));
    CHECK(!contains(output_of("spansim run onnx m.onnx --steps-csv steps.csv --report page.html", folder), "\x1b"));
    CHECK_CONTAINS(folder.read("steps.csv"), "\"'=<b>\"\"x\"\",");
    CHECK_CONTAINS(folder.read("page.html"), "=&lt;b&gt;");
    CHECK(!contains(folder.read("page.html"), "=<b>"));
}

}  // namespace
}  // namespace spansim
