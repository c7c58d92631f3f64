#include "workloads/cnn/training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/digest.hpp"
#include "isa/support/progress.hpp"
#include "isa/support/text.hpp"

namespace spansim::cnn {
namespace {

/// Adds the share of rows whose highest logit is one of their classes, and the digest of those predictions. A
/// program of its own keeps the test out of the cycles.
void test_net(const TrainingJob& job, const Weights& weights, std::int64_t batch, const Arguments& arguments,
              Outcome& outcome) {
    const Dataset& data = *job.test;
    Program program;
    Network network(program, job.net, {.method = {}, .convolution = job.convolution, .training = false});
    const nn::Batches batches(data.rows, std::min(batch, data.rows),
                              [&](std::int64_t size) { return network.batch_graph(data, size); });
    network.set_weights(weights);
    Progress progress("testing", data.rows);
    Digest predictions;
    std::vector<float> targets(job.net.outputs());
    std::int64_t row = 0, right = 0;
    batches.run(program, {}, {}, [&](const nn::BatchGraph& graph, std::int64_t size) {
        const auto logits = program.read(graph.logits).first(size * job.net.outputs());
        if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); }))
            nn::diverged("the trained weights give test rows logits that are not finite", arguments);
        for (const auto predicted : nn::predicted_classes(program, graph.logits)) {
            predictions.add(predicted);
            data.targets(row++, targets);
            if (targets[predicted] != 0) ++right;
        }
        progress.advance(size);
    });
    outcome.results.push_back({"test_accuracy", static_cast<double>(right) / static_cast<double>(data.rows)});
    outcome.results.push_back({"predictions_digest", predictions.value()});
}

bool is_finite(const Weights& weights) {
    const auto finite = [](float value) { return std::isfinite(value); };
    return std::ranges::all_of(weights, [&](const LayerWeights& layer) {
        return std::ranges::all_of(layer.weights, finite) && std::ranges::all_of(layer.biases, finite);
    });
}

std::int64_t training_rows(const Arguments& arguments, const std::optional<Dataset>& data) {
    if (!arguments.has("count")) return data ? data->rows : arguments.integer("batch");
    const auto count = arguments.integer("count");
    if (data && count > data->rows)
        throw InputError(fmt::format("--count: found {}, but the training data has {} rows", count, data->rows));
    return count;
}

}  // namespace

std::vector<Option> with_training_options(std::vector<Option> own, const nn::TrainingDefaults& defaults) {
    std::ranges::copy(nn::training_options(defaults), std::back_inserter(own));
    own.insert(own.end(),
               {Option::integer("count", "training rows; by default all, or one generated batch", std::nullopt, 1,
                                100'000'000),
                Option::flag("forward-only", "stop each step at the loss, with no backward pass or update"),
                tile_option()});
    return own;
}

Outcome begin_training(const Program& program, const Arguments& arguments) {
    Outcome outcome;
    if (!arguments.has("save")) return outcome;
    if (!program.computes_values())
        throw InputError("--save needs trained weights, which --timing-only does not compute");
    outcome.files.emplace_back(arguments.text("save"));
    return outcome;
}

void train(Program& program, const Arguments& arguments, TrainingJob job, Outcome& outcome) {
    const auto rows = training_rows(arguments, job.train);
    const auto batch = std::min(arguments.integer("batch"), rows);
    const auto seed = arguments.integer("seed");
    if (!job.train) outcome.notes.emplace_back("Inputs are generated.");
    if (!job.train || !job.has_values) job.train = generated_dataset(job.net, rows, seed);
    job.train->rows = rows;

    const nn::Method method = nn::method_of(arguments, job.net.is_text() ? nn::Loss::bce : nn::Loss::square);
    Network network(program, job.net,
                    {method, job.convolution, tile_of(arguments), !arguments.flag("forward-only")});
    const nn::Batches batches(rows, batch,
                              [&](std::int64_t size) { return network.batch_graph(*job.train, size); });
    if (program.needs_inputs()) network.set_weights(job.init ? *std::move(job.init) : fresh_weights(job.net, seed));
    nn::Training training = nn::run_epochs(program, arguments, method, batches);

    outcome.notes.emplace_back("These are cycles of the simulated machine, not MATLAB's or PyTorch's times.");
    outcome.unit = arguments.flag("forward-only") ? "row" : "training step";
    outcome.unit_count =
        arguments.integer("epochs") * (arguments.flag("forward-only") ? rows : divide_up(rows, batch));
    if (!program.computes_values()) return;

    const Weights weights = network.weights();
    if (!is_finite(weights))
        nn::diverged(fmt::format("the weights are not finite after training step {}", outcome.unit_count),
                     arguments);
    outcome.results.push_back({"loss", std::move(training.losses)});
    if (job.test)
        test_net(job, weights, batch, arguments, outcome);
    else
        outcome.results.push_back({"predictions_digest", training.predictions_digest});
    if (arguments.has("save")) job.save(outcome.files.front(), weights);
}

}  // namespace spansim::cnn
