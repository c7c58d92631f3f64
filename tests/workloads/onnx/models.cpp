#include "tests/workloads/onnx/models.hpp"

#include <fmt/format.h>
#include <onnx/defs/parser.h>

#include <algorithm>
#include <cmath>

#include "isa/support/random.hpp"
#include "workloads/data/npy.hpp"
#include "workloads/workloads.hpp"

namespace spansim::test {

std::int64_t OnnxRun::integer(const std::string& result) const {
    return std::get<std::int64_t>(std::ranges::find(outcome.results, result, &Figure::name)->value);
}

const std::vector<double>& OnnxRun::losses() const {
    return std::get<std::vector<double>>(std::ranges::find(outcome.results, "loss", &Figure::name)->value);
}

std::vector<std::string> OnnxRun::step_names() const {
    std::vector<std::string> names;
    std::ranges::transform(recording.steps, std::back_inserter(names), &Step::name);
    return names;
}

OpCounts OnnxRun::ops(const std::string& step) const {
    OpCounts sum;
    const GraphRecord& graph = recording.graphs.front();
    for (TaskId task = 0; task < graph.size(); ++task)
        if (recording.steps[graph.task(task).step].name == step)
            for (const auto& range : graph.ranges(task))
                add_counts(sum, recording.profiles[range.profile].ops, range.count);
    return sum;
}

std::int64_t OnnxRun::footprint() const {
    std::int64_t bytes = 0;
    for (const ArrayInfo& array : recording.arrays) bytes += array.bytes();
    return bytes;
}

OnnxRun run_onnx(const std::string& model, const Options& options, ExecutionOptions execution) {
    const Workload workload = onnx_workload();
    Arguments arguments(workload.options);
    arguments.operands = {model};
    for (const auto& [name, value] : options) arguments.set(name, value);
    Program program(std::move(execution));
    Outcome outcome = workload.run(program, arguments);
    for (auto& file : outcome.files) file.commit();
    return {std::move(outcome), std::move(program).finish()};
}

TestModel::TestModel(const std::string& graph, int opset) {
    const auto text = fmt::format("<ir_version: 8, opset_import: [\"\" : {}]> test {}", opset, graph);
    const auto status = onnx::OnnxParser::Parse(message, text.c_str());
    REQUIRE_MESSAGE(status.IsOK(), status.ErrorMessage());
    for (auto& node : *message.mutable_graph()->mutable_node()) node.set_name(node.output(0));
    for (const auto& input : message.graph().input()) {
        if (!input.name().starts_with('w') && !input.name().starts_with('v')) continue;
        Shape shape;
        for (const auto& dimension : input.type().tensor_type().shape().dim())
            shape.push_back(dimension.dim_value());
        auto numbers = random_floats(shape, message.graph().initializer_size()).floats();
        for (float& number : numbers) number = input.name().starts_with('v') ? std::abs(number) + 0.5F : number / 2;
        set_weights(input.name(), NumberArray::of<float>(NumberType::float32, shape, numbers));
    }
}

std::string TestModel::save() const { return folder.write("model.onnx", message.SerializeAsString()); }

NumberArray TestModel::output(Options options) const {
    options.emplace_back("output", folder.path("y.npy"));
    run(options);
    return read_npy(folder.path("y.npy"));
}

std::string TestModel::refusal(const Options& options) const {
    return message_of<InputError>([&] { run(options); });
}

NumberArray TestModel::weights(const std::string& name) const {
    return onnx_model::array_of(
        *std::ranges::find_if(message.graph().initializer(), [&](const auto& one) { return one.name() == name; }));
}

void TestModel::set_weights(const std::string& name, const NumberArray& array) {
    auto& all = *message.mutable_graph()->mutable_initializer();
    const auto found = std::find_if(all.begin(), all.end(), [&](const auto& one) { return one.name() == name; });
    onnx_model::set_tensor(found == all.end() ? *all.Add() : *found, name, array);
}

std::string TestModel::write(const std::string& name, const NumberArray& array) const {
    return folder.write(name, npy_bytes(array));
}

NumberArray random_floats(const Shape& shape, std::uint64_t seed) {
    std::vector<float> numbers(nn::size_of(shape));
    std::ranges::generate(numbers, [random = Random(Random(seed).bits())]() mutable { return random.normal(); });
    return NumberArray::of<float>(NumberType::float32, shape, numbers);
}

double difference(const NumberArray& found, const NumberArray& expected) {
    REQUIRE(found.shape == expected.shape);
    REQUIRE(found.type == expected.type);
    const auto ours = found.floats(), theirs = expected.floats();
    double error = 0, largest = 1e-30;
    for (std::size_t i = 0; i < ours.size(); ++i) {
        if (std::isfinite(theirs[i])) largest = std::max<double>(largest, std::abs(theirs[i]));
        if (ours[i] == theirs[i] || (std::isnan(ours[i]) && std::isnan(theirs[i]))) continue;
        error = std::isnan(ours[i] - theirs[i]) ? INFINITY : std::max<double>(error, std::abs(ours[i] - theirs[i]));
    }
    return error / largest;
}

}  // namespace spansim::test
