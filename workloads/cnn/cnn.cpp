#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "isa/support/text.hpp"
#include "workloads/cnn/training.hpp"
#include "workloads/workloads.hpp"

namespace spansim {
namespace cnn {
namespace {

namespace fs = std::filesystem;

/// A path in a config is tried from the working directory, the config's folder and that folder's parent.
std::optional<std::string> locate(const NetConfig& config, const std::string& path) {
    const fs::path folder = fs::path(config.source).parent_path();
    std::error_code absent;
    for (const fs::path& candidate : {fs::path(path), folder / path, folder / ".." / path})
        if (fs::exists(candidate, absent)) return candidate.string();
    return std::nullopt;
}

/// The file that a flag names, or else the config. Empty if neither does.
std::string input_path(const Arguments& arguments, const std::string& flag, const NetConfig& config,
                       const std::string& configured) {
    if (arguments.has(flag)) return arguments.text(flag);
    if (configured.empty()) return "";
    if (auto path = locate(config, configured)) return *path;
    throw InputError(
        fmt::format("{}: cannot find '{}' in the working directory, the config's folder or its parent; "
                    "give --{} FILE{}",
                    config.source, configured, flag,
                    flag == "train" ? ", or count cycles without it: --timing-only --count ROWS" : ""));
}

std::string normalization(const Arguments& arguments, const Net& net) {
    return arguments.has("normalize") ? arguments.text("normalize") : net.is_text() ? "none" : "center";
}

void normalize(const Arguments& arguments, TrainingJob& job) {
    const std::string kind = normalization(arguments, job.net);
    if (kind == "none") return;
    divide_features(*job.train, 255);
    if (job.test) divide_features(*job.test, 255);
    if (kind == "scale") return;
    const auto means = feature_means(*job.train, job.net.input.size());
    subtract_from_features(*job.train, means);
    if (job.test) subtract_from_features(*job.test, means);
}

/// Without training data the test rows are also the ones that are timed. Only training data could give the order of
/// the classes or the means to centre on, so the labels must be class numbers and nothing may be centred.
void load_test_alone(const Arguments& arguments, const std::string& path, TrainingJob& job, Outcome& outcome) {
    if (!arguments.flag("forward-only") || !job.init)
        throw InputError(path + ": testing needs --train; or, for a trained net, --init and --forward-only");
    const auto given = [&](const std::string& flag) { return arguments.has(flag) ? arguments.text(flag) : ""; };
    DataFile test =
        read_data_file({path, MnistPart::test, given("test-labels"), given("embeddings")}, job.net.input);
    const auto classes = class_numbers(job.net.outputs());
    if (const auto unknown = unknown_labels(test, classes); !unknown.empty())
        throw InputError(
            fmt::format("{}: found the label {}; without --train, labels must be class numbers from 0 to {}",
                        test.path, quoted_excerpt(unknown.front()), classes.back()));
    if (normalization(arguments, job.net) == "center")
        throw InputError(
            "images are centred on their training mean, which needs --train; for a net that was trained without "
            "centring, give the --normalize scale or none that it was trained with");
    outcome.notes.push_back(fmt::format("The labels of {} are taken as class numbers, from 0.", test.path));
    job.train = job.test = classified(std::move(test), classes);
    normalize(arguments, job);
}

void load_data(const Arguments& arguments, const NetConfig& config, bool values, TrainingJob& job,
               Outcome& outcome) {
    const auto given = [&](const std::string& flag) { return arguments.has(flag) ? arguments.text(flag) : ""; };
    const bool shape_is_enough = !values && arguments.has("count");
    const auto train_path = shape_is_enough ? given("train") : input_path(arguments, "train", config, config.train);
    const auto test_path = values ? input_path(arguments, "test", config, config.test) : "";
    if (train_path.empty() && !test_path.empty()) return load_test_alone(arguments, test_path, job, outcome);
    if (train_path.empty()) {
        for (const std::string flag : {"embeddings", "normalize", "train-labels", "test-labels"})
            if (values && arguments.given(flag)) throw InputError(fmt::format("--{} needs --train", flag));
        return;
    }

    DataFile train = read_data_file(
        {train_path, MnistPart::train, given("train-labels"), given("embeddings"), values}, job.net.input);
    if (std::ssize(train.names) > job.net.outputs())
        throw InputError(fmt::format("{}: found {} different labels, but the net has {} outputs (full_neurons)",
                                     train.path, train.names.size(), job.net.outputs()));
    if (!test_path.empty()) {
        DataFile test = read_data_file(
            {test_path, MnistPart::test, given("test-labels"), given("embeddings"), true, train.embedding},
            job.net.input);
        const auto classes = test_classes(train, test, outcome.notes);
        if (const auto unknown = unknown_labels(test, classes); !unknown.empty())
            outcome.notes.push_back(fmt::format("{} of the labels in {}, such as {}, are in no training row.",
                                                unknown.size(), test.path, quoted_excerpt(unknown.front())));
        job.test = classified(std::move(test), classes);
    }
    const auto classes = train.names;
    job.train = classified(std::move(train), classes);
    if (values) normalize(arguments, job);
}

Outcome run_cnn(Program& program, const Arguments& arguments) {
    const NetConfig config = load_net(arguments.text("net"));
    for (const std::string& path : {config.train, config.test, config.init})
        declare_input(locate(config, path).value_or(""), config.source);
    Outcome outcome = begin_training(program, arguments);
    TrainingJob job{config.net, arguments.text("conv") == "direct" ? Convolution::direct : Convolution::im2col};
    job.save = [&](OutputFile& file, const Weights& weights) { write_weights(file, config.net, weights); };
    // Which positions win a pool decides the addresses of a direct convolution, so timing those takes the real
    // rows.
    const bool has_rows = arguments.has("train") || (!config.train.empty() && !arguments.has("count"));
    const bool values =
        program.computes_values() || (job.convolution == Convolution::direct && has_rows && program.needs_inputs());
    if (const auto init = values ? input_path(arguments, "init", config, config.init) : ""; !init.empty())
        job.init = read_weights(init, config.net);
    load_data(arguments, config, values, job, outcome);
    job.has_values = values;
    train(program, arguments, std::move(job), outcome);
    return outcome;
}

}  // namespace
}  // namespace cnn

Workload cnn_workload() {
    return {
        "cnn", "training a convolutional net for text or images, step by step as simpleNN does",
        cnn::with_training_options(
            {Option::text("net",
                          fmt::format("a simpleNN config file, or {}", fmt::join(cnn::built_in_nets(), " or ")),
                          "kimcnn"),
             Option::input_path(
                 "train", "training data: .mat; images as IDX, CSV, .npz or a folder of MNIST's files; or text"),
             Option::input_path("test", "test data, likewise").asking_for_result(),
             Option::input_path("train-labels", "IDX labels, if not named after the training images"),
             Option::input_path("test-labels", "IDX labels, if not named after the test images"),
             Option::input_path("embeddings", "word vectors, for text: plain, gzip or zip"),
             Option::input_path("init", "a .mat file of weights to start from"),
             Option::output_path("save", "write the trained weights as a .mat file").replacing("init"),
             Option::choice("normalize",
                            "scale divides by 255, and center then subtracts the training mean; by default none "
                            "for text, center for images",
                            std::nullopt, {"none", "scale", "center"}),
             Option::choice("conv", "im2col stores phi(Z); direct does not, and visits only pooling winners",
                            "im2col", {"im2col", "direct"})},
            {}),
        cnn::run_cnn};
}

}  // namespace spansim
