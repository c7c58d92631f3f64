#pragma once

#include "workloads/onnx/feeds.hpp"

namespace spansim::onnx_model {

/// Each of these runs a model as the options ask, and adds its results, notes and files to `outcome`.
void infer(Program& program, const Arguments& arguments, const Model& model, Outcome& outcome);
void train(Program& program, const Arguments& arguments, const Model& model, Outcome& outcome);

}  // namespace spansim::onnx_model
