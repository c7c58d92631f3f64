#include "sim/settings.hpp"
#include "sim/simulator.hpp"
#include "tests/workloads/onnx/models.hpp"

namespace spansim::test {
namespace {

/// On one core of `pulp-like`, with no banks.
Result timed(const TestModel& model, const std::string& key, const std::string& value) {
    Machine machine = load_machine("pulp-like");
    for (const auto& [name, text] : Options{{"cores", "1"},
                                            {"memory.size", "0"},
                                            {"memory.banks_per_core", "0"},
                                            {"memory.banks", "0"},
                                            {key, value}})
        setting(name).set(machine, text);
    const OnnxRun run = model.run({}, {Runs::none, Runs::all});
    return Simulator(run.recording, Engine::exact).time(resolved(machine));
}

TEST_CASE("onnx: four bytes to a register make a quantised convolution over three times as fast") {
    const TestModel model(R"((uint8[1,64,6,6] x, float[8,64,3,3] w) => (uint8 y) {
        s = Constant<value = float {0.03125}>()
        z = Constant<value = uint8 {100}>()
        wz = Constant<value = int8 {0}>()
        xd = DequantizeLinear(x, s, z)
        wq = QuantizeLinear(w, s, wz)
        wd = DequantizeLinear(wq, s, wz)
        conv = Conv<pads = [1,1,1,1]>(xd, wd)
        y = QuantizeLinear(conv, s, z)
    })");
    CHECK(timed(model, "core.simd", "0").tp > 3 * timed(model, "core.simd", "4").tp);
}

TEST_CASE("onnx: weights that do not fit on the chip are fetched once, not once for each tile of rows") {
    const TestModel model("(float[16,32] x, float[32,512] w) => (float y) { y = MatMul(x, w) }");
    // The result is fetched, and written back at most once.
    constexpr std::uint64_t each_once = 4 * (16 * 32 + 32 * 512 + 2 * 16 * 512);
    CHECK(timed(model, "memory.size", "32KiB").offchip.bytes <= each_once);
}

}  // namespace
}  // namespace spansim::test
