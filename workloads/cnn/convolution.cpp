#include "workloads/cnn/convolution.hpp"

namespace spansim::cnn {
namespace {

Shape batch_of(std::int64_t instances, const Volume& volume) {
    return {instances, volume.plane.columns, volume.plane.rows, volume.channels};
}

}  // namespace

ConvolutionLayer::ConvolutionLayer(const Layer& layer, const Tensor& z, const ConvolutionShape& shape,
                                   const Plane& convolved)
    : Layer(layer),
      shape(shape),
      positions(convolved),
      batch(z.shape[0]),
      input(z.reshaped(batch_of(batch, shape.input))) {
    const Shape padded_shape{batch, shape.padded().plane.size(), shape.input.channels};
    const Shape pooled_shape = batch_of(batch, shape.output());
    padded = shape.padding.columns > 0 ? variable("padded", padded_shape) : input.reshaped(padded_shape);
    s = variable("S", {batch * positions.size(), shape.filters});
    pooled = pools() ? variable("Z", pooled_shape) : s.reshaped(pooled_shape);
    if (pools())
        winners = net.buffers.add(nn::Role::activation, name + ".winners", pooled_shape, ElementType::int32)
                      .array<std::int32_t>();
}

// Nothing ever writes the border, so it stays 0.
void ConvolutionLayer::pad() const {
    if (shape.padding.columns == 0) return;
    const Tensor inside = padded.reshaped(batch_of(batch, shape.padded()))
                              .sliced(1, shape.padding.columns, shape.input.plane.columns)
                              .sliced(2, shape.padding.rows, shape.input.plane.rows);
    nn::write(net, inside, nn::apply(net, label("pad"), nn::identity, {value_of(net, input)}));
    if (!net.needs_gradient(input)) return;
    net.on_backward(padded, [inside, layer = *this] {
        nn::add_gradient(layer.net, layer.label("vTP pad", vtp_products), layer.input,
                         {{layer.net.gradient(inside)}});
    });
}

// Z = the largest of each window of S, equation (2). ReLU has left nothing below 0, and a tie goes to the first.
void ConvolutionLayer::pool() const {
    const auto windows = pool_windows(s);
    const Plane plane = shape.output().plane;
    net.parallel(label("max-pool"), {batch, plane.columns, plane.rows, shape.filters},
                 [&](Kernel& k, At i, At x, At y, At filter) {
                     Float best = 0;
                     Int winner = 0;
                     loops(k, {shape.pool.columns, shape.pool.rows}, [&](At column, At row) {
                         const Float value = windows(i, x, y, column, row, filter);
                         winner = select_int(value > best, winner_offset(column, row), winner);
                         best = max(value, best);
                     });
                     pooled.array()(i, x, y, filter) = best;
                     winners(i, x, y, filter) = winner;
                 });
}

Array<float> ConvolutionLayer::pool_windows(const Tensor& like_s) const {
    const Plane plane = shape.output().plane;
    const Plane& window = shape.pool;
    const auto row = shape.filters;
    const auto column = positions.rows * row;
    return like_s.array().with_strides(
        {batch, plane.columns, plane.rows, window.columns, window.rows, shape.filters},
        {positions.columns * column, window.columns * column, window.rows * row, column, row, 1});
}

Index ConvolutionLayer::winner_offset(At column, At row) const {
    return (column * shape.padded().plane.rows + row) * shape.stride;
}

}  // namespace spansim::cnn
