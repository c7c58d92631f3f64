#include "workloads/nn/training/optimizer.hpp"

#include <cmath>

namespace spansim::nn {
namespace {

// The defaults of Kingma and Ba's paper, and of PyTorch.
constexpr double adam_beta2 = 0.999, adam_epsilon = 1e-8;

/// One parameter's arrays, each along one axis.
struct ParameterState {
    Array<float> theta, gradient, velocity, square;

    ParameterState(Net& net, const Method& method, const Tensor& parameter) {
        const Tensor flat = net.buffers.whole(parameter);
        const auto add = [&](const char* suffix) {
            return net.buffers.add(Role::parameter, net.buffers[flat].name + suffix, flat.shape).array();
        };
        theta = flat.array();
        gradient = net.gradient(flat).array();
        if (method.momentum != 0 || method.optimizer == Optimizer::adam) velocity = add(".velocity");
        if (method.optimizer == Optimizer::adam) square = add(".square");
    }

    // With g = gradient + theta / C. Terms that the method makes 0 are not computed.
    //   SGD:  v = momentum v - rate g; theta += v
    //   Adam: v and s are running means of g and g^2; theta -= rate v / (sqrt(s) + epsilon), both corrected for
    //   bias
    void update(const Method& method, const Array<float>& rates, At i) const {
        const Float old = theta(i);
        Float g = gradient(i);
        if (std::isfinite(method.c)) g += old * (1 / method.c);
        if (method.optimizer == Optimizer::adam) {
            const Float v = method.momentum * velocity(i) + (1 - method.momentum) * g;
            const Float s = adam_beta2 * square(i) + (1 - adam_beta2) * g * g;
            velocity(i) = v;
            square(i) = s;
            theta(i) = old - rates(0) * v / (sqrt(s) * rates(1) + adam_epsilon);
        } else if (method.momentum == 0) {
            theta(i) = old - rates(0) * g;
        } else {
            const Float v = method.momentum * velocity(i) - rates(0) * g;
            velocity(i) = v;
            theta(i) = old + v;
        }
    }
};

}  // namespace

Tensor add_updates(Net& net, const Method& method, const std::vector<ParameterGroup>& groups) {
    Tensor rates = net.buffers.add(Role::input, "rate", {method.optimizer == Optimizer::adam ? 2 : 1});
    std::vector<std::vector<ParameterState>> states(groups.size());
    for (std::size_t group = 0; group < groups.size(); ++group)
        for (const Tensor& parameter : groups[group].parameters)
            if (net.buffers[parameter].has_gradient) states[group].emplace_back(net, method, parameter);

    net.phase = Phase::update;
    for (std::size_t group = groups.size(); group-- > 0;) {
        std::vector<std::size_t> users;
        for (const ParameterState& state : states[group])
            for (const BufferId buffer : {state.theta.id(), state.gradient.id()})
                for (const std::size_t step : net.steps.users(buffer)) users.push_back(step);
        for (const ParameterState& state : states[group])
            net.parallel(
                groups[group].label + "update", {state.theta.shape()[0]},
                [&](Kernel&, At i) { state.update(method, rates.array(), i); }, users);
    }
    return rates;
}

void Rates::write_next(std::span<float> into) {
    double rate = rate_ / (1 + decay_ * static_cast<double>(step_++));
    if (method_.optimizer == Optimizer::adam) {
        rate /= 1 - (beta1_power_ *= method_.momentum);
        into[1] = static_cast<float>(1 / std::sqrt(1 - (beta2_power_ *= adam_beta2)));
    }
    into[0] = static_cast<float>(rate);
}

}  // namespace spansim::nn
