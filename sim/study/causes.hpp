#pragma once

// What holds a run back. The cycle account cannot tell: cores that a slow scheduler leaves idle look like too few
// instances. So a cause is measured by timing the run again without it.

#include <vector>

#include "sim/study/retimer.hpp"

namespace spansim {

/// How much simulating of memory the search may do. Timings on ideal memory are always made.
enum class CauseEffort : std::uint8_t {
    quick,    ///< 4 million accesses, or 16 million if causes compete
    thorough  ///< 40 million
};

/// A share of a run's cycles that is too small to be worth chasing.
inline constexpr double slight_share = 0.01;

inline bool is_notable(const CauseCost& cost, const Result& run) {
    return static_cast<double>(cost.saving) >= slight_share * static_cast<double>(run.tp);
}

/// The causes whose removal would shorten `run`, the greatest saving first. The first also names the setting that
/// is most to blame. A saving that would take too long to time, or that no setting can bring about, is worked out
/// from `run` and from timings on ideal memory.
std::vector<CauseCost> find_causes(const Result& run, const JobTimer& timer, const TimingCost& cost,
                                   CauseEffort effort);

}  // namespace spansim
