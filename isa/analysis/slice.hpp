#pragma once

#include <span>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

/// The part of a kernel that something depends on. It takes the same Path as the whole.
struct Slice {
    KernelCode code;
    std::vector<ArrayId> arrays_read;
    bool writes = false;  ///< the kernel stores to one of `arrays_read`
};

/// What decides the Path.
Slice control_slice(const KernelCode& kernel);

/// What decides the Path and the computed subscripts. A gather or scatter that is not itself needed stays as a
/// move that keeps its Access, so that an interpreter still sees every offset.
Slice address_slice(const KernelCode& kernel);

/// The arrays whose contents can reach a computed subscript of these kernels, in whatever order they run; sorted.
std::vector<ArrayId> address_sources(std::span<const KernelCode> kernels);

}  // namespace spansim
