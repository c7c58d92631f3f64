#pragma once

// The training loop, and the options that it reads.

#include <optional>

#include "isa/program.hpp"
#include "isa/workload.hpp"
#include "workloads/nn/training/method.hpp"

namespace spansim::nn {

struct TrainingDefaults {
    std::int64_t epochs = 1;
    std::optional<std::int64_t> batch = 100;
    double rate = 0.01;  ///< of SGD
    std::optional<std::string> loss = {};
};

std::vector<Option> training_options(const TrainingDefaults& defaults);

/// `loss` serves where the option has no value.
Method method_of(const Arguments& arguments, Loss loss = Loss::softmax);

/// The graph of one batch, and the arrays by which the host drives it.
struct BatchGraph {
    Graph graph;
    /// Puts a row of the data, with its targets, at a place in the batch.
    std::function<void(std::int64_t row, std::int64_t place)> load_row;
    Array<float> logits;  ///< (row, class), row-major
    Array<float> losses;  ///< as many as the logits have rows
    std::optional<Array<float>> rates = {};
};

/// One pass over some rows in batches, the last of which may be short. Graphs are built once.
class Batches {
public:
    using Build = std::function<BatchGraph(std::int64_t size)>;
    using Hook = std::function<void(const BatchGraph&, std::int64_t size)>;

    Batches(std::int64_t rows, std::int64_t batch, const Build& build);

    /// Takes the rows in `order`, or as they come if that is empty.
    void run(Program& program, std::span<const std::uint32_t> order, const Hook& before, const Hook& after) const;

    const std::int64_t rows;

private:
    struct Part {
        BatchGraph batch;
        std::int64_t first_row, size, count;
    };

    std::vector<Part> parts_;
};

struct Training {
    std::vector<double> losses;           ///< each epoch's mean
    std::int64_t predictions_digest = 0;  ///< of the class that each row was given in the last epoch
};

/// Throws ProgramFault if the loss stops being finite. The result means something only if values are computed.
Training run_epochs(Program& program, const Arguments& arguments, const Method& method, const Batches& batches);

/// Throws the ProgramFault of a training that has diverged.
[[noreturn]] void diverged(const std::string& what, const Arguments& arguments);

/// The class with the highest logit, for each row.
std::vector<std::int64_t> predicted_classes(Program& program, const Array<float>& logits);

}  // namespace spansim::nn
