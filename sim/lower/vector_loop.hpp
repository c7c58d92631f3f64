#pragma once

#include "sim/lower/data_flow.hpp"

namespace spansim {

/// How a loop runs on vector registers.
struct VectorLoop {
    std::uint32_t lanes = 1;  ///< iterations that run together; 1 if the loop cannot be vectorised
    /// One update of each sum, product, maximum or minimum whose lanes must be joined after the loop.
    std::vector<const Statement*> reductions;
};

/// A counted loop of plain instructions is vectorised if each access is consecutive or unchanging, and if nothing
/// but a reduction carries a value from one iteration to a nearby one. `simd` is the bytes in a vector register.
VectorLoop vectorise_loop(const Statement& loop, std::span<const ArrayInfo> arrays, std::uint64_t simd);

/// The bytes that each lane of an instruction needs. Integer arithmetic is as narrow as the accesses that feed it,
/// since packed instructions widen their own products and sums.
std::uint64_t lane_bytes(const Instruction& instruction, std::span<const ArrayInfo> arrays);

}  // namespace spansim
