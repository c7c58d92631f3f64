#include "sim/study/figures.hpp"

#include <nlohmann/json.hpp>

#include "sim/report/csv.hpp"
#include "sim/report/json.hpp"
#include "sim/report/summary.hpp"
#include "sim/report/table.hpp"
#include "sim/study/energy.hpp"
#include "tests/cli/cli.hpp"

using namespace spansim;

namespace {

/// Two cores for 1,000 cycles at 1 MHz, on a job of 4 MiB that a store of 2 MiB cannot hold.
Result starved_run() {
    Result result;
    result.machine.cores = 2;
    result.machine.clock_mhz = 1;
    result.machine.memory.size = 2 * mebibyte;
    result.machine.memory.banks = 4;
    result.footprint = 4 * mebibyte;
    result.uses_offchip = true;
    result.t1 = 1500;
    result.tp = 1000;
    result.work = 600;
    result.ops[Op::fpfma] = 320;
    result.arithmetic.floats = 640;
    result.ops[Op::load] = 180;
    result.cycles = {
        .issuing = 500, .waiting = 100, .memory = 1000, .offchip = 700, .scheduler = 50, .too_few = 350};
    result.offchip = {4, 320};
    result.offchip_arrays = {{"weights", result.offchip}};
    StepResult& step = result.steps.emplace_back();
    step.step.name = "layer";
    step.t1 = result.t1;
    step.cycles = result.cycles;
    step.offchip = result.offchip;
    return result;
}

double figure(const Result& result, std::string_view name) { return number_named(result, name).value_or(-1); }

}  // namespace

TEST_CASE("the figures of off-chip memory follow their definitions") {
    Result result = starved_run();
    CHECK(figure(result, "work_speedup") == 0.6);
    CHECK(figure(result, "memory_conflict") == 300);
    CHECK(figure(result, "memory_offchip") == 700);
    CHECK(figure(result, "misses") == 4);
    CHECK(figure(result, "offchip_bytes") == 320);
    CHECK(figure(result, "intensity") == 2);
    result.offchip = {};
    CHECK_FALSE(number_named(result, "intensity"));
}

TEST_CASE("a fused multiply-add is two operations, one turn of the FPU, and by default two energies") {
    Result result = starved_run();
    CHECK(figure(result, "gflops") == doctest::Approx(640e3 / 1e9).scale(0));
    CHECK(figure(result, "fpu_utilisation") == 0.16);
    result.machine.energy.op[Op::fpmult] = 3;
    result.machine.energy.op[Op::fpadd] = 2;
    CHECK(figure(result, "energy") == 320 * 5);
    result.machine.energy.op[Op::fpfma] = 4;
    CHECK(figure(result, "energy") == 320 * 4);
}

TEST_CASE("energy charges for stalls, off-chip bytes and leakage") {
    Result result = starved_run();
    EnergySettings& energy = result.machine.energy;
    CHECK_FALSE(number_named(result, "power"));
    energy.idle = 1;
    CHECK(figure(result, "energy") == 350 + 1150);
    energy.stall = 2;
    energy.offchip = 10;
    energy.leakage = 0.5;
    CHECK(figure(result, "energy") == 350 + 2300 + 3200);
    CHECK_CONTAINS(missing_energy_settings(result).back(), "the area that energy.leakage needs");
    result.machine.area.core = 1;
    result.machine.area.memory = 3;
    CHECK(figure(result, "area") == 2 + 6);
    CHECK(missing_area_settings(result.machine) == std::vector<std::string>{"area.bank"});
    CHECK(figure(result, "energy") == 5850 + 4000);
    CHECK(figure(result, "power") == doctest::Approx(9850e-12 / 1e-3).scale(0));
}

TEST_CASE("every printer gives off-chip traffic by step, and JSON and the table by array") {
    const Result result = starved_run();
    const auto json = nlohmann::json::parse(to_json(result));
    CHECK(json["steps"][0]["tp_share"] == 1000);
    CHECK(json["steps"][0]["offchip_bytes"] == 320);
    CHECK(json["offchip_arrays"][0] == nlohmann::json{{"name", "weights"}, {"misses", 4}, {"offchip_bytes", 320}});
    const Columns columns({}, result, {&result.machine, 1});
    const auto step = test::csv_rows(step_csv_header(columns) + step_csv_rows({}, result)).at(0);
    CHECK(step.at("tp_share") == "1000");
    CHECK(step.at("memory_offchip") == "700");
    const std::string table = to_table(result);
    for (const char* part : {"320 B in 4 misses, 4.0% of the bandwidth", "0.60 over the work", "weights"})
        CHECK_CONTAINS(table, part);
}

TEST_CASE("the assumptions name the core, the arbiter, off-chip memory, the barrier and an estimate's error") {
    Result result = starved_run();
    result.machine.core.loops = Loops::hardware;
    result.machine.core.fma = true;
    result.machine.memory.arbiter = Arbitration::tree;
    result.machine.scheduler.barrier = 9;
    result.estimated = true;
    result.tp_error = 0.02;
    CHECK(assumptions(result) ==
          "serial cores (hardware loops, fused multiply-add), banked memory (4 banks, crossbar, tree arbiter), "
          "arrays off chip (2 MiB on chip, 64-byte lines, 8 ways, 8 bytes a cycle, latency 100), "
          "scheduler that takes time (barrier 9), estimated stalls (TP within 2.0%)");
    result.footprint = 0;
    CHECK_CONTAINS(assumptions(result), "memory.size has no effect");
}
