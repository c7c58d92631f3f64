#pragma once

#include <string>
#include <vector>

#include "isa/record/recording.hpp"
#include "isa/support/random.hpp"

namespace spansim::test {

/// One run of a graph, and the contents of its arrays, on which alone its addresses and branches depend.
struct RandomProgram {
    Recording recording;
    std::vector<std::vector<std::byte>> memory;  ///< by array
};

/// A few tasks with affine, byte and gathered accesses, conditions, exits, and short, long and computed loops.
RandomProgram random_program(Random& random);

/// Settings of a small banked machine, for `machine_with`.
std::string random_banked_settings(Random& random);

}  // namespace spansim::test
