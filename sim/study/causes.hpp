#pragma once

// What holds a run back. The cycle account cannot tell: cores that a slow scheduler leaves idle look like too few
// instances. So a cause is measured by timing the run again without it.

#include <functional>
#include <vector>

#include "sim/result.hpp"

namespace spansim {

/// How much simulating of memory the search may do. Timings on ideal memory are always made.
enum class CauseEffort : std::uint8_t {
    quick,    ///< a few million accesses
    thorough  ///< ten times that, and at least one more timing of the whole run
};

/// Times the same job on another resolved machine. It may throw InputError.
using JobTimer = std::function<Result(const Machine&)>;

/// The causes whose removal would shorten `run`, the greatest saving first. The first also names the setting that
/// is most to blame. A saving that would take too long to time, or that no setting can bring about, is worked out
/// from `run` and from timings on ideal memory.
std::vector<CauseCost> find_causes(const Result& run, const Recording& recording, const JobTimer& time,
                                   CauseEffort effort);

/// Whether a step's wait for off-chip memory is set by the channel's bandwidth, and not by its latency.
bool is_bandwidth_bound(const StepResult& step, const Machine& machine);

}  // namespace spansim
