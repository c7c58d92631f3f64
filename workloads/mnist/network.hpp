#pragma once

#include <span>

#include "workloads/nn/net.hpp"

namespace spansim::mnist {

enum class Mapping : std::uint8_t { neuron, split, image };

struct NetworkOptions {
    Mapping mapping = Mapping::neuron;
    std::int64_t images = 1;
    std::int64_t parts = 8;
    float pixel_scale = 255;
    Tile tile = {};
};

/// Inference in the 784-1000-10 net, as a task graph.
class Network {
public:
    using Fill = std::function<void(std::int64_t image, std::span<std::uint8_t> pixels)>;
    using Collect = std::function<void(std::span<const float> logits, std::span<const float> probabilities)>;

    Network(Program& program, const NetworkOptions& options);

    /// In the order of the weights file.
    void set_weights(std::span<const float> weights);

    /// Calls `fill` and `collect` for the images in order, as far as values are computed.
    void infer(const Fill& fill, const Collect& collect);

private:
    Program& program_;
    NetworkOptions options_;
    /// Under `image` one run holds all the images; otherwise the graph runs once for each.
    bool all_at_once_ = options_.mapping == Mapping::image;
    Graph graph_;
    Array<std::uint8_t> pixels_;
    Array<float> hidden_weights_, output_weights_, logits_, probabilities_;
};

}  // namespace spansim::mnist
