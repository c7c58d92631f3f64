#pragma once

#include "workloads/nn/net.hpp"
#include "workloads/nn/training/method.hpp"

namespace spansim::nn {

struct LossTensors {
    Tensor targets;  ///< (row, class); for the host to fill
    Tensor losses;   ///< one for each row
};

/// Adds the loss of each row of `logits`, which are (row, class) with no element repeated. In training it goes on
/// to add the whole backward pass, for the mean of those losses.
LossTensors add_loss(Net& net, Loss kind, const Tensor& logits);

}  // namespace spansim::nn
