#include "sim/study/roofline.hpp"

#include <algorithm>

#include "sim/study/figures.hpp"

namespace spansim {
namespace {

/// Operations a cycle on one core.
double peak_of(const CoreSettings& core, bool integers) {
    const auto rate = [&](Op op) {
        return fraction(1, core.pipeline == Pipeline::serial ? core.latency[op] : core.interval[op]);
    };
    // A vector holds a byte in each lane for integers, and four for floats.
    const auto lanes = static_cast<double>(std::max<std::uint64_t>(1, core.simd / (integers ? 1 : 4)));
    if (integers) return lanes * std::max(rate(Op::fxadd), rate(Op::fxmult));
    return lanes * std::max({rate(Op::fpadd), rate(Op::fpmult), core.fma ? 2 * rate(Op::fpfma) : 0});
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
