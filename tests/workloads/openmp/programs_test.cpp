// Whole programs, against their serial builds and counts derived by the rules of docs/openmp.md on the `course`
// machine: an iteration 3, load and store 2, fpadd 2, fpmult 4, fpdiv 16, all else here 1.

#include <fmt/format.h>

#include <sstream>

#include "isa/support/random.hpp"
#include "tests/workloads/openmp/harness.hpp"
#include "workloads/mnist/weights.hpp"

namespace spansim::test {
namespace {

/// Counts `kernel` in one of programs/, and checks that it prints what it does with its pragmas ignored.
Counted count_program(const std::string& name, const std::string& options, const std::string& arguments,
                      const std::string& flags = "") {
    const Folder folder;
    const std::string source = source_path("tests/workloads/openmp/programs/" + name + ".c");
    Counted counted = count(
        folder, fmt::format("'{}' --only kernel --cflags='-w {}' {} -- {}", source, flags, options, arguments));
    const Finished serial =
        folder.run(fmt::format("cc -ffp-contract=off {} '{}' -lm && ./a.out {}", flags, source, arguments));
    CHECK(!counted.output.empty());
    CHECK(counted.output == serial.out);
    return counted;
}

std::string example(const std::string& name) {
    return "'" + source_path("workloads/openmp/examples/" + name) + "'";
}

TEST_CASE("openmp: the course's listing costs what the course counts by hand") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count(Folder(), example("matvec.c") + " --cores 64");
    CHECK(counted.t1 == 1000 * (3 + 1 + 784 * 13 + 2));
    CHECK(counted.tp == 16 * (3 + 1 + 784 * 13 + 2));
    CHECK(counted.step_instances.at("main:10") == 1000);
    CHECK_CONTAINS(counted.json, "timed as its pragmas declare it");
}

TEST_CASE("openmp: MNIST in plain C is within 1% of the built-in") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count(Folder(), example("mnist.c") + " --only classify");
    const std::string built_in = run("spansim run mnist --timing-only --json").out;
    const double expected = std::stod(built_in.substr(built_in.find(':', built_in.find("\"t1\"")) + 1));
    CHECK(static_cast<double>(counted.t1) == doctest::Approx(expected).epsilon(0.01));
    CHECK(counted.step_t1.at("relu") == 1000 * (3 + 2 + 2 + 2));
}

TEST_CASE("openmp: MNIST in plain C gives the built-in's labels for a random net") {
    if (!has_openmp_plugin()) return;
    const Folder folder;
    Random random(2);
    std::vector<float> weights(mnist::weight_count);
    for (float& weight : weights) weight = random.normal() / 10;
    std::string images("\0\0\x08\x03\0\0\0\x08\0\0\0\x1c\0\0\0\x1c", 16);
    for (int pixel = 0; pixel < 8 * 784; ++pixel)
        images += static_cast<char>(random.below(9) == 0 ? random.bits() : 0);
    folder.write("weights", mnist::weights_file(weights));
    folder.write("images", images);
    REQUIRE(folder.run("spansim run mnist --images images --weights weights --predictions labels").status == 0);
    CHECK(count(folder, example("mnist.c") + " -- weights images 8").output == folder.read("labels"));
}

TEST_CASE("openmp: MNIST in plain C gives PyTorch's labels") {
    const auto data = has_openmp_plugin() ? outside_data("mnist") : std::nullopt;
    if (!data) return;
    const Folder folder;
    folder.run(fmt::format("gzip -dc '{}/t10k-images-idx3-ubyte.gz' | head -c 80000 >images", *data));
    const Counted counted =
        count(folder, fmt::format("{} -- '{}/weights.bin' images 100", example("mnist.c"), *data));
    CHECK(counted.output == folder.run(fmt::format("head -100 '{}/expected-labels.txt' | tr -d ' '", *data)).out);
}

TEST_CASE("openmp: a dense product") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_program("matmul", "--cores 4", "13");
    const std::uint64_t row = 3 + 13 * (3 + 1 + 13 * (3 + 2 + 2 + 4 + 2) + 2);
    CHECK(counted.work == 13 * row);
    CHECK(counted.span == row);
    CHECK(counted.tp == 4 * row);
}

