#include "workloads/cnn/weights.hpp"

#include <fmt/format.h>

#include <cmath>

#include "isa/support/error.hpp"
#include "isa/support/random.hpp"
#include "workloads/data/mat.hpp"

namespace spansim::cnn {
namespace {

struct Names {
    std::string weights, biases;
};

Names numbered(std::size_t layer) { return {fmt::format("W{}", layer + 1), fmt::format("b{}", layer + 1)}; }

Names as_exported(std::size_t layer) {
    return layer == 0 ? Names{"conv_weight", "conv_bias"} : Names{"linear_weight", "linear_bias"};
}

}  // namespace

Weights fresh_weights(const Net& net, std::uint64_t seed) {
    Random random(seed);
    Weights weights;
    for (const auto& shape : net.weight_shapes()) {
        weights.push_back({std::vector<float>(shape.outputs * shape.fan_in), std::vector<float>(shape.outputs)});
        const float deviation = std::sqrt(2 / static_cast<float>(shape.fan_in));
        for (float& weight : weights.back().weights) weight = random.normal() * deviation;
    }
    return weights;
}

Weights read_weights(const std::string& path, const Net& net) {
    const MatFile file(path);
    const auto shapes = net.weight_shapes();
    const bool exported = file.has(as_exported(0).weights);
    if (exported ? shapes.size() != 2 : file.has(numbered(shapes.size()).weights))
        throw InputError(fmt::format("{}: found the weights of {} layers, but the net has {}", path,
                                     exported ? "2" : fmt::format("more than {}", shapes.size()), shapes.size()));
    Weights weights;
    for (std::size_t m = 0; m < shapes.size(); ++m) {
        const auto read = [&](const std::string& name, const MatShape& expected, bool either_way) {
            const MatShape found = file.shape(name);
            if (found != expected && !(either_way && found == MatShape{expected.columns, expected.rows}))
                throw InputError(fmt::format("{}: {} is {} x {}, but layer {} of the net needs {} x {}", path, name,
                                             found.rows, found.columns, m + 1, expected.rows, expected.columns));
            return file.read<float>(name);
        };
        const Names names = exported ? as_exported(m) : numbered(m);
        weights.push_back({read(names.weights, {shapes[m].outputs, shapes[m].fan_in}, false),
                           read(names.biases, {shapes[m].outputs, 1}, true)});
    }
    return weights;
}

void write_weights(OutputFile& file, const Net& net, const Weights& weights) {
    const auto shapes = net.weight_shapes();
    std::vector<MatVariable> variables;
    for (std::size_t m = 0; m < shapes.size(); ++m) {
        variables.push_back({numbered(m).weights, {shapes[m].outputs, shapes[m].fan_in}, weights[m].weights});
        variables.push_back({numbered(m).biases, {shapes[m].outputs, 1}, weights[m].biases});
    }
    write_mat(file, variables);
}

}  // namespace spansim::cnn
