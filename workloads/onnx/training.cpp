#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/random.hpp"
#include "isa/support/text.hpp"
#include "workloads/nn/training/epochs.hpp"
#include "workloads/nn/training/loss.hpp"
#include "workloads/nn/training/optimizer.hpp"
#include "workloads/onnx/runs.hpp"

namespace spansim::onnx_model {
namespace {

/// The value that the loss takes: the first output, but before a last node that the loss itself applies.
std::string logits_name(const Model& model, nn::Loss loss, Outcome& outcome) {
    const std::string& output = model.graph().output(0).name();
    for (const proto::NodeProto& node : model.graph().node()) {
        if (node.output_size() != 1 || node.output(0) != output || node.input_size() != 1) continue;
        if (node.op_type() != (loss == nn::Loss::softmax ? "Softmax" : "Sigmoid") || loss == nn::Loss::square)
            break;
        outcome.notes.push_back(fmt::format(
            "The model ends in {}, which the loss includes, so it takes that node's input.", node.op_type()));
        return node.input(0);
    }
    return output;
}

/// What the net should give: class numbers, or numbers in the shape of its output.
class Labels {
public:
    Labels(const Arguments& arguments, std::int64_t rows) : seed_(arguments.integer("seed")) {
        if (!arguments.has("labels")) return;
        path_ = arguments.text("labels");
        array_ = read_tensor_file(path_);
        if (array_.shape.empty() || array_.shape[0] != rows)
            throw InputError(fmt::format("{} has the shape {}, but the inputs have {} rows", path_,
                                         bracketed(array_.shape), rows));
    }

    /// Gives the output of a batch with its classes along the last axis.
    Tensor match(const Tensor& output, std::int64_t batch, nn::Loss loss) {
        expect(output.rank() > 0 && output.shape[0] == batch && output.size() > 0,
               fmt::format("the first output has the shape {}, whose first axis is not the {} rows of a batch",
                           bracketed(output.shape), batch));
        // Axes of one element, such as those that a global pool leaves, count for nothing.
        const auto long_axes = [](const Shape& shape) {
            Axes axes = nn::first_axes(shape.size());
            std::erase_if(axes, [&](std::size_t axis) { return axis > 0 && shape[axis] == 1; });
            return axes;
        };
        Tensor logits = output.permuted(long_axes(output.shape));
        if (logits.rank() == 1) logits = logits.with_axis(1, 1);
        expect(loss != nn::Loss::softmax || logits.shape.back() > 1,
               "the first output has one class, so give --loss bce or square");
        row_size_ = logits.size() / batch;
        classes_ = logits.shape.back();
        if (path_.empty()) return logits;

        Shape given;
        for (const std::size_t axis : long_axes(array_.shape)) given.push_back(array_.shape[axis]);
        given[0] = batch;
        if (given == output.permuted(long_axes(output.shape)).shape) {
            targets_ = array_.floats();
            return logits;
        }
        // Classes are last, as for tokens, or second, as for pixels.
        for (const std::size_t axis : {logits.rank() - 1, std::size_t{1}}) {
            const Axes order = nn::axis_last(logits.rank(), axis);
            if (given != logits.permuted({order.begin(), order.end() - 1}).shape) continue;
            classes_ = logits.shape[axis];
            numbers_ = array_.whole_numbers<std::int64_t>(path_);
            for (const auto number : numbers_)
                if (number < 0 || number >= classes_)
                    throw InputError(fmt::format("{} has the label {}, but the model has the classes 0 to {}",
                                                 path_, number, classes_ - 1));
            return logits.permuted(order);
        }
        throw InputError(
            fmt::format("{} has the shape {}, but a batch's output has {}; expected that, or class numbers without "
                        "the axis of classes",
                        path_, bracketed(array_.shape), bracketed(output.shape)));
    }

    void write_row(std::int64_t row, std::int64_t place, std::span<float> batch) const {
        const auto into = batch.subspan(place * row_size_, row_size_);
        if (!targets_.empty()) {
            std::copy_n(targets_.begin() + row * row_size_, row_size_, into.begin());
            return;
        }
        std::ranges::fill(into, 0.0F);
        Random random(Random(~seed_).bits() ^ Random(row).bits());
        for (std::int64_t i = 0, count = row_size_ / classes_; i < count; ++i)
            into[i * classes_ + (path_.empty() ? random.between(0, classes_ - 1) : numbers_[row * count + i])] = 1;
    }

private:
    std::uint64_t seed_;
    std::string path_;
    NumberArray array_;
    std::vector<float> targets_;
    std::vector<std::int64_t> numbers_;
    std::int64_t row_size_ = 0, classes_ = 0;
};

/// A parameter in the program.
struct Weights {
    std::string name;
    ArrayId array;
    Tensor layout;

