#include "workloads/cnn/convolution.hpp"

namespace spansim::cnn {
namespace {

/// The positions that some pool window covers.
Plane covered(const ConvolutionShape& shape) {
    const Plane pooled = shape.output().plane;
    return {pooled.columns * shape.pool.columns, pooled.rows * shape.pool.rows};
}

class DirectLayer : public ConvolutionLayer {
public:
    DirectLayer(const Layer& layer, const Tensor& input, const ConvolutionShape& shape)
        : ConvolutionLayer(layer, input, shape, covered(shape)),
          filters_(
              weights.reshaped({shape.input.channels, shape.filter.columns, shape.filter.rows, shape.filters})) {}

    // Sums run in the order of W's columns, as in W phi: other rounding could pick another winner of a near tie.
    void convolve() const {
        // The axes are (instance, column, row, filter, channel, filter column, filter row).
        const Tensor z = patches(padded, {1, 1}).permuted({0, 1, 2, 6, 4, 5}).with_axis(3, shape.filters);
        const nn::Reduction product{
            .operands = {filters_.permuted({3, 0, 1, 2}).broadcast(z.shape), z}, .kept = 4, .as_written = true};
        nn::write(net, s, nn::reduce(net, label("convolve", matrix_products), product, s.shape));
    }

    // dS is 0 but at the winners, where it is the pooled gradient: so that stands in for it.
    void backward() const {
        const Tensor z = pooled.reshaped({batch * shape.output().plane.size(), shape.filters});
        add_relu_gradient(z);
        gather_weight_gradient();
        add_bias_gradient(z);
        if (net.needs_gradient(padded)) scatter_input_gradient();
    }

private:
    /// What the filter covers of a padded array, as (instance, column, row, winner, filter column, filter row,
    /// channel), where a step in column or row is one `window` of positions.
    Tensor patches(Tensor like_padded, const Plane& window) const {
        const auto row = shape.input.channels;
        const auto column = shape.padded().plane.rows * row;
        const auto places = winner_offset(window.columns - 1, window.rows - 1).affine().constant + 1;
        like_padded.shape = {batch,
                             positions.columns / window.columns,
                             positions.rows / window.rows,
                             places,
                             shape.filter.columns,
                             shape.filter.rows,
                             shape.input.channels};
        like_padded.strides = {shape.padded().size(),
                               window.columns * shape.stride * column,
                               window.rows * shape.stride * row,
                               row,
                               column,
                               row,
                               1};
        return like_padded;
    }

    // dW(filter) = the sum over the filter's winners of dZ x the patch that won
    void gather_weight_gradient() const {
        const auto z = patches(padded, shape.pool).array();
        const auto dz = net.gradient(pooled).array(), dw = net.gradient(filters_).array();
        const Plane plane = shape.output().plane;
        const auto kernel = [&](Kernel& k, At filter, At kx, At ky, At c) {
            Float sum = 0;
            loops(k, {batch, plane.columns, plane.rows}, [&](At i, At x, At y) {
                sum += dz(i, x, y, filter) *
                       (pools() ? z(i, x, y, winners(i, x, y, filter), kx, ky, c) : z(i, x, y, 0, kx, ky, c));
            });
            dw(c, kx, ky, filter) = sum;
        };
        const nn::Label step = label("weight gradient", matrix_products);
        const Tile& tile = net.options.tile;
        net.begin_gradient(step, weights, true);
        net.add(
            step,
            nn::Net::record({shape.filters, shape.filter.columns, shape.filter.rows, shape.input.channels}, kernel),
            {tile.rows, 1, 1, tile.columns});
    }

    // dpad(Z) at each patch that won += dZ x W(filter). An instance owns a whole channel of one image.
    void scatter_input_gradient() const {
        const auto all = net.gradient(padded).array(), dx = patches(net.gradient(padded), shape.pool).array();
        const auto dz = net.gradient(pooled).array(), w = filters_.array();
        const Plane plane = shape.output().plane;
        const Plane& taps = shape.filter;
        const auto from_winners = [&](Kernel& k, At i, At c) {
            loops(k, {plane.columns, plane.rows, shape.filters}, [&](At x, At y, At filter) {
                const Float v = dz(i, x, y, filter);
                const Int winner = winners(i, x, y, filter);
                loops(k, {taps.columns, taps.rows},
                      [&](At kx, At ky) { dx(i, x, y, winner, kx, ky, c) += v * w(c, kx, ky, filter); });
            });
        };
        // Without pooling all filters share a patch, so their sum can stay in a register.
        const auto from_all = [&](Kernel& k, At i, At c) {
            loops(k, {plane.columns, plane.rows, taps.columns, taps.rows}, [&](At x, At y, At kx, At ky) {
                Float sum = 0;
                k.loop(shape.filters, [&](At filter) { sum += dz(i, x, y, filter) * w(c, kx, ky, filter); });
                dx(i, x, y, 0, kx, ky, c) += sum;
            });
        };
        const auto kernel = [&](Kernel& k, At i, At c) {
            k.loop(padded.shape[1], [&](At pixel) { all(i, pixel, c) = 0; });
            pools() ? from_winners(k, i, c) : from_all(k, i, c);
        };
        const nn::Label step = label("input gradient", matrix_products);
        const Tile& tile = net.options.tile;
        net.begin_gradient(step, padded, true);
        net.add(step, nn::Net::record({batch, shape.input.channels}, kernel), {tile.rows, tile.columns});
    }

    Tensor filters_;  ///< W as (channel, filter column, filter row, filter)
};

}  // namespace

Tensor direct_layer(const Layer& parameters, const Tensor& input, const ConvolutionShape& shape) {
    const DirectLayer layer(parameters, input, shape);
    layer.pad();
    layer.convolve();
    layer.add_bias(layer.s, true);
    if (layer.pools()) layer.pool();
    layer.net.on_backward(layer.pooled, [layer] { layer.backward(); });
    return layer.pooled;
}

}  // namespace spansim::cnn
