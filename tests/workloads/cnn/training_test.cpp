#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/random.hpp"
#include "tests/reference/cnn.hpp"
#include "tests/workloads/cnn/fixtures.hpp"

namespace spansim::cnn {
namespace {

using namespace test;
using nn::Loss;
using reference::Doubles;
using reference::Example;

/// A net, its first weights and 11 rows of data, as files and as the oracle takes them.
struct Problem {
    static constexpr std::int64_t rows = 11;

    Problem(const std::string& config, float largest) {
        flags["net"] = folder.write("net.config", config);
        net = load_net(flags["net"]).net;
        Random random(5);
        std::vector<float> z(rows * net.input.size());
        std::vector<float> y;
        for (std::int64_t row = 0; row < rows; ++row) {
            Example& example = examples.emplace_back(Example{{}, Doubles(3)});
            for (std::int64_t j = 0; j < net.input.size(); ++j)
                example.features.push_back(z[j * rows + row] = random.uniform() * largest);
            // Classes are ranks among labels sorted as numbers.
            example.targets[row % 3] = 1;
            y.push_back(std::array{-1.0F, 9.0F, 10.0F}[row % 3]);
        }
        flags["train"] = write_mat(folder, "data.mat", {{"Z", {rows, net.input.size()}, z}, {"y", {rows, 1}, y}});
        flags["save"] = folder.path("saved.mat");
    }

    void center() {
        for (std::int64_t j = 0; j < net.input.size(); ++j) {
            double sum = 0;
            for (auto& example : examples) sum += example.features[j] /= 255;
            for (auto& example : examples) example.features[j] -= sum / rows;
        }
    }

    /// Three epochs in batches of 4, 4 and 3.
    void check_training(Loss loss, double momentum, double decay, double c, bool adam = false) {
        const double rate = 0.05;
        auto theta = tensors_of(fresh_weights(net, 1));
        auto velocity = theta;
        for (auto& tensor : velocity) std::ranges::fill(tensor, 0);
        auto square = velocity;
        Doubles losses(3);
        for (int step = 0; step < 9; ++step) {
            const auto first = examples.begin() + step % 3 * 4;
            const auto batch =
                reference::evaluate(net, loss, theta, {first, step % 3 == 2 ? examples.end() : first + 4});
            for (const double value : batch.losses) losses[step / 3] += value / rows;
            const double now = rate / (1 + decay * step);
            for (std::size_t t = 0; t < theta.size(); ++t) {
                for (std::size_t i = 0; i < theta[t].size(); ++i) {
                    const double g = batch.gradients[t][i] + theta[t][i] / c;
                    double &v = velocity[t][i], &s = square[t][i];
                    v = momentum * v + (adam ? 1 - momentum : -now) * g;
                    s = 0.999 * s + 0.001 * g * g;
                    theta[t][i] += adam ? -now * v / (1 - std::pow(momentum, step + 1)) /
                                              (std::sqrt(s / (1 - std::pow(0.999, step + 1))) + 1e-8)
                                        : v;
                }
            }
        }
        flags.insert({{"epochs", "3"},
                      {"batch", "4"},
                      {"lr", "0.05"},
                      {"optimizer", adam ? "adam" : "sgd"},
                      {"momentum", fmt::format("{}", momentum)},
                      {"decay", fmt::format("{}", decay)},
                      {"C", fmt::format("{}", c)}});
        for (const char* convolution : {"im2col", "direct"}) {
            flags["conv"] = convolution;
            const Trained trained = train(flags);
            CHECK(trained.outcome.unit_count == 9);
            CHECK(relative_error(trained.losses(), losses) < 1e-5);
            const auto saved = tensors_of(read_weights(flags["save"], net));
            for (std::size_t t = 0; t < theta.size(); ++t) CHECK(relative_error(saved[t], theta[t]) < 1e-4);
        }
    }

