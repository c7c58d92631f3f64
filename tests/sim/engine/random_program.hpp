#pragma once

#include <string>
#include <vector>

#include "isa/record/recording.hpp"
#include "isa/support/random.hpp"

namespace spansim::test {

/// Runs of one graph, and the contents of its arrays, on which alone its addresses and branches depend.
struct RandomProgram {
    Recording recording;
    std::vector<std::vector<std::byte>> memory;  ///< by array
};

/// A few tasks with affine, byte and gathered accesses, conditions, exits, and short, long and computed loops.
RandomProgram random_program(Random& random, std::uint64_t runs = 1);

/// Settings of a small banked machine, for `machine_with`.
std::string random_banked_settings(Random& random);
/// Settings to append to those, which put a random program off chip.
std::string random_offchip_settings(Random& random);

}  // namespace spansim::test
