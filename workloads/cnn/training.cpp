#include "workloads/cnn/training.hpp"

#include <fmt/format.h>

#include <cmath>

#include "isa/support/digest.hpp"
#include "isa/support/progress.hpp"
#include "isa/support/random.hpp"
#include "isa/support/text.hpp"
#include "workloads/cnn/network.hpp"

namespace spansim::cnn {
namespace {

// In the order of Loss.
const std::vector<std::string> loss_names{"square", "bce", "softmax"};

Method method_of(const Arguments& arguments, const TrainingJob& job) {
    Method method{job.net.is_text() ? Loss::bce : Loss::square, job.convolution, arguments.number("momentum"),
                  arguments.number("C")};
    if (arguments.has("loss"))
        method.loss = static_cast<Loss>(std::ranges::find(loss_names, arguments.text("loss")) - loss_names.begin());
    return method;
}

/// One pass over some rows in batches, the last of which may be short. Graphs are built once.
class Batches {
public:
    using Hook = std::function<void(std::int64_t first_row, std::int64_t size)>;

    Batches(std::int64_t rows, std::int64_t batch, const std::function<Graph(std::int64_t)>& graph_of) {
        parts_.push_back({graph_of(batch), 0, batch, rows / batch});
        if (const auto rest = rows % batch; rest != 0) parts_.push_back({graph_of(rest), rows - rest, rest, 1});
    }

    void run(Program& program, const Hook& before, const Hook& after) const {
        for (const Part& part : parts_) {
            const auto of_run = [&](const Hook& hook) {
                return [&](std::uint64_t run) { hook(part.first_row + run * part.size, part.size); };
            };
            program.repeat(part.graph, part.count, of_run(before), of_run(after));
        }
    }

private:
    struct Part {
        Graph graph;
        std::int64_t first_row, size, count;
    };

    std::vector<Part> parts_;
};

/// Puts a row at a place in the batch.
void load_row(Program& program, const Network& network, const Dataset& data, std::int64_t row, std::int64_t place) {
    const auto slot = [&](const Floats& array) {
        return program.write(array).subspan(place * array.shape()[1], array.shape()[1]);
    };
    data.features(row, slot(network.input()));
    data.targets(row, slot(network.targets()));
}

void shuffle(std::vector<std::uint32_t>& order, Random& random) {
    for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random.below(i)]);
}

[[noreturn]] void diverged(const std::string& what, const Arguments& arguments) {
    throw ProgramFault(fmt::format("{}; try a lower --lr than {}", what, arguments.text("lr")));
}

/// Gives each epoch's mean loss, if values are computed.
std::vector<double> run_epochs(Program& program, const Arguments& arguments, const Network& network,
                               const Dataset& data, std::int64_t batch) {
    const auto epochs = arguments.integer("epochs");
    const double rate = arguments.number("lr");
    const double decay = arguments.number("decay");
    const Batches batches(data.rows, batch, [&](std::int64_t size) {
        Graph graph = arguments.flag("forward-only") ? network.forward(size) : network.training_step(size);
        for (const auto& array : {network.input(), network.targets(), network.rate()}) graph.input(array);
        return graph;
    });
    std::vector<std::uint32_t> order(arguments.flag("shuffle") && program.computes_values() ? data.rows : 0);
    std::iota(order.begin(), order.end(), 0);
    // A stream apart from that of the fresh weights.
    Random random(Random(arguments.integer("seed")).bits());
    Progress progress("training", epochs * data.rows);
    std::vector<double> losses;
    std::int64_t step = 0;

    const auto before = [&](std::int64_t first, std::int64_t size) {
        for (std::int64_t i = 0; i < size; ++i)
            load_row(program, network, data, order.empty() ? first + i : order[first + i], i);
        program.write(network.rate())[0] = static_cast<float>(rate / (1 + decay * static_cast<double>(step++)));
    };
    const auto after = [&](std::int64_t, std::int64_t size) {
        for (const float loss : program.read(network.losses()).first(size)) losses.back() += loss;
        if (!std::isfinite(losses.back()))
            diverged(fmt::format("the loss is not finite at training step {} (epoch {})", step, losses.size()),
                     arguments);
        progress.advance(size);
    };
    for (std::int64_t epoch = 0; epoch < epochs; ++epoch) {
        shuffle(order, random);
        losses.push_back(0);
        batches.run(program, before, after);
        losses.back() /= static_cast<double>(data.rows);
    }
    return losses;
}

