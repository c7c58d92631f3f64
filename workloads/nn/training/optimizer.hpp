#pragma once

#include "workloads/nn/net.hpp"
#include "workloads/nn/training/method.hpp"

namespace spansim::nn {

/// Parameters that are updated under one label, once no step needs any of them.
struct ParameterGroup {
    Label label;
    std::vector<Tensor> parameters;
};

/// After the backward pass, adds the update of each parameter that has a gradient. Gives the input that `Rates`
/// fills.
Tensor add_updates(Net& net, const Method& method, const std::vector<ParameterGroup>& groups);

/// The factors of the update that change from one training step to the next.
class Rates {
public:
    /// The learning rate of step t, from 0, is rate / (1 + decay x t).
    Rates(const Method& method, double rate, double decay) : method_(method), rate_(rate), decay_(decay) {}

    void write_next(std::span<float> into);

private:
    Method method_;
    double rate_, decay_;
    std::int64_t step_ = 0;
    double beta1_power_ = 1, beta2_power_ = 1;
};

}  // namespace spansim::nn
