#include <fmt/format.h>

#include "isa/support/text.hpp"
#include "workloads/nn/training/epochs.hpp"
#include "workloads/onnx/runs.hpp"
#include "workloads/workloads.hpp"

namespace spansim {
namespace onnx_model {
namespace {

std::vector<Option> options_of_training() {
    std::vector<Option> options{
        Option::input_path("labels", "class numbers, or targets in the shape of the first output")
            .asking_for_result(),
        Option::output_path("save", "write the model with its trained weights"),
        Option::text("freeze", "do not train the weights whose names start so; repeatable").with_keys()};
    std::ranges::copy(nn::training_options({.batch = std::nullopt, .loss = "softmax"}),
                      std::back_inserter(options));
    return options;
}

void check_options(const Program& program, const Arguments& arguments) {
    const bool trains = arguments.flag("train");
    for (const Option& option : options_of_training())
        if (!trains && arguments.given(option.name) && option.name != "seed" && option.name != "batch")
            throw InputError(fmt::format("--{} needs --train", option.name));
    if (trains && arguments.given("output"))
        throw InputError("--output cannot go with --train; --save the model, and run that");
    for (const char* name : {"output", "save"})
        if (arguments.given(name) && !program.computes_values())
            throw NeedsValues(fmt::format("--{} needs values, which --timing-only does not compute", name));
}

Outcome run_onnx(Program& program, const Arguments& arguments) {
    check_options(program, arguments);
    const std::string& path = arguments.operands.front();
    Outcome outcome;
    try {
        const Model model(path);
        if (const auto missing = model.missing_files(); !missing.empty())
            outcome.notes.push_back(
                fmt::format("Weights are generated, since their file {} is missing; the outputs mean nothing.",
                            quoted_excerpt(missing.front())));
        (arguments.flag("train") ? train : infer)(program, arguments, model, outcome);
    } catch (const NeedsValues&) {
        throw;
    } catch (const ReplacesInput&) {
        throw;
    } catch (const InputError& error) {
        throw InputError(path + ": " + error.what());
    }
    return outcome;
}

}  // namespace
}  // namespace onnx_model

Workload onnx_workload() {
    std::vector<Option> options{
        Option::input_path("input", "a .npy or .pb file for an input; repeatable; by default generated")
            .with_keys(),
        Option::output_path("output", "write an output as .npy, or .pb; repeatable").with_keys(),
        Option::integer("dim", "a symbolic dimension that no input fixes, 1 by default; repeatable", {}, 1, 1 << 30)
            .with_keys(),
        tile_option("4x4"), Option::flag("train", "run forward, backward and update")};
    std::ranges::copy(onnx_model::options_of_training(), std::back_inserter(options));
    Workload workload{"onnx", "a neural net from an ONNX file, in inference or training", std::move(options),
                      onnx_model::run_onnx};
    workload.operands = "MODEL.onnx";
    return workload;
}

}  // namespace spansim
