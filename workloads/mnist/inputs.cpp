#include "workloads/mnist/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "workloads/mnist/weights.hpp"

namespace spansim::mnist {
namespace {

MnistPaths data_paths(const Arguments& arguments) {
    MnistPaths paths;
    if (arguments.has("data") && !arguments.has("images"))
        paths = find_mnist_files(arguments.text("data"), MnistPart::test);
    if (arguments.has("data") && arguments.has("images"))
        throw InputError("found both --data and --images, expected one of them");
    if (arguments.has("images")) paths.images = arguments.text("images");
    if (arguments.has("labels")) paths.labels = arguments.text("labels");
    return paths;
}

void read_images_and_labels(const MnistPaths& paths, Inputs& inputs) {
    inputs.images = read_idx_images(paths.images);
    const IdxImages& images = inputs.images;
    if (images.rows * images.columns != pixels)
        throw InputError(fmt::format("{}: found images of {} x {} pixels, expected 28 x 28", paths.images,
                                     images.rows, images.columns));
    if (paths.labels.empty()) return;

    inputs.labels = read_idx_labels(paths.labels);
    if (std::ssize(inputs.labels) != images.count)
        throw InputError(fmt::format("{}: found {} labels, expected {}, one for each image of {}", paths.labels,
                                     with_commas(inputs.labels.size()), with_commas(images.count), paths.images));
    if (const auto largest = std::ranges::max(inputs.labels); largest >= classes)
        throw InputError(fmt::format("{}: found the label {}, expected 0 to 9", paths.labels, largest));
}

}  // namespace

Inputs read_inputs(const Arguments& arguments, std::int64_t default_count) {
    const MnistPaths paths = data_paths(arguments);
    if (paths.images.empty() && arguments.has("labels"))
        throw InputError("--labels needs the images that they belong to: give --images too");
    if (arguments.has("expect") && (paths.images.empty() || !arguments.has("weights")))
        throw InputError("--expect needs real inputs: give --weights, and --images or --data");

    Inputs inputs;
    if (arguments.has("weights")) inputs.weights = read_weights(arguments.text("weights"));
    if (!paths.images.empty()) read_images_and_labels(paths, inputs);
    const auto available = inputs.images.count;
    inputs.count = arguments.has("count") ? arguments.integer("count") : available > 0 ? available : default_count;
    if (available > 0 && inputs.count > available)
        throw InputError(fmt::format("--count: found {}, expected at most the {} images of {}", inputs.count,
                                     with_commas(available), paths.images));

    if (arguments.has("expect")) {
        inputs.expected = read_labels_file(arguments.text("expect"));
        if (std::ssize(inputs.expected->labels) < inputs.count)
            throw InputError(fmt::format("{}: found {} labels, expected {}; --count runs fewer images",
                                         arguments.text("expect"), with_commas(inputs.expected->labels.size()),
                                         with_commas(inputs.count)));
    }
    return inputs;
}

}  // namespace spansim::mnist
