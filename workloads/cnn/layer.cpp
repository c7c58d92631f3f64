#include "workloads/cnn/layer.hpp"

namespace spansim::cnn {

Layer::Layer(nn::Net& net, std::string layer_name, const WeightShape& shape)
    : net(net),
      name(std::move(layer_name)),
      weights(net.variable(nn::Role::parameter, name + ".W", {shape.fan_in, shape.outputs})),
      biases(net.variable(nn::Role::parameter, name + ".b", {shape.outputs})) {}

Tensor Layer::variable(const std::string& suffix, const Shape& shape) const {
    return net.variable(nn::Role::activation, name + "." + suffix, shape);
}

void Layer::multiply(const std::string& step, const Tensor& x, const Tensor& s, bool relu, bool pooled) const {
    // The axes are (column, output, input).
    const nn::Reduction product{
        .operands = {weights.permuted({1, 0}).with_axis(0, x.shape[0]), x.with_axis(1, s.shape[1])},
        .kept = 2,
        .as_written = true};
    nn::write(net, s, nn::reduce(net, label(step, matrix_products), product));
    add_bias(s, relu);
    net.on_backward(s, [=, layer = *this] {
        nn::Net& net = layer.net;
        if (relu && !pooled) layer.add_relu_gradient(s);
        nn::add_operand_gradient(net, layer.label("weight gradient", matrix_products), product, 0, net.gradient(s));
        layer.add_bias_gradient(s);
        nn::add_operand_gradient(net, layer.label("input gradient", matrix_products), product, 1, net.gradient(s));
    });
}

void Layer::add_bias(const Tensor& s, bool relu) const {
    const nn::Formula formula{[relu](const nn::Operands& x) {
        const nn::Scalar sum = nn::plus.value(x);
        return relu ? nn::relu.value({{sum}}) : sum;
    }};
    nn::write(
        net, s,
        nn::apply(net, label(relu ? "bias+ReLU" : "bias"), formula, {value_of(net, s), value_of(net, biases)}));
}

void Layer::add_relu_gradient(const Tensor& z) const {
    const Tensor dz = net.gradient(z);
    nn::write(
        net, dz,
        nn::apply(net, label("ReLU gradient"), {nn::relu.gradients[0]}, {value_of(net, z), value_of(net, dz)}));
}

void Layer::add_bias_gradient(const Tensor& s) const {
    nn::add_gradient(net, label("bias gradient"), biases.with_axis(0, s.shape[0]),
                     {.operands = {net.gradient(s)}, .as_written = true});
}

Tensor dense_layer(const Layer& layer, const Tensor& input, bool relu) {
    const std::int64_t batch = input.shape[0];
    Tensor z = layer.variable("Z", {batch, layer.weights.shape[1]});
    layer.multiply("W Z", input.reshaped({batch, layer.weights.shape[0]}), z, relu);
    return z;
}

}  // namespace spansim::cnn
