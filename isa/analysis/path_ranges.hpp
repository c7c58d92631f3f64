#pragma once

#include <functional>
#include <span>

#include "isa/code/code.hpp"

namespace spansim {

/// Called with consecutive instances and the Path that they all take. The Path is null for a single instance about
/// which nothing could be proved.
using PathRangeVisitor = std::function<void(std::uint64_t first, std::uint64_t count, const Path* path)>;

/// Divides a kernel's instances, in order, into ranges that are proved to take one Path and to keep their
/// subscripts in bounds. It reads no array. A guard on an index, such as i > 0, takes time in proportion to the
/// logarithm of the instances.
void for_each_path_range(const KernelCode& kernel, std::span<const ArrayInfo> arrays,
                         const PathRangeVisitor& visit);

}  // namespace spansim
