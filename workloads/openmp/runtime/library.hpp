#pragma once

#include "workloads/openmp/runtime/trace.hpp"

namespace spansim::openmp {

/// Refuses the program if the functions that have neither source nor price took a real share of its time.
void judge_library_calls(const Trace& trace);

}  // namespace spansim::openmp
