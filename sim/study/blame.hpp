#pragma once

// Narrowing a cause down to the one setting that is most to blame for it.

#include "sim/study/retimer.hpp"

namespace spansim {

/// Fills in the cause's `setting`, and `better_value` where one was timed. It leaves them empty if no setting
/// stands out.
void blame_setting(CauseCost& cost, const Result& run, Retimer& retimer);

/// Whether a step's wait for off-chip memory is set by the channel's bandwidth, and not by its latency.
bool is_bandwidth_bound(const StepResult& step, const Machine& machine);

}  // namespace spansim
