#pragma once

// The oracle for `cnn`: a net's forward pass from its definition, in double precision, on rows in the order of the
// data files. A tape differentiates it, so no backward formula is shared with the product.

#include <algorithm>
#include <cmath>
#include <vector>

#include "workloads/cnn/net.hpp"
#include "workloads/nn/training/method.hpp"

namespace spansim::reference {

using Doubles = std::vector<double>;

class Tape {
public:
    using Id = std::size_t;

    /// A value, with its derivatives by two earlier ones.
    Id add(double value, Id a = 0, double by_a = 0, Id b = 0, double by_b = 0) {
        nodes_.push_back({value, a, b, by_a, by_b});
        return nodes_.size() - 1;
    }
    double operator[](Id id) const { return nodes_[id].value; }

    Id plus(Id a, Id b) { return add((*this)[a] + (*this)[b], a, 1, b, 1); }
    Id times(Id a, Id b) { return add((*this)[a] * (*this)[b], a, (*this)[b], b, (*this)[a]); }
    Id scaled(Id a, double factor) { return add((*this)[a] * factor, a, factor); }
    Id exp(Id a) { return add(std::exp((*this)[a]), a, std::exp((*this)[a])); }
    Id log(Id a) { return add(std::log((*this)[a]), a, 1 / (*this)[a]); }
    Id relu(Id a) { return (*this)[a] > 0 ? a : add(0); }

    /// The derivative of `result` by every value.
    Doubles derivatives(Id result) const {
        Doubles by(nodes_.size());
        by[result] = 1;
        for (Id id = result; id > 0; --id) {
            by[nodes_[id].a] += by[id] * nodes_[id].by_a;
            by[nodes_[id].b] += by[id] * nodes_[id].by_b;
        }
        return by;
    }

private:
    struct Node {
        double value;
        Id a, b;
        double by_a, by_b;
    };

    std::vector<Node> nodes_;
};

using Ids = std::vector<Tape::Id>;

/// Values ordered channel, row, column.
struct Image {
    std::int64_t channels, height, width;
    Ids values;

