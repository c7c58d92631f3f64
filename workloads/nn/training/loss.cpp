#include "workloads/nn/training/loss.hpp"

namespace spansim::nn {
namespace {

class LossKernels {
public:
    LossKernels(Net& net, Loss kind, const Tensor& logits)
        : tensors{net.buffers.add(Role::input, "targets", logits.shape),
                  net.buffers.add(Role::activation, "losses", {logits.shape[0]})},
          kind_(kind),
          rows_(logits.shape[0]),
          classes_(logits.shape[1]),
          logits_(logits.array()) {
        if (kind != Loss::softmax) return;
        largest_ = net.buffers.add(Role::activation, "softmax.largest", {rows_}).array();
        scale_ = net.buffers.add(Role::activation, "softmax.scale", {rows_}).array();
    }

    void loss(Kernel& k, At i) const {
        switch (kind_) {
            case Loss::square: return square(k, i);
            case Loss::bce: return bce(k, i);
            case Loss::softmax: return softmax(k, i);
        }
    }

    /// Of the mean loss, by logit j of row i.
    void gradient(const Array<float>& into, At i, At j) const {
        const double share = 1.0 / static_cast<double>(rows_);
        const Float x = logits_(i, j);
        const auto set = [&](FloatExpression prediction, double factor) {
            into(i, j) = (std::move(prediction) - targets_(i, j)) * factor;
        };
        switch (kind_) {
            case Loss::square: return set(x, 2 * share);
            case Loss::softmax: return set(scale_(i) * exp(x - largest_(i)), share);
            case Loss::bce:
                // The sigmoid, from an exponential that cannot overflow.
                const Float e = exp(-abs(x));
                return set(select(x >= 0, 1, e) / (1 + e), share / static_cast<double>(classes_));
        }
    }

    const LossTensors tensors;

private:
    // The sum of (x - y)^2
    void square(Kernel& k, At i) const {
        Float sum = 0;
        k.loop(classes_, [&](At j) {
            const Float error = logits_(i, j) - targets_(i, j);
            sum += error * error;
        });
        losses_(i) = sum;
    }

    // The mean of (1 - y) x + ReLU(-x) + log1p(e^-|x|)
    void bce(Kernel& k, At i) const {
        Float sum = 0;
        k.loop(classes_, [&](At j) {
            const Float x = logits_(i, j);
            sum += (1 - targets_(i, j)) * x + max(-x, 0) + log1p(exp(-abs(x)));
        });
        losses_(i) = sum / classes_;
    }

    // The sum of y (log(the sum of e^(x - largest)) - (x - largest))
    void softmax(Kernel& k, At i) const {
        Float largest = logits_(i, 0);
        k.loop(classes_, [&](At j) { largest = max(largest, logits_(i, j)); });
        Float total = 0;
        Float labels = 0;
        Float picked = 0;
        k.loop(classes_, [&](At j) {
            const Float shifted = logits_(i, j) - largest;
            const Float y = targets_(i, j);
            total += exp(shifted);
            labels += y;
            picked += y * shifted;
        });
        losses_(i) = labels * log(total) - picked;
        largest_(i) = largest;
        scale_(i) = labels / total;
    }

    Loss kind_;
    std::int64_t rows_, classes_;
    Array<float> logits_, targets_ = tensors.targets.array(), losses_ = tensors.losses.array();
    Array<float> largest_, scale_;  ///< of softmax: a row's sum(y) x probabilities are scale x e^(x - largest)
};

}  // namespace

LossTensors add_loss(Net& net, Loss kind, const Tensor& logits) {
    const LossKernels kernels(net, kind, logits);
    net.add({"loss"}, Net::record({logits.shape[0]}, [&](Kernel& k, At i) { kernels.loss(k, i); }));
    if (!net.options.training) return kernels.tensors;

    const std::size_t end_of_forward = net.steps.size() - 1;
    const Label label{"loss gradient"};
    net.phase = Phase::backward;
    net.begin_gradient(label, logits, logits.size() == net.buffers[logits].size);
    const Array<float> into = net.gradient(logits).array();
    net.parallel(label, {logits.shape[0], logits.shape[1]},
                 [&](Kernel&, At i, At j) { kernels.gradient(into, i, j); }, {end_of_forward});
    net.backward();
    return kernels.tensors;
}

}  // namespace spansim::nn
