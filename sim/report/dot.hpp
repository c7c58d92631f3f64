#pragma once

#include <string>
#include <vector>

#include "isa/record/recording.hpp"

namespace spansim {

/// A recording as a Graphviz digraph. `durations` are by profile, as `Simulator::durations` gives them. The `graph`
/// workload reads the text back to the same work, span, t1 and tp on ideal memory. Throws InputError past 5,000,000
/// tasks.
std::string to_dot(const Recording& recording, std::vector<Cycles> durations);

}  // namespace spansim
