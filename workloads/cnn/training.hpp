#pragma once

// What `cnn` and `mnist-train` share: their options, and training itself.

#include <optional>

#include "isa/program.hpp"
#include "isa/workload.hpp"
#include "workloads/cnn/network.hpp"

namespace spansim::cnn {

/// `own`, then the options that `train` reads.
std::vector<Option> with_training_options(std::vector<Option> own, const nn::TrainingDefaults& defaults);

struct TrainingJob {
    Net net;
    Convolution convolution = Convolution::im2col;
    /// Without training rows, they are generated. Unless `has_values`, only their number is used.
    std::optional<Dataset> train = {}, test = {};
    bool has_values = true;
    std::optional<Weights> init = {};
    /// Writes the trained weights for `--save`.
    std::function<void(OutputFile&, const Weights&)> save = {};
};

/// Opens the file of `--save`, so that a bad path is refused before any work.
Outcome begin_training(const Program& program, const Arguments& arguments);

/// Trains, tests and saves, and adds to `outcome`. Throws ProgramFault if the loss stops being finite.
void train(Program& program, const Arguments& arguments, TrainingJob job, Outcome& outcome);

}  // namespace spansim::cnn
