#pragma once

#include <vector>

#include "sim/result.hpp"

namespace spansim {

/// A forward step of a net, with the later steps that are named after it, as "conv1 gradient" is after "conv1".
struct NetLayer {
    std::vector<std::size_t> steps;  ///< positions in the result, the forward step first
    Cycles core_cycles = 0;
};

/// The costliest first. There are none unless most of the backward pass is named in that way.
std::vector<NetLayer> layers_of(const Result& result);

}  // namespace spansim
