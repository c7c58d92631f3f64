// What a run says of its causes, its off-chip traffic and its energy, from the command line.

#include <nlohmann/json.hpp>

#include "tests/cli/cli.hpp"

using namespace spansim;
using namespace spansim::test;

namespace {

nlohmann::json run_as_json(const std::string& arguments) {
    return nlohmann::json::parse(output_of("spansim run " + arguments + " --json"));
}

std::string limit_of(const std::string& arguments) { return run_as_json(arguments)["limit"]; }

/// One serial core reads 256 lines of weights and 16 of input, and writes one of output. It evicts none of those
/// that it needs again, or that it wrote.
const std::string streamed = "matvec --rows 16 --cols 256 --set memory.size=8KiB --set memory.ways=0";
constexpr std::uint64_t streamed_lines = 256 + 16 + 1, streamed_work = 16 * matvec_row_cycles(256);

}  // namespace

TEST_CASE("the last sentence names the scheduler's rate, and not the idle cores that it leaves") {
    CHECK_CONTAINS(limit_of("matvec -p 1000 --set scheduler.rate=1/100"),
                   "the scheduler's rate in step 'matvec': with a free scheduler, TP would be 10,198,");
    CHECK_CONTAINS(limit_of("matvec -p 2048 --cols 4 --set scheduler.rate=1/100"),
                   "the scheduler's rate in step 'matvec': with a free scheduler, TP would be 58,");
}

TEST_CASE("where T1 pays for the scheduler too, runs and sweeps give the speed-up over the work") {
    // 8 x 10,198 / 11,198
    const std::string job = " matvec -p 8 --set scheduler.latency=1000";
    CHECK_CONTAINS(output_of("spansim run" + job), "efficiency 100.0%; 7.29 over the work alone");
    CHECK_CONTAINS(output_of("spansim sweep" + job), "100.0%       7.29\n");
    CHECK_FALSE(contains(output_of("spansim sweep matvec -p 8"), "Work / TP"));
}

TEST_CASE("steps that overlap have shares that add up to TP, and none looks like the bottleneck") {
    const auto json = run_as_json("mnist-train -p 256 --count 100 --epochs 1 --timing-only");
    double shares = 0, lengths = 0;
    for (const auto& step : json["steps"]) {
        shares += step["tp_share"].get<double>();
        lengths += step["tp"].get<double>();
        if (step["name"] == "dense2 update") CHECK(step["t1"].get<double>() / step["tp_share"].get<double>() > 200);
    }
    CHECK(shares == json["tp"].get<double>());
    CHECK(lengths > 1.01 * shares);
}

TEST_CASE("off-chip stalls are blamed on the latency or on the bandwidth, whichever costs more") {
    const auto json = run_as_json(streamed);
    CHECK(json["tp"] == streamed_work + streamed_lines * (100 + 64 / 8));
    CHECK(json["causes"][0]["tp"] == streamed_work);
    CHECK(json["causes"][0]["setting"] == "offchip.latency");
    CHECK(json["steps"][0]["offchip_bytes"] == 64 * streamed_lines);
    CHECK(json["offchip_arrays"][0] ==
          nlohmann::json{{"name", "weights"}, {"misses", 256}, {"offchip_bytes", 64 * 256}});
    CHECK_CONTAINS(json["limit"].get<std::string>(), "off-chip latency in step 'matvec'");
    CHECK_CONTAINS(json["limit"].get<std::string>(), "Try a larger offchip.lookahead");
    CHECK_CONTAINS(json["assumptions"].get<std::string>(), "arrays off chip (8 KiB on chip");
    CHECK_CONTAINS(limit_of(streamed + " --set offchip.bandwidth=0.5"), "off-chip bandwidth in step 'matvec'");
}

TEST_CASE("the energy and power of a starved core follow their closed form") {
    const auto json = run_as_json(streamed +
                                  " --set clock_mhz=100 --set energy.offchip=10 --set energy.stall=3"
                                  " --set energy.leakage=0.5 --set area.core=2 --set area.memory=128");
    const double stalls = streamed_lines * 108, tp = streamed_work + stalls, area = 2 + 128 / 128.0;
    const double picojoules = 10 * 64 * streamed_lines + 3 * stalls + 0.5 * area * tp;
    CHECK(json["area"] == area);
    CHECK(json["energy"] == picojoules);
    CHECK(json["power"].get<double>() == doctest::Approx(picojoules * 1e-12 / (tp / 100e6)).scale(0));
}

TEST_CASE("the rate of arithmetic and the intensity count operations, however many one instruction does") {
    for (const char* core : {"", " --set core.fma=true", " --set core.fma=true --set core.simd=32"}) {
        const auto json = run_as_json(streamed + " --set clock_mhz=1" + core);
        CHECK(json["intensity"] == 2.0 * 16 * 256 / (64 * streamed_lines));
        CHECK(json["gflops"].get<double>() * json["seconds"].get<double>() * 1e9 == doctest::Approx(2 * 16 * 256));
    }
}

TEST_CASE("a small gain keeps two digits") {
    // A row takes 1,306 cycles on the baseline, and 1,001,306 here.
    CHECK_CONTAINS(output_of("spansim run matvec --cols 100 --baseline course --set scheduler.latency=1000000"),
                   "0.0013 over course");
}
