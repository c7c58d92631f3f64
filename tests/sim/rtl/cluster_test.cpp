// Against whole kernels on the RTL of a cluster of CV32E40P cores. It prints the tables of docs/validation.md.

#include <fmt/format.h>

#include <numeric>

#include "isa/support/files.hpp"
#include "tests/sim/programs.hpp"
#include "tests/sim/rtl/listing.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {
namespace {

struct RtlRow {
    std::string kernel, variant;
    std::uint64_t fpu_latency = 0, cores = 0, banks = 0, cycles = 0, refused = 0;
};

std::string cluster_file(const std::string& folder, const std::string& name) {
    return read_text(folder + "/" + name, 1 << 20);
}

std::vector<RtlRow> rtl_rows(const std::string& text) {
    std::vector<RtlRow> rows;
    LineReader lines(text);
    lines.next();
    while (const auto line = lines.next()) {
        const auto fields = split(*line, ",");
        const auto number = [&](std::size_t place) { return std::stoull(std::string(fields.at(place))); };
        rows.push_back({std::string(fields[0]), std::string(fields[1]), number(2), number(3), number(4), number(5),
                        number(7)});
    }
    return rows;
}

std::string cluster_settings(const RtlRow& row) {
    std::string settings = fmt::format("cv32e40p cores={} memory.banks={}", row.cores, row.banks);
    for (const char* op : {"fpadd", "fpmult", "fpfma", "fpmove", "convert"})
        settings +=
            fmt::format(" latency.{0}={1} interval.{0}={2}", op, row.fpu_latency + 1, row.fpu_latency == 2 ? 3 : 1);

    return settings;
}

double error_against(std::uint64_t found, std::uint64_t expected) {
    return static_cast<double>(found) / static_cast<double>(expected) - 1;
}

/// What each core ran in the RTL's runs.
class ListedKernels {
public:
    explicit ListedKernels(std::string folder) : folder_(std::move(folder)) {}

    const std::vector<std::vector<ListedStep>>& streams(const RtlRow& row) {
        auto& streams = streams_[{row.kernel, row.variant, row.cores}];
        if (!streams.empty()) return streams;
        const std::string source = cluster_file(folder_, "kernels.c");
        const std::uint64_t n =
            std::stoull(source.substr(source.find("n = ", source.find("void " + row.kernel + "(")) + 4));
        const Rv32Listing listing(cluster_file(folder_, "listing-" + row.variant + ".txt"));
        const std::vector<ListedStep> first = listing.call(row.kernel, 0, 1, 0);
        const auto is_shared = [](const ListedStep& step) { return step.address >= first_shared_address; };
        const std::uint32_t data = std::ranges::find_if(first, is_shared)->address;
        for (std::uint64_t core = 0; core < row.cores; ++core)
            streams.push_back(listing.call(row.kernel, core * n / row.cores, (core + 1) * n / row.cores, data));
        return streams;
    }

private:
    std::string folder_;
    std::map<std::tuple<std::string, std::string, std::uint64_t>, std::vector<std::vector<ListedStep>>> streams_;
};

/// The kernels of the RTL's runs, in our language. Their arrays are declared in the same order.
Recording cluster_kernel(const std::string& name) {
    if (name == "matvec") return matrix_times_vector(64, 256);
    if (name == "matmul2x2") return matrix_product(32, 32, 32, {2, 2});
    if (name == "matmul4x4") return matrix_product(32, 32, 32, {4, 4});
    Program program({.capture = Runs::all});
    Graph graph;
    if (name == "matvec_int") {
        const auto w = program.array<std::int32_t>("w", {64, 256}), x = program.array<std::int32_t>("x", {256}),
                   y = program.array<std::int32_t>("y", {64});
        graph.parallel(name, {64}, [&](Kernel& k, const Index& i) {
            Int sum = 0;
            k.loop(256, [&](const Index& j) { sum += w(i, j) * x(j); });
            y(i) = sum;
        });
    } else if (name == "axpy" || name == "relu") {
        const auto x = program.array("x", {8192}), y = program.array("y", {8192});
        graph.parallel(name, {8192}, [&](Kernel&, const Index& i) {
            if (name == "axpy")
                y(i) = 1.5F * x(i) + y(i);
            else
                y(i) = max(x(i), 0.0F);
        });
    } else if (name == "conv3x3") {
        const auto in = program.array("in", {34, 66}), w = program.array("w", {3, 3}),
                   out = program.array("out", {32, 64});
        graph.parallel(name, {32}, [&](Kernel& k, const Index& i) {
            k.loop(64, [&](const Index& j) {
                Float sum = 0;
                k.loop(3, [&](const Index& u) {
                    k.loop(3, [&](const Index& v) { sum += in(i + u, j + v) * w(u, v); });
                });
                out(i, j) = sum;
            });
        });
    } else if (name == "stencil") {
        const auto in = program.array("in", {66, 66}), out = program.array("out", {64, 64});
        graph.parallel(name, {64}, [&](Kernel& k, const Index& i) {
            k.loop(64, [&](const Index& j) {
                out(i, j) =
                    (in(i, j + 1) + in(i + 1, j) + in(i + 1, j + 1) + in(i + 1, j + 2) + in(i + 2, j + 1)) * 0.2F;
            });
        });
    } else if (name == "spmv") {
        const auto col = program.array<std::int32_t>("col", {512, 16});
        const auto val = program.array("val", {512, 16}), x = program.array("x", {512}),
                   y = program.array("y", {512});
        std::uint32_t place = 0;
        for (std::int32_t& column : program.write(col))
            column = static_cast<std::int32_t>((place++ * 2654435761U >> 16) % 512);
        graph.parallel(name, {512}, [&](Kernel& k, const Index& i) {
            Float sum = 0;
            k.loop(16, [&](const Index& j) { sum += val(i, j) * x(col(i, j)); });
            y(i) = sum;
        });
    } else {
        REQUIRE(name == "normalise");
        const auto in = program.array("in", {64, 64}), out = program.array("out", {64, 64});
        graph.parallel(name, {64}, [&](Kernel& k, const Index& i) {
            Float sum = 0;
            k.loop(64, [&](const Index& j) { sum += in(i, j); });
            k.loop(64, [&](const Index& j) { out(i, j) = in(i, j) / sum; });
        });
    }
    program.run(graph);
    return std::move(program).finish();
}

}  // namespace

