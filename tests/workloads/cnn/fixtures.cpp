#include "tests/workloads/cnn/fixtures.hpp"

#include <algorithm>
#include <cmath>

#include "workloads/workloads.hpp"

namespace spansim::test {

const std::string text_config =
    "L = 2;\nLC = 1;\nLF = 1;\nwd_input = [6];\nht_input = [1];\nch_input = [2,4];\nwd_pad_added = [0];\n"
    "wd_filter = [2];\nstrides = [1];\nwd_subimage_pool = [5];\nfull_neurons = [3];\n";
const std::string image_config =
    "L = 4;\nLC = 2;\nLF = 2;\nwd_input = [4];\nht_input = [5];\nch_input = [2,3,4];\nwd_pad_added = [1,1];\n"
    "wd_filter = [3,2];\nstrides = [1,1];\nwd_subimage_pool = [2,2];\nfull_neurons = [5,3];\n";

OpCounts Trained::ops(const std::string& step) const {
    OpCounts sum;
    for (const auto& runs : recording.sequence) {
        const GraphRecord& graph = recording.graphs[runs.graph];
        for (TaskId task = 0; task < graph.size(); ++task)
            if (recording.steps[graph.task(task).step].name.starts_with(step))
                for (const auto& run : graph.ranges(task))
                    add_counts(sum, recording.profiles[run.profile].ops, run.count * runs.times);
    }
    return sum;
}

Trained train(const Workload& workload, const Flags& flags, Runs values) {
    Arguments arguments(workload.options);
    for (const auto& [name, value] : flags) arguments.set(name, value);
    Program program({.values = values});
    Outcome outcome = workload.run(program, arguments);
    for (auto& file : outcome.files) file.commit();
    return {std::move(outcome), std::move(program).finish()};
}

Trained train(const Flags& flags, Runs values) { return train(cnn_workload(), flags, values); }

std::string refusal(const Flags& flags) {
    return message_of<InputError>([&] { train(flags); });
}

std::string write_mat(const Folder& folder, const std::string& name, const std::vector<MatVariable>& variables) {
    OutputFile file(folder.path(name));
    spansim::write_mat(file, variables);
    file.commit();
    return folder.path(name);
}

std::vector<std::vector<double>> tensors_of(const cnn::Weights& weights) {
    std::vector<std::vector<double>> tensors;
    for (const auto& layer : weights) {
        tensors.emplace_back(layer.weights.begin(), layer.weights.end());
        tensors.emplace_back(layer.biases.begin(), layer.biases.end());
    }
    return tensors;
}

double relative_error(std::span<const double> found, std::span<const double> expected) {
    REQUIRE(found.size() == expected.size());
    double difference = 0;
    double largest = 1e-6;
    for (std::size_t i = 0; i < found.size(); ++i) {
        if (!std::isfinite(found[i])) return INFINITY;
        difference = std::max(difference, std::abs(found[i] - expected[i]));
        largest = std::max(largest, std::abs(expected[i]));
    }
    return difference / largest;
}

}  // namespace spansim::test
