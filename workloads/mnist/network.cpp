#include "workloads/mnist/network.hpp"

#include <algorithm>

#include "isa/support/progress.hpp"
#include "workloads/mnist/weights.hpp"

namespace spansim::mnist {

Network::Network(Program& program, const NetworkOptions& options) : program_(program), options_(options) {
    hidden_weights_ = program.array("hidden_weights", {hidden_units, pixels + 1});
    output_weights_ = program.array("output_weights", {classes, hidden_units + 1});
    pixels_ = all_at_once_ ? program.array<std::uint8_t>("pixels", {options.images, pixels})
                           : program.scratch<std::uint8_t>("pixels", {1, pixels});
    const auto input = activations("input", pixels);
    const auto hidden = activations("hidden", hidden_units);
    logits_ = activations("logits", classes);
    probabilities_ = activations("probabilities", classes);

    graph_.input(pixels_);
    // input = pixels / scale
    Task last = for_each("input", pixels, [&](Kernel&, const Index& n, const Index& i) {
        input(n, i) = to_float(pixels_(n, i)) / options.pixel_scale;
    });
    last = layer("hidden", hidden_weights_, input, hidden, last);
    // hidden = max(hidden, 0)
    last = for_each("relu", hidden_units, [&](Kernel&, const Index& n, const Index& i) {
               hidden(n, i) = max(hidden(n, i), 0);
           }).after(last);
    last = layer("output", output_weights_, hidden, logits_, last);
    if (all_at_once_)
        graph_.parallel("softmax", {options.images}, [&](Kernel& k, const Index& n) { softmax(k, n); }).after(last);
    else
        graph_.serial("softmax", [&](Kernel& k) { softmax(k, 0); }).after(last);
}

Array<float> Network::activations(const std::string& name, std::int64_t width) {
    return all_at_once_ ? program_.array(name, {options_.images, width}) : program_.scratch(name, {1, width});
}

/// An instance is an image and loops over the elements, or is one element of the one image.
Task Network::for_each(const std::string& name, std::int64_t width, const ElementBody& body) {
    if (!all_at_once_) return graph_.parallel(name, {width}, [&](Kernel& k, const Index& i) { body(k, 0, i); });
    return graph_.parallel(name, {options_.images}, [&](Kernel& k, const Index& n) {
        k.loop(width, [&](const Index& i) { body(k, n, i); });
    });
}

/// out = weights x in + bias
Task Network::layer(const std::string& name, const Array<float>& weights, const Array<float>& in,
                    const Array<float>& out, const Task& previous) {
    if (options_.mapping == Mapping::split) return split_layer(name, weights, in, out, previous);
    const auto inputs = in.shape()[1];
    return for_each(name, out.shape()[1],
                    [&](Kernel& k, const Index& n, const Index& i) {
                        Float sum = 0;
                        k.loop(inputs, [&](const Index& j) { sum += weights(i, j) * in(n, j); });
                        out(n, i) = sum + weights(i, inputs);
                    })
        .after(previous);
}

/// The same, with an instance for each piece of each dot product, and a second step that adds up the pieces.
Task Network::split_layer(const std::string& name, const Array<float>& weights, const Array<float>& in,
                          const Array<float>& out, const Task& previous) {
    const auto inputs = in.shape()[1], outputs = out.shape()[1], parts = options_.parts;
    const auto partial = program_.scratch(name + "_parts", {parts, outputs});
    std::vector<Task> pieces;
    const auto add_pieces = [&](std::int64_t first, std::int64_t count, std::int64_t start, std::int64_t length) {
        if (count == 0) return;
        const auto piece = [&](Kernel& k, const Index& i, const Index& part) {
            const Index from = start + part * length;
            Float sum = 0;
            k.loop(length, [&](const Index& j) { sum += weights(i, from + j) * in(0, from + j); });
            partial(first + part, i) = sum;
        };
        pieces.push_back(graph_.parallel(name, {outputs, count}, piece).after(previous));
    };
    // Where `parts` does not divide the inputs, the first pieces take one more each.
    const auto length = inputs / parts, longer = inputs % parts;
    add_pieces(0, longer, 0, length + 1);
    add_pieces(longer, parts - longer, longer * (length + 1), length);

    return for_each(name + " sum", outputs,
                    [&](Kernel& k, const Index& n, const Index& i) {
                        Float sum = weights(i, inputs);
                        k.loop(parts, [&](const Index& part) { sum += partial(part, i); });
                        out(n, i) = sum;
                    })
        .after(pieces);
}

/// p = e^(z - max z) / sum of e^(z - max z), which cannot overflow.
void Network::softmax(Kernel& k, const Index& image) const {
    Float largest = logits_(image, 0);
    k.loop(1, classes, [&](const Index& i) { largest = max(largest, logits_(image, i)); });
    Float sum = 0;
    k.loop(classes, [&](const Index& i) {
        const Float power = exp(logits_(image, i) - largest);
        probabilities_(image, i) = power;
        sum += power;
    });
    k.loop(classes, [&](const Index& i) { probabilities_(image, i) = probabilities_(image, i) / sum; });
}

void Network::set_weights(std::span<const float> weights) {
    const auto hidden = program_.write(hidden_weights_);
    std::ranges::copy(weights.first(hidden.size()), hidden.begin());
    std::ranges::copy(weights.subspan(hidden.size()), program_.write(output_weights_).begin());
}

void Network::infer(const Fill& fill, const Collect& collect) {
    const std::int64_t at_once = all_at_once_ ? options_.images : 1;
    Progress progress("images", options_.images);
    const auto before = [&](std::uint64_t run) {
        const auto all = program_.write(pixels_);
        for (std::int64_t n = 0; n < at_once; ++n)
            fill(static_cast<std::int64_t>(run) + n, all.subspan(n * pixels, pixels));
    };
    const auto after = [&](std::uint64_t) {
        const auto logits = program_.read(logits_), probabilities = program_.read(probabilities_);
        for (std::int64_t n = 0; n < at_once; ++n)
            collect(logits.subspan(n * classes, classes), probabilities.subspan(n * classes, classes));
        progress.advance(at_once);
    };
    if (all_at_once_)
        program_.repeat(graph_, 1, before, after);
    else
        program_.run_independent(graph_, options_.images, before, after);
}

}  // namespace spansim::mnist
