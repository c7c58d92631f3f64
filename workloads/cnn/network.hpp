#pragma once

#include "workloads/cnn/dataset.hpp"
#include "workloads/cnn/weights.hpp"
#include "workloads/nn/net.hpp"
#include "workloads/nn/training/epochs.hpp"

namespace spansim::cnn {

enum class Convolution : std::uint8_t { im2col, direct };

struct NetworkOptions {
    nn::Method method;
    Convolution convolution = Convolution::im2col;
    Tile tile = {};
    bool training = true;  ///< otherwise a batch ends with its loss
};

/// A net's arrays in a Program, and the graphs over them.
class Network {
public:
    Network(Program& program, Net net, const NetworkOptions& options)
        : arrays_(program), net_(std::move(net)), options_(options) {}

    /// The graph of a batch of rows of `data`, which must outlive it. The first call declares the arrays, so it
    /// must be for the largest batch; it also runs the steps that depend only on the shape.
    nn::BatchGraph batch_graph(const Dataset& data, std::int64_t batch);

    // These need an earlier call of `batch_graph`.
    void set_weights(const Weights& weights);
    Weights weights() const { return read(values_); }
    /// Of the last batch's mean loss, without the regulariser.
    Weights gradients() const { return read(gradients_); }

private:
    /// For each layer, its weights and its biases.
    using Parameters = std::vector<std::array<Array<float>, 2>>;

    Weights read(const Parameters& parameters) const;

    nn::Arrays arrays_;
    Net net_;
    NetworkOptions options_;
    Parameters values_, gradients_;
};

}  // namespace spansim::cnn