TEST_CASE("a listed loop takes the cycles that the CV32E40P's rules give by hand") {
    const Rv32Listing listing(
        "00001000 <sum>:\n 1000: lui a2,0x100\n 1004: flw fa0,0(a2)\n 1008: fadd.s fa1,fa1,fa0\n"
        " 100c: add a0,a0,1\n 1010: bne a0,a1,1004 <sum+0x4>\n 1014: ret\n");
    const std::vector<ListedStep> stream = listing.call("sum", 0, 10, 0);
    // An iteration is a load, a cycle of waiting for it, two more instructions and a branch of 3; the last branch
    // is 1.
    CHECK(run_streams({stream}, machine_with("cv32e40p cores=1")).cycles == 1 + 10 * 7 - 2);
    // Two cores meet once, and then stay a cycle apart.
    const ClusterRun two = run_streams({stream, stream}, machine_with("cv32e40p cores=2"));
    CHECK(two.cycles == 1 + 10 * 7 - 2 + 1);
    CHECK(two.refused == 1);
}

TEST_CASE("given the RTL's own instructions, cores and banks take the RTL's cycles") {
    const auto folder = outside_data("cluster");
    if (!folder) return;
    ListedKernels kernels(*folder);

    for (const auto& [file, arbiter] :
         {std::pair("cycles.csv", "tree"), std::pair("cycles-round-robin.csv", "round-robin")}) {
        std::map<std::string, std::pair<int, double>> summary;  // by kind of row: their number, and the worst error
        for (const RtlRow& row : rtl_rows(cluster_file(*folder, file))) {
            INFO(row.kernel, " ", row.variant, " ", cluster_settings(row));

            const ClusterRun run = run_streams(kernels.streams(row),
                                               machine_with(cluster_settings(row) + " memory.arbiter=" + arbiter));
            const double error = std::abs(error_against(run.cycles, row.cycles));
            // The time of a divide depends a little on its operands.
            const std::string kind = row.fpu_latency == 2        ? "fpu_latency 2"
                                     : row.kernel == "normalise" ? "divides"
                                                                 : "others";
            CHECK(error <= (kind == "others" ? 0 : kind == "divides" ? 0.001 : 0.06));
            if (kind == "others") CHECK(run.refused == row.refused);
            summary[kind] = {summary[kind].first + 1, std::max(summary[kind].second, error)};
        }
        for (const auto& [kind, found] : summary)
            MESSAGE(fmt::format("{}, {}: {} rows, worst {:.3f}%", arbiter, kind, found.first, 100 * found.second));
    }
}

TEST_CASE("kernels in our own language come close to the RTL's cycles") {
    const auto folder = outside_data("cluster");
    if (!folder) return;
    std::map<std::string, std::vector<double>> by_kernel;
    std::vector<double> errors;
    for (const RtlRow& row : rtl_rows(cluster_file(*folder, "cycles.csv"))) {
        if (row.variant != "fma" || row.fpu_latency != 1) continue;
        const Result result = timed_by(Engine::exact, cluster_kernel(row.kernel),
                                       fmt::format("cv32e40p cores={} memory.banks={}", row.cores, row.banks));
        errors.push_back(std::abs(by_kernel[row.kernel].emplace_back(error_against(result.tp, row.cycles))));
    }
    std::string table = "| kernel | one core | least | most |\n|---|--:|--:|--:|\n";
    for (const auto& [kernel, found] : by_kernel)
        table += fmt::format("| `{}` | {:+.1f}% | {:+.1f}% | {:+.1f}% |\n", kernel, 100 * found.front(),
                             100 * std::ranges::min(found), 100 * std::ranges::max(found));
    std::ranges::sort(errors);
    const double median = (errors[(errors.size() - 1) / 2] + errors[errors.size() / 2]) / 2,
                 mean = std::reduce(errors.begin(), errors.end()) / static_cast<double>(errors.size());
    MESSAGE(table, fmt::format("{} rows, {} within 1%: median {:.2f}%, mean {:.2f}%", errors.size(),
                               std::ranges::lower_bound(errors, 0.01) - errors.begin(), 100 * median, 100 * mean));
    CHECK(mean <= 0.085);
    // GCC's code for these has no needless instruction in its inner loop, or only one where ours has a pointer's
    // add.
    for (const std::string kernel : {"matvec", "matvec_int", "axpy", "normalise"})
        for (const double error : by_kernel.at(kernel)) CHECK_MESSAGE(std::abs(error) < 0.005, kernel);
}

}  // namespace spansim::test
