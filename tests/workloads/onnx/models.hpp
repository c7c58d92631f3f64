#pragma once

#include "isa/workload.hpp"
#include "tests/support/support.hpp"
#include "workloads/onnx/feeds.hpp"

namespace spansim::test {

using Options = std::vector<std::pair<std::string, std::string>>;

struct OnnxRun {
    Outcome outcome;
    Recording recording;

    std::int64_t integer(const std::string& result) const;
    const std::vector<double>& losses() const;
    std::vector<std::string> step_names() const;
    /// The operations of one run's steps of this name.
    OpCounts ops(const std::string& step) const;
    std::int64_t footprint() const;
};

/// Runs the workload, and commits its files.
OnnxRun run_onnx(const std::string& model, const Options& options, ExecutionOptions execution = {});

/// A model in a folder of its own, from a graph in ONNX's text form, such as "(float[2,3] x) => (y) { y = Relu(x)
/// }". Inputs whose names start with 'w' become initializers of random numbers, and those with 'v' of positive
/// ones. A node is named after its first output.
struct TestModel {
    explicit TestModel(const std::string& graph, int opset = 17);

    /// Writes the model as it now stands, and gives its path.
    std::string save() const;
    OnnxRun run(const Options& options = {}, const ExecutionOptions& execution = {}) const {
        return run_onnx(save(), options, execution);
    }
    /// The first output.
    NumberArray output(Options options = {}) const;
    std::string refusal(const Options& options = {}) const;

    NumberArray weights(const std::string& name) const;
    void set_weights(const std::string& name, const NumberArray& array);
    /// Gives the path of a .npy file.
    std::string write(const std::string& name, const NumberArray& array) const;

    Folder folder;
    onnx::ModelProto message;
};

NumberArray random_floats(const Shape& shape, std::uint64_t seed);
/// The largest difference, as a share of the largest expected value.
double difference(const NumberArray& found, const NumberArray& expected);

}  // namespace spansim::test
