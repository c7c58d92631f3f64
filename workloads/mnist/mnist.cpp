#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "isa/support/digest.hpp"
#include "isa/support/random.hpp"
#include "isa/support/text.hpp"
#include "workloads/mnist/inputs.hpp"
#include "workloads/mnist/network.hpp"
#include "workloads/mnist/weights.hpp"
#include "workloads/workloads.hpp"

namespace spansim {
namespace {

using namespace mnist;

std::vector<float> generated_weights() {
    Random random(1);
    std::vector<float> weights(weight_count);
    for (float& weight : weights) weight = (random.uniform() - 0.5F) / 8;
    return weights;
}

/// Noise in which, as in a written digit, most pixels are blank.
void generate_image(std::int64_t image, std::span<std::uint8_t> pixels) {
    Random random(image);
    for (std::size_t first = 0; first < pixels.size(); first += 8) {
        // Eight at a time: a pixel has ink if two bits of its byte of `chance` are set.
        const std::uint64_t chance = random.bits();
        const std::uint64_t ink = random.bits() & (chance & chance >> 1 & 0x0101010101010101) * 0xff;
        std::memcpy(&pixels[first], &ink, sizeof ink);
    }
}

/// Takes the net's answers, image after image, and scores and saves them.
class Scorer {
public:
    Scorer(const Inputs& inputs, const Arguments& arguments, bool computes_values) : inputs_(inputs) {
        for (const char* name : {"expect", "predictions", "probabilities"})
            if (arguments.has(name) && !computes_values)
                throw NeedsValues(fmt::format("--{} needs values, which --timing-only does not compute", name));
        if (arguments.has("predictions")) predictions_.emplace(arguments.text("predictions"));
        if (arguments.has("probabilities")) probabilities_.emplace(arguments.text("probabilities"));
    }

    void collect(std::span<const float> logits, std::span<const float> probabilities) {
        const auto sample = image_ + (inputs_.expected ? inputs_.expected->first_sample : 0);
        if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); }))
            throw ProgramFault(fmt::format(
                "image {} gives a logit that is not finite; the weights or the scaled pixels are too large",
                sample));
        const auto label = std::ranges::max_element(logits) - logits.begin();
        digest_.add(label);
        if (predictions_) predictions_->write(fmt::format("{},{}\n", sample, label));
        if (probabilities_) probabilities_->write(fmt::format("{},{}\n", sample, fmt::join(probabilities, ",")));
        if (!inputs_.images.labels.empty() && inputs_.images.labels[image_] == label) ++correct_;
        if (inputs_.expected && inputs_.expected->labels[image_] != label && ++mismatches_ <= named_mismatches)
            first_mismatches_.push_back(
                fmt::format("image {} gave {}, expected {}", sample, label, inputs_.expected->labels[image_]));
        ++image_;
    }

    void report(const Arguments& arguments, Outcome& outcome) {
        if (!inputs_.images.labels.empty() && !inputs_.weights.empty())
            outcome.results.push_back({"accuracy", static_cast<double>(correct_) / static_cast<double>(image_)});
        if (inputs_.expected) outcome.results.push_back({"mismatches", mismatches_});
        outcome.results.push_back({"predictions_digest", digest_.value()});
        for (auto* file : {&predictions_, &probabilities_})
            if (*file) outcome.files.push_back(std::move(**file));
        if (mismatches_ == 0) return;

        outcome.failure =
            fmt::format("{} of {} labels differ from {}: {}{}", with_commas(mismatches_), with_commas(image_),
                        arguments.text("expect"), fmt::join(first_mismatches_, "; "),
                        mismatches_ > named_mismatches ? "; ..." : "");
        if (mismatches_ > named_mismatches)
            *outcome.failure += fmt::format(
                "\nWith so many, the net may have been trained on pixels divided by something "
                "other than {}: try --pixel-scale {}.",
                arguments.text("pixel-scale"), arguments.number("pixel-scale") == 255 ? 1 : 255);
    }

private:
    static constexpr std::int64_t named_mismatches = 5;

    const Inputs& inputs_;
    std::optional<OutputFile> predictions_, probabilities_;
    std::int64_t image_ = 0, correct_ = 0, mismatches_ = 0;
    Digest digest_;
    std::vector<std::string> first_mismatches_;
};

Outcome run_mnist(Program& program, const Arguments& arguments) {
    const std::string& name = arguments.text("mapping");
    const Mapping mapping = name == "image" ? Mapping::image : name == "split" ? Mapping::split : Mapping::neuron;
    const Inputs inputs = read_inputs(arguments, mapping == Mapping::image ? 10'000 : 1);
    const bool real_images = inputs.images.count > 0;
    Scorer scorer(inputs, arguments, program.computes_values());

    Network network(program, {mapping, inputs.count, arguments.integer("parts"),
                              static_cast<float>(arguments.number("pixel-scale")), tile_of(arguments)});
    if (!inputs.weights.empty())
        network.set_weights(inputs.weights);
    else if (program.needs_inputs())
        network.set_weights(generated_weights());
    const auto copy_image = [&](std::int64_t image, std::span<std::uint8_t> into) {
        std::memcpy(into.data(), &inputs.images.pixels[image * pixels], pixels);
    };
    network.infer(real_images ? Network::Fill(copy_image) : generate_image,
                  [&](auto logits, auto probabilities) { scorer.collect(logits, probabilities); });

    Outcome outcome;
    outcome.unit = "image";
    outcome.unit_count = inputs.count;
    outcome.results.push_back({"images", inputs.count});
    if (!real_images && inputs.weights.empty())
        outcome.notes.emplace_back("Images and weights are generated; give --data and --weights for real ones.");
    else if (!real_images)
        outcome.notes.emplace_back("Images are generated; give --data or --images for real ones.");
    else if (inputs.weights.empty())
        outcome.notes.emplace_back("Weights are generated, so there is no accuracy; give --weights for real ones.");
    if (arguments.given("parts") && mapping != Mapping::split)
        outcome.notes.emplace_back("--parts has an effect only with --mapping split.");
    if (program.computes_values()) scorer.report(arguments, outcome);
    return outcome;
}

}  // namespace

Workload mnist_workload() {
    return {
        "mnist",
        "inference in a 784-1000-10 net on MNIST digits",
        {Option::input_path("data", "a folder with MNIST's test images and labels").asking_for_result(),
         Option::input_path("images", "a file of images: IDX, Kaggle's CSV, Keras's .npz or .npy"),
         Option::input_path("labels", "an IDX or .npy file of their true labels, for the accuracy")
             .asking_for_result(),
         Option::input_path("weights", "795,010 binary floats, each neuron's bias after its weights"),
         Option::input_path("expect", "lines of 'sample,label' that the predictions must match")
             .asking_for_result(),
         Option::output_path("predictions", "write a line 'sample,label' for each image"),
         Option::output_path("probabilities", "write a line 'sample,p0,...,p9' for each image"),
         Option::integer("count", "images to run (default: all of a file; else 1, or 10000 for --mapping image)",
                         {}, 1, 1'000'000'000),
         Option::number("pixel-scale", "what each pixel is divided by", 255, 1e-6, 1e6),
         Option::choice("mapping", "an instance is a neuron, a piece of a neuron's dot product, or an image",
                        "neuron", {"neuron", "split", "image"}),
         Option::integer("parts", "pieces of each dot product for --mapping split", 8, 1, pixels), tile_option()},
        run_mnist};
}

}  // namespace spansim