    Folder folder;
    Flags flags;
    Net net;
    std::vector<Example> examples;
};

TEST_CASE("cnn: training follows the oracle's SGD") {
    SUBCASE("text is left alone and has binary cross-entropy") {
        Problem(text_config, 1).check_training(Loss::bce, 0, 0, INFINITY);
    }
    SUBCASE("images are centred and have squared error") {
        Problem problem(image_config, 255);
        problem.center();
        problem.check_training(Loss::square, 0.9, 0.5, 4);
    }
    SUBCASE("flags choose the loss and the normalisation") {
        Problem problem(text_config, 255);
        problem.flags.insert({{"loss", "softmax"}, {"normalize", "scale"}});
        for (auto& example : problem.examples)
            for (double& value : example.features) value /= 255;
        problem.check_training(Loss::softmax, 0, 0, 2);
    }
}

TEST_CASE("cnn: training follows the oracle's Adam") {
    Problem(text_config, 1).check_training(Loss::bce, 0.8, 0.5, 4, true);
}

TEST_CASE("cnn: a tile changes no value and no product, and saves loads") {
    for (const char* convolution : {"im2col", "direct"}) {
        Problem problem(image_config, 255);
        problem.flags.insert({{"conv", convolution}, {"batch", "7"}});
        const Trained plain = train(problem.flags);
        for (const char* tile : {"4x4", "3x2", "1x5"}) {
            CAPTURE(tile);
            problem.flags["tile"] = tile;
            const Trained tiled = train(problem.flags);
            CHECK(tiled.losses() == plain.losses());
            CHECK(tiled.outcome.results.back().value == plain.outcome.results.back().value);
            for (const char* step :
                 {"dense3 W Z", "dense3 weight gradient", "dense3 input gradient", "conv2 weight gradient"}) {
                CHECK(tiled.ops(step)[Op::fpmult] == plain.ops(step)[Op::fpmult]);
                CHECK(tiled.ops(step)[Op::load] < plain.ops(step)[Op::load]);
            }
        }
    }
}

TEST_CASE("cnn: --forward-only holds only the arrays of the forward pass") {
    std::int64_t elements = 0;
    for (const ArrayInfo& array :
         train({{"forward-only", "true"}, {"conv", "direct"}}, Runs::none).recording.arrays)
        elements += array.size;
    // KimCNN: both layers' parameters; then for each row its input, S, the pool and its winners, logits, targets,
    // loss.
    CHECK(elements == 201 * 128 + 129 * 100 + 100 * (100 * 100 + 99 * 128 + 2 * 128 + 100 + 100 + 1));
}

TEST_CASE("cnn: a trained net is tested without its training data") {
    Problem problem(image_config, 255);
    const std::int64_t size = problem.net.input.size();
    std::vector<float> z(9 * size), y{0, 1, 2, 0, 1, 2, 0, 1, 2};
    std::ranges::generate(z, [random = Random(3)]() mutable { return random.uniform() * 255; });
    const std::string rows = write_mat(problem.folder, "rows.mat", {{"Z", {9, size}, z}, {"y", {9, 1}, y}});
    const Trained trained = train({{"net", problem.flags["net"]},
                                   {"train", rows},
                                   {"test", rows},
                                   {"normalize", "scale"},
                                   {"epochs", "20"},
                                   {"save", problem.flags["save"]}});

    Flags flags{
        {"net", problem.flags["net"]}, {"init", problem.flags["save"]}, {"test", rows}, {"forward-only", "true"}};
    CHECK_CONTAINS(refusal(flags), "centred on their training mean, which needs --train");
    flags["normalize"] = "scale";
    const Trained tested = train(flags);
    CHECK(tested.accuracy() == trained.accuracy());
    CHECK(tested.outcome.results.back().value == trained.outcome.results.back().value);
    CHECK(tested.outcome.unit == "row");
    CHECK(tested.outcome.unit_count == 9);
    flags["test"] = problem.flags["train"];
    CHECK_CONTAINS(refusal(flags), "labels must be class numbers from 0 to 2");
}

TEST_CASE("cnn: --init takes back what --save wrote") {
    Problem problem(image_config, 255);
    Flags flags = problem.flags;
    flags["epochs"] = "2";
    const auto both = train(flags).losses();
    flags["epochs"] = "1";
    train(flags);
    flags["init"] = flags["save"];
    CHECK(train(flags).losses()[0] == both[1]);
}

TEST_CASE("cnn: --shuffle takes each row once an epoch, in an order that the seed decides") {
    Problem problem(text_config, 1);
    Flags flags = problem.flags;
    flags.insert({{"batch", "2"}, {"epochs", "2"}, {"lr", "0"}});
    const auto unchanged = train(flags).losses();
    flags["shuffle"] = "true";
    CHECK(relative_error(train(flags).losses(), unchanged) < 1e-12);

    flags["init"] = problem.folder.write("init.mat", problem.folder.read("saved.mat"));
    flags["lr"] = "0.5";
    const auto shuffled = train(flags).losses();
    CHECK(train(flags).losses() == shuffled);
    flags["seed"] = "2";
    CHECK(train(flags).losses() != shuffled);
}

TEST_CASE("cnn: testing, and leaving out values, change no count") {
    Problem problem(image_config, 255);
    problem.flags.erase("save");
    problem.flags["batch"] = "4";
    const OpCounts ops = train(problem.flags).ops("");
    problem.flags["test"] = problem.flags["train"];
    CHECK(train(problem.flags).ops("") == ops);
    CHECK(train(problem.flags, Runs::none).ops("") == ops);
}

TEST_CASE("cnn: --forward-only has the first loss of training, and only forward steps") {
    const Folder folder;
    Flags flags{{"net", folder.write("net.config", image_config)}, {"epochs", "2"}};
    const double first = train(flags).losses()[0];
    flags["forward-only"] = "true";
    const Trained forward = train(flags);
    CHECK(forward.losses() == Doubles{first, first});
    for (const Step& step : forward.recording.steps) CHECK(step.phase == Phase::forward);
}

TEST_CASE("cnn: generated rows can be learnt, and give no accuracy") {
    const Folder folder;
    const Trained trained =
        train({{"net", folder.write("net.config", text_config)}, {"epochs", "300"}, {"lr", "2"}});
    CHECK(trained.losses().back() < 0.8 * trained.losses().front());
    CHECK(std::ranges::count(trained.outcome.results, "test_accuracy", &Figure::name) == 0);
    CHECK_CONTAINS(trained.outcome.notes.at(0), "generated");
}

TEST_CASE("cnn: the image net trains on generated rows at the default rate") {
    const auto losses = train({{"net", "mnist-cnn"}, {"batch", "20"}, {"epochs", "20"}}).losses();
    // Outputs of 0 have a loss of 1.
    CHECK(losses.back() < 1);
}

TEST_CASE("cnn: divergence names the step, and leaves the old weights whole") {
    Problem problem(image_config, 255);
    problem.folder.write("saved.mat", "old");
    const auto fault = [&] { return message_of<ProgramFault>([&] { train(problem.flags); }); };
    problem.flags.insert({{"lr", "1e30"}, {"epochs", "5"}});
    CHECK_CONTAINS(fault(), "the loss is not finite at training step 2 (epoch 2); try a lower --lr");
    problem.flags["epochs"] = "1";
    problem.flags["C"] = "1e-30";
    CHECK_CONTAINS(fault(), "the weights are not finite after training step 1; try a lower --lr");
    CHECK(problem.folder.read("saved.mat") == "old");
}

TEST_CASE("cnn: the course's command gives simpleNN's losses") {
    const auto ledgar = outside_data("ledgar");
    if (!ledgar) return;
    const Doubles expected{1.07887,  0.858074, 0.680439, 0.542235, 0.438144,
                           0.361551, 0.305831, 0.265258, 0.235317, 0.212754};
    for (const Flags& source :
         {Flags{}, Flags{{"train", *ledgar + "/train_toy.txt"}, {"embeddings", *ledgar + "/glove_toy_100d.txt"}}}) {
        for (const char* convolution : {"im2col", "direct"}) {
            Flags flags{{"net", *ledgar + "/config/ledgar_toy.config"},
                        {"lr", "0.1"},
                        {"epochs", "10"},
                        {"conv", convolution}};
            flags.insert(source.begin(), source.end());
            const Trained trained = train(flags);
            for (std::size_t epoch = 0; epoch < expected.size(); ++epoch)
                CHECK(std::abs(trained.losses().at(epoch) / expected[epoch] - 1) < 1e-4);
            CHECK(trained.accuracy() == 0.03);
        }
    }
}

/// One step at a rate of 1 takes the mean gradient from the weights.
void check_gradients(Flags flags, const std::string& result_path) {
    const Folder folder;
    const MatFile result(result_path);
    const double rows = result.read<double>("n")[0];
    const Net net = load_net(flags["net"]).net;
    const auto before = tensors_of(read_weights(flags["init"], net));
    flags.insert({{"count", fmt::format("{}", rows)}, {"lr", "1"}, {"save", folder.path("after.mat")}});
    for (const char* convolution : {"im2col", "direct"}) {
        flags["conv"] = convolution;
        CHECK(train(flags).losses()[0] * rows == doctest::Approx(result.read<double>("loss_sum")[0]));
        auto sums = tensors_of(read_weights(flags["save"], net));
        for (std::size_t t = 0; t < sums.size(); ++t) {
            for (std::size_t i = 0; i < sums[t].size(); ++i) sums[t][i] = (before[t][i] - sums[t][i]) * rows;
            const auto name = fmt::format("d{}{}", t % 2 == 0 ? 'W' : 'b', t / 2 + 1);
            CAPTURE(name);
            CHECK(relative_error(sums[t], result.read<double>(name)) < 1e-4);
        }
    }
}

TEST_CASE("cnn: gradients from .mat files match the oracle's, for text and for images") {
    for (const bool is_text : {true, false}) {
        Problem problem(is_text ? text_config : image_config, is_text ? 1 : 255);
        if (!is_text) problem.center();
        const auto sums = reference::evaluate(problem.net, is_text ? Loss::bce : Loss::square,
                                              tensors_of(fresh_weights(problem.net, 1)), problem.examples);
        Flags flags = problem.flags;
        flags["lr"] = "0";
        train(flags);

        // The oracle's results, in the form that simpleNN's are saved in.
        const float rows = Problem::rows;
        std::vector<std::vector<float>> values{{rows}, {0}};
        for (const double loss : sums.losses) values[1][0] += static_cast<float>(loss);
        for (const Doubles& gradient : sums.gradients) {
            values.emplace_back();
            for (const double mean : gradient) values.back().push_back(static_cast<float>(mean * rows));
        }
        std::vector<MatVariable> variables{{"n", {1, 1}, values[0]}, {"loss_sum", {1, 1}, values[1]}};
        for (std::size_t t = 0; t < sums.gradients.size(); ++t)
            variables.push_back({fmt::format("d{}{}", t % 2 == 0 ? 'W' : 'b', t / 2 + 1),
                                 {std::ssize(values[t + 2]), 1},
                                 values[t + 2]});
        check_gradients({{"net", flags["net"]}, {"train", flags["train"]}, {"init", flags["save"]}},
                        write_mat(problem.folder, "result.mat", variables));
    }
}

TEST_CASE("cnn: text and its word vectors train as the .mat file of those vectors does") {
    const Folder folder;
    // A row of Z holds the first dimension of its 6 tokens, and then the second. Z is column-major.
    const std::vector<float> z{1, 3, 3, 0, 0, 1, 0, 0, 0, 0, 0, 0, 2, -4, -4, 0, 0, 2, 0, 0, 0, 0, 0, 0}, y{1, 0};
    const auto losses = [&](Flags flags) {
        flags.insert({{"net", folder.write("n.config", text_config)}, {"epochs", "4"}, {"lr", "0.1"}});
        return train(flags).losses();
    };
    CHECK(losses({{"train", folder.write("t.txt", "b\tUp, down.\na\tdown 12 unknown up\n")},
                  {"embeddings", folder.write("e.txt", "up 1 2\ndown 3 -4\n")}}) ==
          losses({{"train", write_mat(folder, "d.mat", {{"Z", {2, 12}, z}, {"y", {2, 1}, y}})}}));
}

TEST_CASE("cnn: gradients match simpleNN-text's") {
    if (const auto data = outside_data("ledgar"))
        check_gradients(
            {{"net", *data + "/config/ledgar_toy.config"}, {"init", *data + "/data/ledgar_init_toy.mat"}},
            *data + "/ledgar_result.mat");
}

TEST_CASE("cnn: gradients match simpleNN's") {
    if (const auto data = outside_data("simplenn"))
        check_gradients({{"net", *data + "/mnist-demo-layer4.config"},
                         {"init", *data + "/mnist_weights.mat"},
                         {"train", *data + "/mnist-demo.mat"}},
                        *data + "/mnist_result.mat");
}

}  // namespace
}  // namespace spansim::cnn
