#include "workloads/cnn/network.hpp"

#include <algorithm>

#include "workloads/cnn/layer.hpp"
#include "workloads/nn/training/loss.hpp"
#include "workloads/nn/training/optimizer.hpp"

namespace spansim::cnn {

nn::BatchGraph Network::batch_graph(const Dataset& data, std::int64_t batch) {
    nn::Net net(arrays_, {options_.tile, options_.training}), preparation(arrays_, {options_.tile});
    const Tensor input = net.buffers.add(nn::Role::input, "input", {batch, net_.input.size()});
    const auto shapes = net_.weight_shapes();
    std::vector<nn::ParameterGroup> layers;
    Tensor z = input;
    for (std::size_t m = 0; m < shapes.size(); ++m) {
        const bool convolves = m < net_.convolutions.size();
        const Layer layer(net, (convolves ? "conv" : "dense") + std::to_string(m + 1), shapes[m]);
        layers.push_back({{layer.name}, {layer.weights, layer.biases}});
        if (!convolves)
            z = dense_layer(layer, z, m + 1 < shapes.size());
        else if (options_.convolution == Convolution::im2col)
            z = im2col_layer(layer, z, net_.convolutions[m], preparation);
        else
            z = direct_layer(layer, z, net_.convolutions[m]);
    }
    const nn::LossTensors loss = nn::add_loss(net, options_.method.loss, z);
    std::optional<Array<float>> rates;
    if (options_.training) rates = net.buffers.array(nn::add_updates(net, options_.method, layers));

    Program& program = arrays_.program;
    if (values_.empty()) {
        for (const auto& [label, both] : layers) {
            values_.push_back({net.buffers.array(both[0]), net.buffers.array(both[1])});
            if (options_.training)
                gradients_.push_back(
                    {net.buffers.array(net.gradient(both[0])), net.buffers.array(net.gradient(both[1]))});
        }
        if (preparation.steps.size() > 0) program.run(preparation.finish());
    }
    const auto load_row = [&program, &data, features = net.buffers.array(input),
                           targets = net.buffers.array(loss.targets)](std::int64_t row, std::int64_t place) {
        const auto slot = [&](const Array<float>& array) {
            return program.write(array).subspan(place * array.shape()[1], array.shape()[1]);
        };
        data.features(row, slot(features));
        data.targets(row, slot(targets));
    };
    return {net.finish(), load_row, net.buffers.array(z), net.buffers.array(loss.losses), rates};
}

void Network::set_weights(const Weights& weights) {
    for (std::size_t m = 0; m < values_.size(); ++m) {
        std::ranges::copy(weights[m].weights, arrays_.program.write(values_[m][0]).begin());
        std::ranges::copy(weights[m].biases, arrays_.program.write(values_[m][1]).begin());
    }
}

Weights Network::read(const Parameters& parameters) const {
    const auto values = [&](const Array<float>& array) {
        const auto span = arrays_.program.read(array);
        return std::vector<float>(span.begin(), span.end());
    };
    Weights weights;
    for (const auto& [matrix, biases] : parameters) weights.push_back({values(matrix), values(biases)});
    return weights;
}

}  // namespace spansim::cnn
