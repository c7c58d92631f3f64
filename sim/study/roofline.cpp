#include "sim/study/roofline.hpp"

#include <algorithm>

#include "sim/study/figures.hpp"

namespace spansim {
namespace {

/// The most operations a cycle that one core's adders and multipliers can do.
double peak_of(const CoreSettings& core, bool integers) {
    std::vector<Op> ops = integers ? std::vector{Op::fxadd, Op::fxmult} : std::vector{Op::fpadd, Op::fpmult};
    if (!integers && core.fma) ops.insert(ops.begin(), Op::fpfma);
    const bool is_serial = core.pipeline == Pipeline::serial;
    const bool units_overlap = !is_serial && (integers || !core.one_fpu);

    // A core issues one instruction a cycle. Units that overlap share those cycles, the fused one first.
    double peak = 0, free_cycles = 1;
    for (const Op op : ops) {
        const double issued = std::min(free_cycles, fraction(1, is_serial ? core.latency[op] : core.interval[op]));
        const double operations = op == Op::fpfma ? 2 * issued : issued;
        peak = units_overlap ? peak + operations : std::max(peak, operations);
        if (units_overlap) free_cycles -= issued;
    }
    const std::uint64_t lane_bytes = integers ? 1 : sizeof(float);
    return peak * static_cast<double>(std::max<std::uint64_t>(1, core.simd / lane_bytes));
}

}  // namespace

Roofline roofline_of(const Result& run) {
    const Machine& machine = run.machine;
    Roofline roofline;
    roofline.counts_integers = run.arithmetic.integers > run.arithmetic.floats;
    roofline.peak = static_cast<double>(machine.cores) * peak_of(machine.core, roofline.counts_integers);
    roofline.bandwidth = machine.offchip.bandwidth;
    for (const std::size_t index : costliest(run.steps, run.steps.size())) {
        const StepResult& step = run.steps[index];
        const std::uint64_t operations =
            roofline.counts_integers ? step.arithmetic.integers : step.arithmetic.floats;
        if (operations == 0 || step.offchip.bytes == 0) continue;
        roofline.points.push_back({index, fraction(operations, step.offchip.bytes),
                                   static_cast<double>(operations) / tp_share(step, machine.cores)});
    }
    return roofline;
}

}  // namespace spansim