    NumberArray read(const nn::Arrays& arrays) const {
        NumberArray numbers{NumberType::float32, layout.shape, std::string(layout.size() * sizeof(float), '\0')};
        copy_elements(arrays.read(array).data(), layout, reinterpret_cast<std::byte*>(numbers.bytes.data()));
        return numbers;
    }
};

}  // namespace

void train(Program& program, const Arguments& arguments, const Model& model, Outcome& outcome) {
    const nn::Method method = nn::method_of(arguments);
    const Outline outline(model, {logits_name(model, method.loss, outcome)});
    if (arguments.has("save")) outcome.files.emplace_back(arguments.text("save"));
    const Feeds feeds(model, arguments, outcome);
    const std::int64_t batch = feeds.batch();
    Labels labels(arguments, feeds.rows());
    if (!arguments.has("labels")) outcome.notes.emplace_back("Labels are generated; give --labels for real ones.");
    std::vector<std::string> frozen;
    for (const auto& entry : arguments.entries("freeze")) {
        frozen.push_back(entry.value);
        expect(
            std::ranges::any_of(outline.uses, [&](const auto& use) { return use.first.starts_with(entry.value); }),
            fmt::format("--freeze: no name in the model starts with {}", quoted_excerpt(entry.value)));
    }

    nn::Arrays arrays(program);
    std::vector<Weights> weights;
    // The net of the whole batches comes first, and sets the weights.
    const auto record_first = [&](nn::Net& net, const Lowering& lowering) {
        std::int64_t trained = 0;
        for (const auto& [name, tensor, start] : lowering.parameters) {
            const ArrayId array = net.buffers[tensor].array;
            weights.push_back({name, array, tensor});
            if (net.buffers[tensor].has_gradient) trained += tensor.size();
            if (arrays.needs_input(array))
                net.buffers.evaluate(start.permuted(tensor.memory_order()), arrays.write(array).data());
        }
        outcome.results.push_back({"multiply_adds", lowering.findings.multiply_adds});
        outcome.results.push_back({"trained_weights", trained});
        outcome.notes.insert(outcome.notes.end(), lowering.findings.notes.begin(), lowering.findings.notes.end());
    };
    const nn::Batches batches(feeds.rows(), batch, [&](std::int64_t size) -> nn::BatchGraph {
        nn::Net net(arrays, {tile_of(arguments), true});
        Lowering lowering(model, outline, net, frozen);
        const auto inputs = feeds.declare(net, lowering, size, false);
        const Value output = lowering.add_nodes().front().value;
        expect(output->differentiable, "the first output depends on no weights that could be trained");

        // The logits have an array of their own, with the classes fastest, from which the host reads the
        // predictions.
        const Tensor in_order = labels.match(tensor_of(net, output), size, method.loss);
        const Tensor logits = net.buffers.add(nn::Role::activation, "logits", in_order.shape);
        store(net, logits, apply(net, {"logits"}, nn::identity, {value_of(net, in_order)}));
        const Tensor rows = logits.reshaped({logits.size() / logits.shape.back(), logits.shape.back()});
        const nn::LossTensors loss = nn::add_loss(net, method.loss, rows);
        std::vector<nn::ParameterGroup> groups;
        for (const auto& parameter : lowering.parameters)
            groups.push_back({{parameter.name, "update"}, {parameter.tensor}});
        const Tensor rates = nn::add_updates(net, method, groups);

        Graph graph = net.finish();
        if (size == batch) record_first(net, lowering);
        const auto load_row = [&, load_inputs = feeds.loader(net, lowering.findings, inputs, size),
                               targets = net.buffers.array(loss.targets)](std::int64_t row, std::int64_t place) {
            load_inputs(row, place);
            labels.write_row(row, place, program.write(targets));
        };
        return {std::move(graph), load_row, net.buffers.array(rows), net.buffers.array(loss.losses),
                net.buffers.array(rates)};
    });
    nn::Training training = nn::run_epochs(program, arguments, method, batches);

    outcome.unit = "training step";
    outcome.unit_count = arguments.integer("epochs") * divide_up(feeds.rows(), batch);
    if (!program.computes_values()) return;
    outcome.results.push_back({"loss", std::move(training.losses)});
    outcome.results.push_back({"predictions_digest", training.predictions_digest});
    std::map<std::string, NumberArray> trained;
    for (const Weights& one : weights) {
        const auto numbers = program.read(Array<float>({one.array, {}, {}}));
        if (!std::ranges::all_of(numbers, [](float number) { return std::isfinite(number); }))
            nn::diverged(fmt::format("the weights {} are not finite after training", quoted_excerpt(one.name)),
                         arguments);
        if (arguments.has("save")) trained[one.name] = one.read(arrays);
    }
    if (arguments.has("save")) outcome.files.front().write(model.with_values(std::move(trained)));
}

}  // namespace spansim::onnx_model
