#pragma once

// An ONNX file does not say which of its constants are weights, so that is told from the way in which nodes use
// them.

#include "workloads/onnx/outline.hpp"

namespace spansim::onnx_model {

/// A value that training keeps from step to step.
struct Kept {
    bool is_trained = true;  ///< otherwise a running statistic, which its node updates
    Axes order = {};         ///< in memory
};

/// Whether training keeps a float constant of the model. `is_stored` says that it is an initializer or a copy of
/// one; others count only if a layer takes them as its weights. `numbers` gives its elements.
std::optional<Kept> kept_in_training(const Outline& outline, const std::string& name, const Shape& shape,
                                     bool is_stored, const std::function<std::vector<double>()>& numbers);

}  // namespace spansim::onnx_model
