#include "workloads/mnist/inputs.hpp"

#include <fmt/format.h>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "workloads/mnist/weights.hpp"

namespace spansim::mnist {
namespace {

Images read_digits(const std::string& path, const std::string& labels) {
    Images images = read_images(path, {28, 28}, MnistPart::test, labels);
    for (const std::int64_t label : images.labels)
        if (label < 0 || label >= classes)
            throw InputError(
                fmt::format("{}: found the label {}, expected 0 to 9", labels.empty() ? path : labels, label));
    return images;
}

}  // namespace

Inputs read_inputs(const Arguments& arguments, std::int64_t default_count) {
    if (arguments.has("data") && arguments.has("images"))
        throw InputError("found both --data and --images, expected one of them");
    const auto given = [&](const char* option) { return arguments.has(option) ? arguments.text(option) : ""; };
    const std::string path = given(arguments.has("data") ? "data" : "images");
    if (path.empty() && arguments.has("labels"))
        throw InputError("--labels needs the images that they belong to: give --images too");
    if (arguments.has("expect") && (path.empty() || !arguments.has("weights")))
        throw InputError("--expect needs real inputs: give --weights, and --images or --data");

    Inputs inputs;
    if (arguments.has("weights")) inputs.weights = read_weights(arguments.text("weights"));
    if (!path.empty()) inputs.images = read_digits(path, given("labels"));
    const auto available = inputs.images.count;
    inputs.count = arguments.has("count") ? arguments.integer("count") : available > 0 ? available : default_count;
    if (available > 0 && inputs.count > available)
        throw InputError(fmt::format("--count: found {}, expected at most the {} images of {}", inputs.count,
                                     with_commas(available), inputs.images.path));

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
