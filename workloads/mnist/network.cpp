#include "workloads/mnist/network.hpp"

#include <algorithm>

#include "isa/support/progress.hpp"
#include "workloads/mnist/weights.hpp"
#include "workloads/nn/value.hpp"

namespace spansim::mnist {
namespace {

using nn::Role;
using nn::Tensor;

/// out = weights x in + bias, where each row of `weights` ends with its bias.
void add_dense(nn::Net& net, const std::string& name, const Tensor& weights, const Tensor& in, const Tensor& out) {
    const std::int64_t inputs = in.shape.back();
    const Tensor x = in.with_axis(in.rank() - 1, out.shape.back());
    const nn::Reduction product{.operands = {weights.sliced(1, 0, inputs).broadcast(x.shape), x},
                                .kept = out.rank(),
                                .bias = weights.sliced(1, inputs, 1).permuted({0})};
    nn::store(net, out, nn::reduce(net, {name}, product));
}

/// The same for one image, with an instance for each piece of each dot product, and a step that adds up the pieces.
void add_split_dense(nn::Net& net, const std::string& name, const Tensor& weights, const Tensor& in,
                     const Tensor& out, std::int64_t parts) {
    const std::int64_t inputs = in.shape[0], outputs = out.shape[0];
    const Tensor partial = net.buffers.add(Role::activation, name + "_parts", {parts, outputs}).permuted({1, 0});
    const auto add_pieces = [&](std::int64_t first, std::int64_t count, std::int64_t start, std::int64_t length) {
        const auto pieces = [&](const Tensor& rows) {
            return rows.sliced(1, start, count * length).reshaped({outputs, count, length});
        };
        const nn::Reduction product{
            .operands = {pieces(weights), pieces(in.with_axis(0, outputs))}, .kept = 2, .as_written = true};
        nn::store(net, partial.sliced(1, first, count), nn::reduce(net, {name}, product));
    };
    // Where `parts` does not divide the inputs, the first pieces take one more each.
    const auto length = inputs / parts, longer = inputs % parts;
    add_pieces(0, longer, 0, length + 1);
    add_pieces(longer, parts - longer, longer * (length + 1), length);
    const nn::Reduction sum{
        .operands = {partial}, .kept = 1, .start = weights.sliced(1, inputs, 1).permuted({0}), .as_written = true};
    nn::store(net, out, nn::reduce(net, {name + " sum"}, sum));
}

}  // namespace

Network::Network(Program& program, const NetworkOptions& options) : program_(program), options_(options) {
    nn::Arrays arrays(program, !all_at_once_);
    nn::Net net(arrays, {.tile = {options.tile.rows, all_at_once_ ? options.tile.columns : 1},
                         .phase = Phase::none,
                         .rows_are_instances = all_at_once_});
    const auto rows_of = [&](std::int64_t width) {
        return all_at_once_ ? Shape{options.images, width} : Shape{width};
    };
    const Tensor hidden_weights = net.buffers.add(Role::parameter, "hidden_weights", {hidden_units, pixels + 1});
    const Tensor output_weights = net.buffers.add(Role::parameter, "output_weights", {classes, hidden_units + 1});
    const Tensor bytes = net.buffers.add(Role::input, "pixels", rows_of(pixels), ElementType::byte);
    const Tensor input = net.buffers.add(Role::activation, "input", rows_of(pixels));
    const Tensor hidden = net.buffers.add(Role::activation, "hidden", rows_of(hidden_units));
    const Tensor logits = net.buffers.add(Role::activation, "logits", rows_of(classes));
    const Tensor probabilities = net.buffers.add(Role::activation, "probabilities", rows_of(classes));
    const auto add_layer = [&](const std::string& name, const Tensor& weights, const Tensor& in,
                               const Tensor& out) {
        if (options.mapping == Mapping::split) return add_split_dense(net, name, weights, in, out, options.parts);
        add_dense(net, name, weights, in, out);
    };

    const nn::Formula scaled{[&](const nn::Operands& x) { return to_float(x.integer(0)) / options.pixel_scale; }};
    nn::store(net, input, nn::apply(net, {"input"}, scaled, {value_of(net, bytes)}, ElementType::float32));
    add_layer("hidden", hidden_weights, input, hidden);
    nn::store(net, hidden, nn::apply(net, {"relu"}, nn::relu, {value_of(net, hidden)}));
    add_layer("output", output_weights, hidden, logits);
    nn::softmax(net, {"softmax"}, logits, probabilities);

    graph_ = net.finish();
    pixels_ = net.buffers.array<std::uint8_t>(bytes);
    hidden_weights_ = net.buffers.array(hidden_weights);
    output_weights_ = net.buffers.array(output_weights);
    logits_ = net.buffers.array(logits);
    probabilities_ = net.buffers.array(probabilities);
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