    Tape::Id at(std::int64_t c, std::int64_t y, std::int64_t x) const {
        return values[(c * height + y) * width + x];
    }
};

/// b + W x for one output, where W is column-major.
inline Tape::Id neuron(Tape& tape, const Ids& w, const Ids& b, std::size_t output, const Ids& x) {
    Tape::Id sum = b[output];
    for (std::size_t j = 0; j < x.size(); ++j) sum = tape.plus(sum, tape.times(w[j * b.size() + output], x[j]));
    return sum;
}

/// What the filter covers at an output position, in the order of W's columns.
inline Ids patch(Tape& tape, const Image& in, const cnn::ConvolutionShape& layer, std::int64_t y, std::int64_t x) {
    Ids values;
    for (std::int64_t c = 0; c < in.channels; ++c) {
        for (std::int64_t kx = 0; kx < layer.filter.columns; ++kx) {
            for (std::int64_t ky = 0; ky < layer.filter.rows; ++ky) {
                const auto row = y * layer.stride + ky - layer.padding.rows;
                const auto column = x * layer.stride + kx - layer.padding.columns;
                const bool inside = row >= 0 && row < in.height && column >= 0 && column < in.width;
                values.push_back(inside ? in.at(c, row, column) : tape.add(0));
            }
        }
    }
    return values;
}

inline Image convolution(Tape& tape, const Image& in, const cnn::ConvolutionShape& layer, const Ids& w,
                         const Ids& b) {
    Image out{
        layer.filters,
        ((in.height + 2 * layer.padding.rows - layer.filter.rows) / layer.stride + 1) / layer.pool.rows,
        ((in.width + 2 * layer.padding.columns - layer.filter.columns) / layer.stride + 1) / layer.pool.columns,
        {}};
    for (std::int64_t i = 0; i < out.channels * out.height * out.width; ++i) {
        const auto top = i / out.width % out.height * layer.pool.rows;
        const auto left = i % out.width * layer.pool.columns;
        Ids window;
        for (auto x = left; x < left + layer.pool.columns; ++x)
            for (auto y = top; y < top + layer.pool.rows; ++y)
                window.push_back(
                    tape.relu(neuron(tape, w, b, i / (out.height * out.width), patch(tape, in, layer, y, x))));
        out.values.push_back(*std::ranges::max_element(window, {}, [&](Tape::Id id) { return tape[id]; }));
    }
    return out;
}

/// The textbook forms, for logits of modest size.
inline Tape::Id row_loss(Tape& tape, nn::Loss loss, const Ids& x, const Doubles& y) {
    Tape::Id total = tape.add(0);
    for (const auto logit : x) total = tape.plus(total, tape.exp(logit));
    Tape::Id sum = tape.add(0);
    for (std::size_t j = 0; j < x.size(); ++j) {
        Tape::Id term = 0;
        if (loss == nn::Loss::square) {
            const auto error = tape.plus(x[j], tape.add(-y[j]));
            term = tape.times(error, error);
        } else if (loss == nn::Loss::bce) {
            // -log(sigmoid(x)) for a label of 1, and -log(1 - sigmoid(x)) for 0
            term = tape.log(tape.plus(tape.add(1), tape.exp(tape.scaled(x[j], y[j] != 0 ? -1 : 1))));
            term = tape.scaled(term, 1 / static_cast<double>(x.size()));
        } else {
            term = tape.scaled(tape.plus(tape.log(total), tape.scaled(x[j], -1)), y[j]);
        }
        sum = tape.plus(sum, term);
    }
    return sum;
}

struct Example {
    Doubles features, targets;
};

struct Evaluation {
    Doubles losses;                  ///< by row
    std::vector<Doubles> gradients;  ///< of their mean
};

/// `parameters` are W1, b1, W2, ...
inline Evaluation evaluate(const cnn::Net& net, nn::Loss loss, const std::vector<Doubles>& parameters,
                           const std::vector<Example>& batch) {
    Tape tape;
    const auto leaves = [&](const Doubles& values) {
        Ids ids;
        for (const double value : values) ids.push_back(tape.add(value));
        return ids;
    };
    Tape::Id mean = tape.add(0);
    std::vector<Ids> theta(parameters.size());
    std::ranges::transform(parameters, theta.begin(), leaves);

    Evaluation result;
    for (const Example& example : batch) {
        Image image{net.input.channels, net.input.plane.rows, net.input.plane.columns, leaves(example.features)};
        std::size_t next = 0;
        for (; next < 2 * net.convolutions.size(); next += 2)
            image = convolution(tape, image, net.convolutions[next / 2], theta[next], theta[next + 1]);
        Ids x;
        for (std::int64_t column = 0; column < image.width; ++column)
            for (std::int64_t row = 0; row < image.height; ++row)
                for (std::int64_t c = 0; c < image.channels; ++c) x.push_back(image.at(c, row, column));
        for (; next < theta.size(); next += 2) {
            Ids out;
            for (std::size_t j = 0; j < theta[next + 1].size(); ++j) {
                const auto sum = neuron(tape, theta[next], theta[next + 1], j, x);
                out.push_back(next + 2 < theta.size() ? tape.relu(sum) : sum);
            }
            x = out;
        }
        const auto row = row_loss(tape, loss, x, example.targets);
        result.losses.push_back(tape[row]);
        mean = tape.plus(mean, tape.scaled(row, 1 / static_cast<double>(batch.size())));
    }
    const Doubles by = tape.derivatives(mean);
    for (const Ids& ids : theta) {
        Doubles& gradient = result.gradients.emplace_back();
        for (const auto id : ids) gradient.push_back(by[id]);
    }
    return result;
}

}  // namespace spansim::reference
