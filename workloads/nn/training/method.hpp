#pragma once

#include <cstdint>
#include <limits>

namespace spansim::nn {

enum class Loss : std::uint8_t { square, bce, softmax };
enum class Optimizer : std::uint8_t { sgd, adam };

/// The choices that decide which instructions follow a net's forward pass.
struct Method {
    Loss loss = Loss::square;
    Optimizer optimizer = Optimizer::sgd;
    double momentum = 0;                                 ///< for Adam, beta 1
    double c = std::numeric_limits<double>::infinity();  ///< the objective is theta^T theta / 2C + the mean loss
};

}  // namespace spansim::nn
