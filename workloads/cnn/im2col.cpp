#include "workloads/cnn/convolution.hpp"

namespace spansim::cnn {
namespace {

using Integers = Array<std::int32_t>;

/// The linear indices of phi(Z) in a padded Z of some number of channels, as (position, row of phi): simpleNN's
/// find_index_phiZ, from 0. Their steps go to `preparation`, after the step `previous`, which then becomes the
/// last.
Integers phi_indices(const ConvolutionLayer& layer, const std::string& name, std::int64_t channels,
                     nn::Net& preparation, std::vector<std::size_t>& previous) {
    const ConvolutionShape& shape = layer.shape;
    const Plane& filter = shape.filter;
    const Plane& positions = layer.positions;
    const Shape table_shape{positions.size(), channels * filter.size()};
    const auto add = [&](nn::Net& net, const std::string& suffix, const Shape& extents) {
        const Tensor tensor =
            net.buffers.add(nn::Role::activation, layer.name + name + suffix, extents, ElementType::int32);
        return tensor.array<std::int32_t>();
    };
    const Integers first = add(preparation, ".first", {table_shape[1]});
    const Integers offsets = add(preparation, ".offsets", {table_shape[0]});
    const Integers table = add(preparation, "", table_shape);

    const nn::Label label = layer.label("phi indices", index_generation);
    const auto linear = [&](At x, At y) { return (x * shape.padded().plane.rows + y) * channels; };
    // Equation (9): phi's first column.
    preparation.parallel(
        label, {channels, filter.columns, filter.rows},
        [&](Kernel&, At c, At x, At y) { first((c * filter.columns + x) * filter.rows + y) = linear(x, y) + c; },
        previous);
    // Equation (10): how far each column is from the first.
    preparation.parallel(
        label, {positions.columns, positions.rows},
        [&](Kernel&, At x, At y) { offsets(x * positions.rows + y) = linear(x, y) * shape.stride; },
        {preparation.steps.size() - 1});
    // Equation (11): their outer sum.
    preparation.parallel(label, {table_shape[0], table_shape[1]},
                         [&](Kernel&, At position, At in) { table(position, in) = offsets(position) + first(in); });
    previous = {preparation.steps.size() - 1};
    return add(layer.net, "", table_shape);
}

// dS = (dZ I[Z > 0])^T P_pool, equation (3). An instance owns a window; positions in none stay 0.
void add_unpooling(const ConvolutionLayer& layer) {
    nn::Net& net = layer.net;
    const ConvolutionShape& shape = layer.shape;
    const auto windows = layer.pool_windows(net.gradient(layer.s));
    const auto z = layer.pooled.array(), dz = net.gradient(layer.pooled).array();
    const auto kernel = [&](Kernel& k, At i, At x, At y, At filter) {
        const Float v = select(z(i, x, y, filter) > 0, dz(i, x, y, filter), 0);
        const Int winner = layer.winners(i, x, y, filter);
        loops(k, {shape.pool.columns, shape.pool.rows}, [&](At column, At row) {
            windows(i, x, y, column, row, filter) = select(winner == layer.winner_offset(column, row), v, 0);
        });
    };
    const Plane plane = shape.output().plane;
    const nn::Label label = layer.label("vTP pool", vtp_products);
    net.begin_gradient(label, layer.s, true);
    net.parallel(label, {layer.batch, plane.columns, plane.rows, shape.filters}, kernel);
}

// dpad(Z) = dphi^T P_phi, in equation (5). Windows overlap, so an instance owns a whole channel of one image.
void add_unfolding(const ConvolutionLayer& layer, const Tensor& phi, const Integers& pixels) {
    nn::Net& net = layer.net;
    const auto channels = layer.shape.input.channels, taps = layer.shape.filter.size();
    const auto dphi = net.gradient(phi).array().reshaped({layer.batch, layer.positions.size(), channels, taps});
    const auto dz = net.gradient(layer.padded).array();
    const auto kernel = [&](Kernel& k, At i, At c) {
        k.loop(layer.padded.shape[1], [&](At pixel) { dz(i, pixel, c) = 0; });
        loops(k, {layer.positions.size(), taps},
              [&](At position, At tap) { dz(i, pixels(position, tap), c) += dphi(i, position, c, tap); });
    };
    const nn::Label label = layer.label("vTP phi", vtp_products);
    net.begin_gradient(label, layer.padded, true);
    net.parallel(label, {layer.batch, channels}, kernel);
}

}  // namespace

// S = W phi(pad(Z)), equation (1)
Tensor im2col_layer(const Layer& parameters, const Tensor& input, const ConvolutionShape& shape,
                    nn::Net& preparation) {
    const ConvolutionLayer layer(parameters, input, shape, shape.convolved());
    nn::Net& net = layer.net;
    const std::int64_t batch = layer.batch, positions = layer.positions.size();
    const Tensor phi = layer.variable("phi", {batch * positions, shape.fan_in()});
    std::vector<std::size_t> previous;
    const Integers elements = phi_indices(layer, ".indices", shape.input.channels, preparation, previous);

    layer.pad();
    const auto z = layer.padded.array().reshaped({batch, shape.padded().size()});
    const auto columns = phi.array().reshaped({batch, positions, shape.fan_in()});
    net.parallel(layer.label("phi(Z)"), {batch, positions, shape.fan_in()}, [&](Kernel&, At i, At position, At in) {
        columns(i, position, in) = z(i, elements(position, in));
    });
    if (net.needs_gradient(input)) {
        const Integers pixels = phi_indices(layer, ".pixels", 1, preparation, previous);
        net.on_backward(phi, [=] { add_unfolding(layer, phi, pixels); });
    }
    layer.multiply("W phi", phi, layer.s, true, layer.pools());
    if (layer.pools()) {
        layer.pool();
        net.on_backward(layer.pooled, [=] { add_unpooling(layer); });
    }
    return layer.pooled;
}

}  // namespace spansim::cnn
