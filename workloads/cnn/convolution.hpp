#pragma once

#include <algorithm>

#include "workloads/cnn/layer.hpp"

namespace spansim::cnn {

/// What both ways to convolve share: padding before, and pooling after.
struct ConvolutionLayer : Layer {
    /// S holds the positions in `convolved`, which may leave out those that no pool window covers.
    ConvolutionLayer(const Layer& layer, const Tensor& input, const ConvolutionShape& shape,
                     const Plane& convolved);

    /// pad(Z), with the gradient dZ = dpad(Z)^T P_pad, the end of equation (5).
    void pad() const;
    /// The forward step alone.
    void pool() const;

    bool pools() const { return shape.pool.size() > 1; }
    /// An array of S's shape, seen as (instance, pooled column, pooled row, window column, window row, filter).
    Array<float> pool_windows(const Tensor& like_s) const;
    /// How many pixels of the padded input lie between the filter's place for the first position of a pool window
    /// and for this one. Winners are recorded so.
    Index winner_offset(At column, At row) const;

    ConvolutionShape shape;
    Plane positions;
    std::int64_t batch;
    Tensor input;   ///< (instance, column, row, channel)
    Tensor padded;  ///< (instance, pixel, channel); the input itself without padding
    Tensor s;       ///< (instance and position, filter); after ReLU
    Tensor pooled;  ///< (instance, column, row, filter); S itself without pooling
    Array<std::int32_t> winners;
};

/// Nested loops around body(Index, Index, ...), the longest innermost, which costs the least overhead. One of a
/// single trip is no loop.
template <std::size_t Rank, class Body>
void loops(Kernel& k, const std::int64_t (&extents)[Rank], const Body& body) {
    nn::Axes order = nn::first_axes(Rank);
    std::ranges::stable_sort(order, {}, [&](std::size_t axis) { return extents[axis]; });
    std::vector<Index> indices(Rank, 0);
    const std::function<void(std::size_t)> nest = [&](std::size_t depth) {
        if (depth == Rank) {
            [&]<std::size_t... Axis>(std::index_sequence<Axis...>) { body(indices[Axis]...); }
            (std::make_index_sequence<Rank>{});
        } else if (extents[order[depth]] == 1) {
            nest(depth + 1);
        } else {
            k.loop(extents[order[depth]], [&](At index) {
                indices[order[depth]] = index;
                nest(depth + 1);
            });
        }
    };
    nest(0);
}

}  // namespace spansim::cnn
