#include "workloads/cnn/network.hpp"

#include <algorithm>

#include "isa/support/random.hpp"
#include "tests/reference/cnn.hpp"
#include "tests/workloads/cnn/fixtures.hpp"
#include "workloads/cnn/data_file.hpp"

namespace spansim::cnn {
namespace {

using namespace test;
using nn::Loss;
using reference::Example;

Net random_net(Random& random, bool text) {
    const auto square = [&](std::int64_t side, std::int64_t text_rows) {
        return Plane{side, text ? text_rows : side};
    };
    const auto narrowest = [&](const Plane& plane) {
        return text ? plane.columns : std::min(plane.columns, plane.rows);
    };
    Net net;
    net.input = {{random.between(4, text ? 40 : 13), text ? 1 : random.between(4, 13)}, random.between(1, 3)};
    for (auto layers = random.between(0, 3); layers > 0; --layers) {
        ConvolutionShape shape;
        shape.input = net.convolutions.empty() ? net.input : net.convolutions.back().output();
        shape.filters = random.between(1, 5);
        shape.padding = square(random.between(0, 2), 0);
        shape.filter = square(std::min(random.between(1, 4), narrowest(shape.padded().plane)), 1);
        shape.stride = std::max<std::int64_t>(1, random.between(0, 3));
        shape.pool = square(std::min(random.between(1, 3), narrowest(shape.convolved())), 1);
        net.convolutions.push_back(shape);
    }
    for (auto layers = random.between(1, 2); layers > 0; --layers) net.dense.push_back(random.between(2, 6));
    return net;
}

struct Computed {
    std::vector<double> losses;
    std::vector<std::vector<double>> gradients;
};

Computed compute(const Net& net, const NetworkOptions& options, const Weights& weights,
                 const std::vector<Example>& batch) {
    const auto features = [&](std::int64_t row, std::span<float> values) {
        std::ranges::transform(file_order(net.input), values.begin(),
                               [&](auto place) { return batch[row].features[place]; });
    };
    const Dataset data{std::ssize(batch), features, [&](std::int64_t row, std::span<float> values) {
                           std::ranges::copy(batch[row].targets, values.begin());
                       }};
    Program program;
    Network network(program, net, options);
    // A batch short of the largest, run twice: nothing may linger from the first run.
    network.batch_graph(data, data.rows + 1);
    const nn::BatchGraph graph = network.batch_graph(data, data.rows);
    network.set_weights(weights);
    for (std::int64_t row = 0; row < data.rows; ++row) graph.load_row(row, row);
    program.repeat(graph.graph, 2);
    const auto losses = program.read(graph.losses).first(batch.size());
    return {{losses.begin(), losses.end()}, tensors_of(network.gradients())};
}

/// `draw` gives the weights and inputs.
void check_against_oracle(const Net& net, Loss loss, Random& random, const std::function<float()>& draw) {
    Weights weights = fresh_weights(net, 0);
    for (auto& layer : weights) {
        std::ranges::generate(layer.weights, draw);
        std::ranges::generate(layer.biases, draw);
    }
    std::vector<Example> batch(random.between(1, 4));
    for (Example& example : batch) {
        std::generate_n(std::back_inserter(example.features), net.input.size(), draw);
        std::generate_n(std::back_inserter(example.targets), net.outputs(), [&] { return random.below(2); });
    }
    const auto expected = reference::evaluate(net, loss, tensors_of(weights), batch);
    const Computed im2col = compute(net, {{loss}, Convolution::im2col}, weights, batch);
    const Computed direct = compute(net, {{loss}, Convolution::direct}, weights, batch);
    CHECK(direct.losses == im2col.losses);
    for (const Computed& found : {im2col, direct}) {
        CHECK(relative_error(found.losses, expected.losses) < 1e-5);
        for (std::size_t tensor = 0; tensor < expected.gradients.size(); ++tensor) {
            CAPTURE(tensor);
            CHECK(relative_error(found.gradients[tensor], expected.gradients[tensor]) < 1e-4);
        }
    }
}

TEST_CASE("cnn: random nets give the oracle's losses and gradients") {
    for (std::uint64_t seed = 0; seed < 120; ++seed) {
        CAPTURE(seed);
        Random random(seed);
        check_against_oracle(random_net(random, seed % 2 == 0), static_cast<Loss>(seed % 3), random,
                             [&] { return random.normal() * 0.4F + 0.05F; });
    }
}

TEST_CASE("cnn: a pool's tie goes to the first in column-major order") {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        CAPTURE(seed);
        Random random(seed);
        // Small whole numbers make sums exact, and often equal.
        check_against_oracle(random_net(random, seed % 3 == 0), Loss::square, random,
                             [&] { return static_cast<float>(random.between(-1, 1)); });
    }
}

TEST_CASE("cnn: losses and their gradients are right at logits of +-1e4") {
    const Net net{{{1, 1}, 1}, {}, {4}};
    const Weights logits{{{0, 0, 0, 0}, {1e4F, -1e4F, 1e4F, -1e4F}}};
    const auto at = [&](Loss loss, const std::vector<double>& targets) {
        return compute(net, {{loss}}, logits, {{{0}, targets}});
    };
    CHECK(at(Loss::bce, {1, 0, 1, 0}).losses[0] == 0);
    CHECK(at(Loss::bce, {1, 0, 0, 1}).losses[0] == 2e4 / 4);
    CHECK(at(Loss::bce, {1, 0, 0, 1}).gradients[1] == std::vector<double>{0, 0, 0.25, -0.25});
    CHECK(at(Loss::softmax, {1, 0, 0, 0}).losses[0] == doctest::Approx(std::log(2)));
    CHECK(at(Loss::softmax, {0, 1, 0, 0}).losses[0] == doctest::Approx(2e4 + std::log(2)).epsilon(1e-7));
    CHECK(at(Loss::softmax, {0, 1, 0, 0}).gradients[1] == std::vector<double>{0.5, -1, 0.5, 0});
    CHECK(at(Loss::square, {0, 0, 0, 0}).losses[0] == 4e8);
}

TEST_CASE("cnn: binary cross-entropy keeps its precision where it is tiny") {
    const auto found = compute({{{1, 1}, 1}, {}, {2}}, {{Loss::bce}}, {{{0, 0}, {30, -30}}}, {{{0}, {1, 0}}});
    CHECK(found.losses[0] / std::exp(-30) == doctest::Approx(1));
}

TEST_CASE("cnn: the matrix products multiply as often as their formulas say") {
    const auto multiplies = [](const Trained& run, const char* step) { return run.ops(step)[Op::fpmult]; };
    // The second layer has 64 filters of 3 x 3 x 32 at 14 x 14 positions; the third, 7 x 7 positions in 3 x 3
    // pools.
    const std::uint64_t rows = 2 * 250;
    const std::uint64_t second = rows * 64 * (3 * 3 * 32) * (14 * 14);
    const std::uint64_t third_a_position = rows * 64 * (3 * 3 * 64);
    Flags flags{{"net", "mnist-cnn"}, {"count", "250"}, {"epochs", "2"}};

    const Trained im2col = train(flags, Runs::none);
    for (const char* step : {"conv2 W phi", "conv2 weight gradient", "conv2 input gradient"})
        CHECK(multiplies(im2col, step) == second);
    for (const char* step : {"dense4 W Z", "dense4 weight gradient", "dense4 input gradient"})
        CHECK(multiplies(im2col, step) == rows * 10 * 576);
    CHECK(multiplies(im2col, "conv3 W phi") == third_a_position * 49);
    CHECK(total(im2col.ops("conv1 input gradient")) == 0);

    flags["conv"] = "direct";
    const Trained direct = train(flags, Runs::none);
    CHECK(multiplies(direct, "conv2 convolve") == second);
    CHECK(multiplies(direct, "conv3 convolve") == third_a_position * 36);
    for (const char* step : {"conv3 weight gradient", "conv3 input gradient"})
        CHECK(multiplies(direct, step) == third_a_position * 9);
    CHECK(total(direct.ops("conv2 phi")) == 0);
}

TEST_CASE("cnn: phi's indices are generated once, however many steps follow") {
    // Equations (9), (10) and (11) for 99 positions of a filter of 2 x 100.
    CHECK(train({{"count", "1050"}, {"epochs", "3"}}, Runs::none).ops("conv1 phi indices")[Op::store] ==
          200 + 99 + 99 * 200);
}

TEST_CASE("cnn: the weight and input gradients may overlap, and the update waits for both") {
    const Recording recording = train({{"net", "mnist-cnn"}}, Runs::none).recording;
    const GraphRecord& graph = recording.graphs[recording.sequence.back().graph];
    const auto predecessors = [&](const std::string& step) {
        std::vector<std::string> names;
        const auto name = [&](TaskId task) { return recording.steps[graph.task(task).step].name; };
        for (TaskId task = 0; task < graph.size() && names.empty(); ++task)
            if (name(task) == step)
                std::ranges::transform(graph.predecessors(task), std::back_inserter(names), name);
        std::ranges::sort(names);
        return names;
    };
    using Names = std::vector<std::string>;
    CHECK(predecessors("conv2 weight gradient") == Names{"conv2 vTP pool"});
    CHECK(predecessors("conv2 input gradient") == Names{"conv2 vTP pool"});
    CHECK(predecessors("conv2 update") ==
          Names{"conv2 bias gradient", "conv2 input gradient", "conv2 weight gradient"});
}

}  // namespace
}  // namespace spansim::cnn
