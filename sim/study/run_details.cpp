#include "sim/study/run_details.hpp"

#include <tbb/parallel_invoke.h>

#include <algorithm>

#include "sim/study/timing_cost.hpp"

namespace spansim {

RunDetails gather_details(const Recording& recording, Engine engine, const Result& run,
                          std::optional<double> effort) {
    RunDetails details;
    if (recording.sequence.empty()) return details;
    if (!effort) effort = std::clamp(14 * TimingCost(recording, run).of(with_ideal_memory(run.machine)), 1e7, 2e8);
    tbb::parallel_invoke(
        [&] {
            details.graph = main_graph_of(recording, run.machine);
            details.schedule = schedule_of(recording, engine, run, details.graph, *effort);
        },
        [&] { details.scaling = scaling_of(recording, run, *effort); },
        [&] { details.sensitivity = sensitivity_of(recording, run, *effort); });
    return details;
}

}  // namespace spansim
