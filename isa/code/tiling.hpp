#pragma once

#include <span>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

/// Unroll-and-jam. Gives kernels whose instances each do the work of a block of `kernel`'s, `factors` long along
/// its axes: first the kernel of the whole blocks, then one for each kind of block that an edge cuts short. In any
/// order they compute what `kernel` does, provided that it has no race.
///
/// The copies of an instruction stand side by side, the last axis fastest. Copies that would give the same value
/// stand once. A kernel that is not static, or has no factor above 1, is given back as it is. No kernel given has
/// Access::checked.
std::vector<KernelCode> tiled(const KernelCode& kernel, std::span<const std::int64_t> factors);

}  // namespace spansim
