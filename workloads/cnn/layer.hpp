#pragma once

// Layers, in the notation of simpleNN's lectures. Their matrices are column-major, so here a matrix's subscripts
// are (column, row): Z(instance and pixel, channel) and W(input, output).

#include "workloads/cnn/net.hpp"
#include "workloads/nn/value.hpp"

namespace spansim::cnn {

using nn::At;
using nn::Tensor;

/// The classes of operation that results total across layers.
inline constexpr const char* index_generation = "index generation";
inline constexpr const char* matrix_products = "matrix products";
inline constexpr const char* vtp_products = "v^T P";

/// A layer's parameters, and the steps that all kinds of layer share.
struct Layer {
    Layer(nn::Net& net, std::string name, const WeightShape& shape);

    nn::Label label(const std::string& step, const std::string& group = "") const {
        return {name + " " + step, group};
    }
    /// An array of activations, named after the layer.
    Tensor variable(const std::string& suffix, const Shape& shape) const;

    /// S = W X as the step `step`, and then `add_bias`. Its gradients are equation (4) and the product in equation
    /// (5). With `pooled`, the pool's gradient takes the place of ReLU's.
    void multiply(const std::string& step, const Tensor& x, const Tensor& s, bool relu, bool pooled = false) const;
    /// S = S + b, or max(S + b, 0)
    void add_bias(const Tensor& s, bool relu) const;
    /// dZ = dZ I[Z > 0]
    void add_relu_gradient(const Tensor& z) const;
    /// db = the sum of dS's columns
    void add_bias_gradient(const Tensor& s) const;

    nn::Net& net;
    std::string name;
    Tensor weights, biases;
};

// Each of these adds a layer to its net, and gives the layer's output. An input's first axis is the instance.

Tensor dense_layer(const Layer& layer, const Tensor& input, bool relu);
/// As the lectures do it: phi(Z) is stored, and both passes are matrix products. The steps that make phi's indices
/// go to `preparation`.
Tensor im2col_layer(const Layer& layer, const Tensor& input, const ConvolutionShape& shape, nn::Net& preparation);
/// With no phi, and a backward pass that visits only the pooling winners.
Tensor direct_layer(const Layer& layer, const Tensor& input, const ConvolutionShape& shape);

}  // namespace spansim::cnn
