#include "workloads/nn/value.hpp"

namespace spansim::nn {
namespace {

/// dx = y (dy - the sum of y dy); for the logarithm, dx = dy - e^y (the sum of dy).
void add_softmax_gradient(Net& net, const Label& label, const Tensor& x, const Tensor& y, bool logarithm) {
    const Tensor dy = net.gradient(y);
    const Reduction sum{logarithm ? std::vector{dy} : std::vector{y, dy}, y.rank() - 1};
    const Tensor sums = net.buffers.add(Role::temporary, label.name, {y.shape.begin(), y.shape.end() - 1});
    write(net, sums, reduce(net, label, sum));
    Reduction part{{y, dy, sums.with_axis(sum.kept, y.shape.back())}};
    part.term = [logarithm](const Operands& v) {
        return logarithm ? v[1] - exp(v[0]) * v[2] : v[0] * (v[1] - v[2]);
    };
    add_gradient(net, label, x, part);
}

}  // namespace

// y = e^(x - max x) / the sum of e^(x - max x), which cannot overflow.
void softmax(Net& net, const Label& label, const Tensor& x, const Tensor& y, bool logarithm) {
    if (x.size() == 0) return;
    const std::int64_t length = x.shape.back();
    const auto kernel = [&](Kernel& k, std::span<const Index> row) {
        const auto at = [&](At i) {
            std::vector<Index> element(row.begin(), row.end());
            element.push_back(i);
            return element;
        };
        Float largest = x.load(at(0)).real();
        k.loop(1, length, [&](At i) { largest = max(largest, x.load(at(i)).real()); });
        Float sum = 0;
        k.loop(length, [&](At i) {
            const Scalar power = exp(x.load(at(i)).real() - largest);
            if (!logarithm) y.store(at(i), power);
            sum += power.real();
        });
        if (logarithm) sum = log(sum);
        k.loop(length, [&](At i) {
            y.store(at(i), logarithm ? x.load(at(i)).real() - largest - sum : y.load(at(i)).real() / sum);
        });
    };
    net.add(label, Kernel::record({x.shape.begin(), x.shape.end() - 1}, kernel));
    if (net.needs_gradient(x))
        net.on_backward(y, [=, &net] { add_softmax_gradient(net, label + "gradient", x, y, logarithm); });
}

}  // namespace spansim::nn
