#pragma once

// Proofs, from subscripts alone, that accesses stay in bounds and apart. "May" means that no proof was found.

#include <span>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

/// coefficient x a variable that takes any value in [low, high]
struct Term {
    __int128_t coefficient = 0, low = 0, high = 0;
};

/// The elements that one load or store can touch, over all instances: constant + the terms.
struct Footprint {
    ArrayId array = 0;
    bool writes = false;
    std::int64_t constant = 0;
    std::vector<Term> axes;    ///< one for each instance axis
    std::vector<Term> others;  ///< loops and computed subscripts
    __int128_t first = 0, last = 0;
    bool may_leave_axis = false;  ///< an affine subscript may lie outside its own axis
};

/// Those of all accesses that can run.
std::vector<Footprint> footprints(const KernelCode& kernel);

bool may_leave_bounds(std::span<const Footprint> footprints, std::span<const ArrayInfo> arrays);

/// Whether one of two accesses writes an element that the other touches.
bool may_conflict(const Footprint& a, const Footprint& b);

/// The arrays on which two instances of one kernel may race.
std::vector<ArrayId> contested_arrays(std::span<const Footprint> footprints);

}  // namespace spansim
