#pragma once

// The compiler. A kernel and a core's settings give the instructions that this core runs, in order.

#include <span>

#include "sim/lower/reorder.hpp"

namespace spansim {

/// Selects instructions, allocates registers, and schedules for `model` if there is one. The kernel must outlive
/// the result.
CoreProgram lower(const KernelCode& kernel, std::span<const ArrayInfo> arrays, const CoreSettings& core,
                  IssueModel* model);

}  // namespace spansim
