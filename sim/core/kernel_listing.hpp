#pragma once

#include <string>

#include "sim/machine/machine.hpp"

namespace spansim {

/// Each step's kernels as the machine's cores run them on ideal memory: every instruction's issue cycle, and what
/// it waited for.
std::string kernel_listing(const Recording& recording, const Machine& machine);

}  // namespace spansim