TEST_CASE("openmp: a sparse product") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_program("spmv", "", "200 3");
    std::uint64_t entries = 0, longest = 0;
    std::istringstream(counted.output) >> entries >> longest;
    const std::uint64_t row = 3 + 2 + 2 + 1 + 2, entry = 3 + 2 + 2 + 2 + 4 + 2;
    CHECK(counted.work == 3 * (200 * row + entries * entry));
    CHECK(counted.span == 3 * (row + longest * entry));
}

TEST_CASE("openmp: a collapsed stencil inside a loop over time") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_program("stencil", "--cores 1000", "11 5");
    const std::uint64_t point = 3 + 4 * 2 + 3 * 2 + 4 + 2;
    CHECK(counted.work == 5 * (3 + 9 * 9 * point));
    CHECK(counted.span == 5 * (3 + point));
    CHECK(counted.step_instances.at("kernel:8") == 5 * 9 * 9);
}

TEST_CASE("openmp: a triangular nest is unbalanced in static blocks") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_program("triangle", "--cores 2", "10");
    // x[i] is loaded once, if the inner loop runs at all. Clearing the sum is 1.
    const auto rows = [](std::uint64_t first, std::uint64_t end) {
        std::uint64_t cycles = 0;
        for (std::uint64_t i = first; i < end; ++i) cycles += 3 + (i > 0 ? 2 : 0) + i * (3 + 2 + 4 + 2);
        return cycles;
    };
    CHECK(counted.work == 1 + rows(0, 10));
    CHECK(counted.span == 1 + rows(9, 10));
    CHECK(counted.tp == 1 + rows(5, 10));
}

TEST_CASE("openmp: Fibonacci with tasks") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_program("fibonacci", "", "10 2");
    // A call and return are 2 and a test is 2; the first call comes before counting starts.
    const std::uint64_t leaves = 89, leaf = 2 + 2 + 2, before = 2 + 2, subtract = 1, add = 1;
    CHECK(counted.work == leaves * leaf + (leaves - 1) * (before + 2 * subtract + add) - 2);
    CHECK(counted.span == 9 * (before + subtract + add) + leaf - 2);
}

TEST_CASE("openmp: merge sort with tasks and a cutoff") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_program("sort", "", "64 8 sorted");
    // Of sorted input, the left half passes three tests and the right half two.
    const std::uint64_t move = 2 + 1 + 2, left = 3 + 2 + 2 + (2 + 2 + 2) + move, right = 3 + 2 + 2 + move;
    const std::uint64_t entry = 2 + 2, halve = 1, clause = 2, rest = 1;
    std::uint64_t work = entry, span = entry;
    for (std::uint64_t n = 2; n <= 64; n *= 2) {
        const std::uint64_t own = entry + halve + 2 * clause + rest + n / 2 * (left + right) + 1 + n * (2 + 2);
        work = own + 2 * work;
        span = n / 2 > 8 ? own + span : work;
    }
    CHECK(counted.work == work - 2);
    CHECK(counted.span == span - 2);
    count_program("sort", "", "1000 10");
}

TEST_CASE("openmp: tiled Cholesky follows its dependences") {
    if (!has_openmp_plugin()) return;
    const Counted counted = count_program("cholesky", "--set latency.fpsqrt=16", "4", "-DB=4");
    const std::uint64_t term = 3 + 2 + 2 + 4 + 2, element = 3 + 2 + 2, frame = 2 + 4 * 3, divide = 2 + 16;
    const std::uint64_t update = frame + 16 * (element + 4 * term);
    // The test x != l is hoisted, which leaves its branch.
    const std::uint64_t substitute = frame + 1 + 16 * (element + 1) + 4 * (0 + 1 + 2 + 3) * term;
    const std::uint64_t solve = substitute + 16 * divide;
    const std::uint64_t factor = substitute + 6 * (2 + divide) + 4 * (2 + 2 + 16) + 6 * (2 + 2 + 1);
    CHECK(counted.step_t1.at("kernel:35") == 4 * factor);
    CHECK(counted.step_t1.at("kernel:38") == 6 * solve);
    CHECK(counted.step_t1.at("kernel:43") == 10 * update);
    // The loops that create tasks run beside them.
    CHECK(counted.span == 4 * factor + 3 * (solve + update));
}

}  // namespace
}  // namespace spansim::test
