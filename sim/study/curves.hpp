#pragma once

// A run timed again on other machines, for the curves of a report. The timings use all host threads, and each curve
// costs at most `effort`, in the units of TimingCost.

#include <string>
#include <vector>

#include "sim/result.hpp"

namespace spansim {

struct ScalingPoint {
    std::uint64_t cores = 1;
    Cycles tp = 0;
};

/// TP against the number of cores, which rises along each curve.
struct Scaling {
    std::vector<ScalingPoint> ideal_memory;  ///< at the run's cores and at powers of two
    std::vector<ScalingPoint> real_memory;   ///< near the run's cores; empty if its memory is ideal
    bool is_thinned = false;                 ///< whether powers of two were left out to save time
};

/// What one more cycle on each latency does, on ideal memory.
struct Sensitivity {
    Cycles base_tp = 0;
    std::vector<std::pair<std::string, Cycles>> tp_by_key;  ///< empty if the timings would take too long
};

/// `run` is a result of the recording. One that holds for a single number of cores has no Scaling.
Scaling scaling_of(const Recording& recording, const Result& run, double effort);
Sensitivity sensitivity_of(const Recording& recording, const Result& run, double effort);

}  // namespace spansim
