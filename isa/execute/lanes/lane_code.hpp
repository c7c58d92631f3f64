#pragma once

#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

/// A register with a lane for each instance of a tile. The kernel's own come first, then literals and indices.
using Slot = std::uint32_t;

struct CountedLoop {
    IndexId index = 0;
    std::int64_t trips = 0;
};

/// A nest of loops whose whole body is sum += factor x factor, or sum += factor, on arrays that the kernel only
/// reads.
struct Contraction {
    std::vector<CountedLoop> loops;
    std::vector<std::size_t> factors;  ///< in LaneCode::accesses
    Slot sum = 0;
    std::int64_t depth = 1;  ///< the product of the trips
};

struct LaneStep {
    enum class Kind : std::uint8_t { compute, load, store, loop };

    Kind kind = Kind::compute;
    Opcode opcode = Opcode::imove;
    Slot result = 0;
    std::array<Slot, 3> operands{};
    std::size_t access = 0;  ///< in LaneCode::accesses
    CountedLoop loop;
    std::vector<LaneStep> body;
    std::optional<std::size_t> contraction;  ///< in LaneCode::contractions, if the loop is one
};

/// A static kernel with every operand in a slot.
struct LaneCode {
    /// Loops that make up the whole kernel become further axes, where their iterations are independent.
    explicit LaneCode(KernelCode kernel);

    std::vector<std::int64_t> extents;
    std::vector<LaneStep> steps;
    std::vector<Access> accesses;
    std::vector<Contraction> contractions;
    std::vector<std::pair<Slot, Word>> literals;
    std::vector<std::optional<Slot>> index_slots;  ///< by IndexId, for the indices that are used as values
    Slot slot_count = 0;
};

}  // namespace spansim