/// The share of rows whose highest logit is one of their classes. A program of its own keeps it out of the cycles.
double accuracy(const Net& net, const Method& method, const Weights& weights, const Dataset& data,
                std::int64_t batch, const Arguments& arguments, Digest& predictions) {
    Program program;
    Network network(program, net, method, batch);
    network.set_weights(weights);
    Progress progress("testing", data.rows);
    std::int64_t right = 0;
    const auto before = [&](std::int64_t first, std::int64_t size) {
        for (std::int64_t i = 0; i < size; ++i) load_row(program, network, data, first + i, i);
    };
    const auto after = [&](std::int64_t, std::int64_t size) {
        const auto logits = program.read(network.logits()).first(size * net.outputs());
        if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); }))
            diverged("the trained weights give test rows logits that are not finite", arguments);
        for (std::int64_t i = 0; i < size; ++i) {
            const auto best = std::ranges::max_element(logits.subspan(i * net.outputs(), net.outputs()));
            predictions.add(best - logits.begin() - i * net.outputs());
            if (program.read(network.targets())[best - logits.begin()] != 0) ++right;
        }
        progress.advance(size);
    };
    Batches(data.rows, batch, [&](std::int64_t size) { return network.forward(size); }).run(program, before, after);
    return static_cast<double>(right) / static_cast<double>(data.rows);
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

std::vector<Option> with_training_options(std::vector<Option> own, const TrainingDefaults& defaults) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    own.insert(
        own.end(),
        {Option::integer("epochs", "passes over the training rows", defaults.epochs, 1, 100'000),
         Option::integer("batch", "rows a training step", 100, 1, 1'000'000),
         Option::number("lr", "learning rate", defaults.rate, 0, 1e30),
         Option::number("momentum", "share of the last update that is kept", 0, 0, 1),
         Option::number("decay", "the rate of step t, from 0, is lr / (1 + decay x t)", 0, 0, 1e30),
         Option::number("C", "the objective is theta^T theta / 2C + the mean loss", infinity, 1e-30, infinity),
         Option::choice(
             "loss", defaults.loss ? "loss function" : "loss function; by default bce for text, square for images",
             defaults.loss, loss_names),
         Option::flag("shuffle", "take the rows in a new order each epoch"),
         Option::integer("seed", "of fresh weights, shuffling and generated rows", 1, 0, 4'294'967'295),
         Option::integer("count", "training rows; by default all, or one generated batch", std::nullopt, 1,
                         100'000'000),
         Option::flag("forward-only", "stop each step at the loss, with no backward pass or update")});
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
    if (!job.train || !program.computes_values()) job.train = generated_dataset(job.net, rows, seed);
    job.train->rows = rows;

    const Method method = method_of(arguments, job);
    Network network(program, job.net, method, batch);
    if (program.needs_inputs()) network.set_weights(job.init ? *std::move(job.init) : fresh_weights(job.net, seed));
    auto losses = run_epochs(program, arguments, network, *job.train, batch);

    outcome.notes.emplace_back("These are cycles of the simulated machine, not MATLAB's or PyTorch's times.");
    outcome.unit = arguments.flag("forward-only") ? "row" : "training step";
    outcome.unit_count =
        arguments.integer("epochs") * (arguments.flag("forward-only") ? rows : divide_up(rows, batch));
    if (!program.computes_values()) return;

    const Weights weights = network.weights();
    if (!is_finite(weights))
        diverged(fmt::format("the weights are not finite after training step {}", outcome.unit_count), arguments);
    outcome.results.push_back({"loss", std::move(losses)});
    if (job.test) {
        Digest predictions;
        outcome.results.push_back(
            {"test_accuracy", accuracy(job.net, method, weights, *job.test, std::min(batch, job.test->rows),
                                       arguments, predictions)});
        outcome.results.push_back({"predictions_digest", predictions.value()});
    }
    if (arguments.has("save")) job.save(outcome.files.front(), weights);
}

}  // namespace spansim::cnn
