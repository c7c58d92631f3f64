#pragma once

#include <string>

#include "sim/machine/machine.hpp"

namespace spansim {

/// A recording as a Graphviz digraph, with each instance's cycles on the machine's cores and ideal memory.
/// The `graph` workload reads it back to the same work, span, t1 and tp on ideal memory.
/// The machine must be resolved. Throws InputError past 5,000,000 tasks.
std::string to_dot(const Recording& recording, const Machine& machine);

}  // namespace spansim
