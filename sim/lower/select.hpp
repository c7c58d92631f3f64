#pragma once

#include <span>

#include "sim/lower/core_code.hpp"
#include "sim/machine/machine.hpp"

namespace spansim {

struct Selection {
    CoreBlock body;
    std::vector<RegisterKind> kinds;  ///< by CoreRegister
};

/// Instruction selection: the core's instructions for a kernel, in the kernel's order and with as many registers as
/// they like. Loops are unrolled and vectorised here.
Selection select_instructions(const KernelCode& kernel, std::span<const ArrayInfo> arrays,
                              const CoreSettings& core);

}  // namespace spansim
