#include <fmt/format.h>

#include "workloads/cnn/training.hpp"
#include "workloads/mnist/weights.hpp"
#include "workloads/workloads.hpp"

namespace spansim {
namespace cnn {
namespace {

constexpr std::int64_t side = 28;
static_assert(side * side == mnist::pixels);

/// Calls visit(weight) in the order of the course's weights file, whose pixels are row by row.
template <class AnyWeights, class Visit>
void in_file_order(const Net& net, AnyWeights& weights, const Visit& visit) {
    // Rows and columns change places, so on a square this order is its own inverse.
    const auto pixel_order = file_order(net.input);
    const auto shapes = net.weight_shapes();
    for (std::size_t m = 0; m < shapes.size(); ++m) {
        for (std::int64_t neuron = 0; neuron < shapes[m].outputs; ++neuron) {
            for (std::int64_t in = 0; in < shapes[m].fan_in; ++in)
                visit(weights[m].weights[(m == 0 ? pixel_order[in] : in) * shapes[m].outputs + neuron]);
            visit(weights[m].biases[neuron]);
        }
    }
}

Weights read_course_weights(const std::string& path, const Net& net) {
    const auto values = mnist::read_weights(path);
    Weights weights = fresh_weights(net, 0);
    auto next = values.begin();
    in_file_order(net, weights, [&](float& weight) { weight = *next++; });
    return weights;
}

void write_course_weights(OutputFile& file, const Net& net, const Weights& weights) {
    std::vector<float> values;
    in_file_order(net, weights, [&](float weight) { values.push_back(weight); });
    file.write(mnist::weights_file(values));
}

Dataset read_digits(const Arguments& arguments, const Net& net, MnistPart part) {
    DataFile file = read_data_file({arguments.text("data"), part}, net.input);
    const auto digits = class_numbers(mnist::classes);
    if (const auto unknown = unknown_labels(file, digits); !unknown.empty())
        throw InputError(fmt::format("{}: an image has the label {}, but the net has {} outputs", file.path,
                                     unknown.front(), mnist::classes));
    Dataset data = classified(std::move(file), digits);
    divide_features(data, static_cast<float>(arguments.number("pixel-scale")));
    return data;
}

Outcome run_mnist_train(Program& program, const Arguments& arguments) {
    const Net net{{{side, side}, 1}, {}, {mnist::hidden_units, mnist::classes}};
    Outcome outcome = begin_training(program, arguments);
    TrainingJob job{net};
    job.save = [&](OutputFile& file, const Weights& weights) { write_course_weights(file, net, weights); };
    if (arguments.has("init")) job.init = read_course_weights(arguments.text("init"), net);
    if (arguments.has("data")) {
        const std::string& folder = arguments.text("data");
        job.train = read_digits(arguments, net, MnistPart::train);
        if (!has_test_set(folder, {side, side}))
            outcome.notes.push_back(
                fmt::format("{} has no test images with labels, so there is no accuracy.", folder));
        else if (program.computes_values())
            job.test = read_digits(arguments, net, MnistPart::test);
    }
    train(program, arguments, std::move(job), outcome);
    return outcome;
}

}  // namespace
}  // namespace cnn

Workload mnist_train_workload() {
    return {"mnist-train", "training the 784-1000-10 net whose weights `mnist` reads",
            cnn::with_training_options(
                {Option::input_path("data", "a folder with MNIST's files, Keras's .npz or Kaggle's CSV")
                     .asking_for_result(),
                 Option::output_path("save", "write the trained weights, for mnist --weights").replacing("init"),
                 Option::input_path("init", "such a weights file to start from"),
                 Option::number("pixel-scale", "pixels are divided by this", 255, 1e-6, 1e6)},
                {.epochs = 5, .rate = 0.4, .loss = "softmax"}),
            cnn::run_mnist_train};
}

}  // namespace spansim
