#include "workloads/nn/training/epochs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "isa/support/digest.hpp"
#include "isa/support/progress.hpp"
#include "isa/support/random.hpp"
#include "workloads/nn/training/optimizer.hpp"

namespace spansim::nn {
namespace {

// In the order of Loss.
const std::vector<std::string> loss_names{"square", "bce", "softmax"};

/// A rate that suits SGD is far too high for Adam, which so has a default of its own.
double learning_rate(const Arguments& arguments) {
    return arguments.text("optimizer") == "adam" && !arguments.given("lr") ? 0.001 : arguments.number("lr");
}

void shuffle_rows(std::vector<std::uint32_t>& order, Random& random) {
    for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random.below(i)]);
}

}  // namespace

std::vector<Option> training_options(const TrainingDefaults& defaults) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    return {
        Option::integer("epochs", "passes over the training rows", defaults.epochs, 1, 100'000),
        Option::integer("batch",
                        defaults.batch ? "rows a training step" : "rows that one run takes; by default all",
                        defaults.batch, 1, 1'000'000),
        Option::choice("optimizer", "how the weights are updated", "sgd", {"sgd", "adam"}),
        Option::number("lr", "learning rate; for adam, 0.001 unless given", defaults.rate, 0, 1e30),
        Option::number("momentum", "share of the last update that is kept; for adam, beta 1, 0.9 unless given", 0,
                       0, 1),
        Option::number("decay", "the rate of step t, from 0, is lr / (1 + decay x t)", 0, 0, 1e30),
        Option::number("C", "the objective is theta^T theta / 2C + the mean loss", infinity, 1e-30, infinity),
        Option::choice(
            "loss", defaults.loss ? "loss function" : "loss function; by default bce for text, square for images",
            defaults.loss, loss_names),
        Option::flag("shuffle", "take the rows in a new order each epoch"),
        Option::integer("seed", "of fresh weights, shuffling and generated rows", 1, 0, 4'294'967'295)};
}

Method method_of(const Arguments& arguments, Loss loss) {
    Method method{loss, Optimizer::sgd, arguments.number("momentum"), arguments.number("C")};
    if (arguments.has("loss"))
        method.loss = static_cast<Loss>(std::ranges::find(loss_names, arguments.text("loss")) - loss_names.begin());
    if (arguments.text("optimizer") == "sgd") return method;
    method.optimizer = Optimizer::adam;
    if (!arguments.given("momentum")) method.momentum = 0.9;
    if (method.momentum == 1) throw InputError("--momentum: found 1, but Adam's beta 1 must be below 1");
    return method;
}

Batches::Batches(std::int64_t rows, std::int64_t batch, const Build& build) : rows(rows) {
    parts_.push_back({build(batch), 0, batch, rows / batch});
    if (const auto rest = rows % batch; rest != 0) parts_.push_back({build(rest), rows - rest, rest, 1});
}

void Batches::run(Program& program, std::span<const std::uint32_t> order, const Hook& before,
                  const Hook& after) const {
    for (const Part& part : parts_) {
        const auto load = [&](std::uint64_t run) {
            const std::int64_t first = part.first_row + static_cast<std::int64_t>(run) * part.size;
            for (std::int64_t i = 0; i < part.size; ++i)
                part.batch.load_row(order.empty() ? first + i : order[first + i], i);
            if (before) before(part.batch, part.size);
        };
        program.repeat(part.batch.graph, part.count, load, [&](std::uint64_t) { after(part.batch, part.size); });
    }
}

Training run_epochs(Program& program, const Arguments& arguments, const Method& method, const Batches& batches) {
    const auto epochs = arguments.integer("epochs");
    std::vector<std::uint32_t> order(arguments.flag("shuffle") && program.needs_inputs() ? batches.rows : 0);
    std::iota(order.begin(), order.end(), 0);
    // A stream apart from that of the fresh weights.
    Random random(Random(arguments.integer("seed")).bits());
    Rates rates(method, learning_rate(arguments), arguments.number("decay"));
    Progress progress("training", epochs * batches.rows);
    Training training;
    Digest predictions;
    std::int64_t step = 0, terms = 0;

    const auto before = [&](const BatchGraph& batch, std::int64_t) {
        if (batch.rates) rates.write_next(program.write(*batch.rates));
    };
    const auto after = [&](const BatchGraph& batch, std::int64_t size) {
        ++step;
        terms += batch.losses.shape()[0];
        for (const float loss : program.read(batch.losses).first(batch.losses.shape()[0]))
            training.losses.back() += loss;
        if (!std::isfinite(training.losses.back()))
            diverged(
                fmt::format("the loss is not finite at training step {} (epoch {})", step, training.losses.size()),
                arguments);
        if (std::ssize(training.losses) == epochs)
            for (const auto predicted : predicted_classes(program, batch.logits)) predictions.add(predicted);
        progress.advance(size);
    };
    for (std::int64_t epoch = 0; epoch < epochs; ++epoch) {
        shuffle_rows(order, random);
        training.losses.push_back(0);
        terms = 0;
        batches.run(program, order, before, after);
        if (terms > 0) training.losses.back() /= static_cast<double>(terms);
    }
    training.predictions_digest = predictions.value();
    return training;
}

void diverged(const std::string& what, const Arguments& arguments) {
    throw ProgramFault(
        fmt::format("{}; try a lower --lr than {}", what,
                    arguments.given("lr") ? arguments.text("lr") : fmt::format("{}", learning_rate(arguments))));
}

std::vector<std::int64_t> predicted_classes(Program& program, const Array<float>& logits) {
    std::vector<std::int64_t> classes(logits.shape()[0]);
    const auto all = program.read(logits);
    for (std::size_t row = 0; row < classes.size(); ++row) {
        const auto values = all.subspan(row * logits.shape()[1], logits.shape()[1]);
        classes[row] = std::ranges::max_element(values) - values.begin();
    }
    return classes;
}

}  // namespace spansim::nn
