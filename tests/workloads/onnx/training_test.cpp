#include <fmt/format.h>

#include <cmath>

#include "tests/workloads/onnx/models.hpp"

namespace spansim::test {
namespace {

NumberArray saved_weights(const std::string& path, const std::string& name) {
    const onnx_model::Model model(path);
    REQUIRE(model.initializer(name) != nullptr);
    return model.tensor(*model.initializer(name)).array();
}

/// A step of SGD at the rate 1 moves each weight by its gradient. Along a random direction, that must be the slope
/// of the loss between two nearby points.
void check_gradients(const std::string& graph, int opset = 17) {
    CAPTURE(graph);
    TestModel model(graph, opset);
    const std::string saved = model.folder.path("saved.onnx");
    model.run({{"train", "true"}, {"loss", "square"}, {"lr", "1"}, {"save", saved}});
    for (const auto& input : model.message.graph().input()) {
        if (!input.name().starts_with('w')) continue;
        CAPTURE(input.name());
        const NumberArray start = model.weights(input.name());
        const auto before = start.floats(), after = saved_weights(saved, input.name()).floats();
        const auto direction = random_floats(start.shape, 99).floats();
        const auto loss_at = [&](float distance) {
            auto moved = before;
            for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += distance * direction[i];
            model.set_weights(input.name(), NumberArray::of<float>(start.type, start.shape, moved));
            return model.run({{"train", "true"}, {"loss", "square"}, {"lr", "0"}}).losses().front();
        };
        double slope = 0, squares = 0;
        for (std::size_t i = 0; i < before.size(); ++i) {
            slope += (before[i] - after[i]) * direction[i];
            squares += std::pow(before[i] - after[i], 2);
        }
        constexpr float distance = 1e-3F;
        CHECK(squares > 0);
        CHECK(std::abs((loss_at(distance) - loss_at(-distance)) / (2 * distance) - slope) <
              0.02 * std::sqrt(squares));
        model.set_weights(input.name(), start);
    }
}

TEST_CASE("onnx: each formula's gradient is the slope of the loss") {
    for (const char* formula : {"Relu(t)",
                                "LeakyRelu<alpha = 0.3>(t)",
                                "PRelu(t, u)",
                                "Elu(t)",
                                "Sigmoid(t)",
                                "Tanh(t)",
                                "HardSigmoid(t)",
                                "HardSwish(t)",
                                "Swish(t)",
                                "Gelu(t)",
                                "Gelu<approximate = \"tanh\">(t)",
                                "Softplus(t)",
                                "Mish(t)",
                                "ReduceL2<axes = [1]>(t)",
                                "CumSum(p, one)",
                                "CumSum<reverse = 1, exclusive = 1>(p, one)",
                                "Einsum<equation = \"ij,kj\">(t, p)",
                                "Erf(t)",
                                "Exp(t)",
                                "Log(p)",
                                "Sqrt(p)",
                                "Reciprocal(p)",
                                "Neg(t)",
                                "Abs(t)",
                                "Sub(u, t)",
                                "Mul(t, t)",
                                "Div(t, p)",
                                "Pow(p, t)",
                                "Max(t, u)",
                                "Min(t, u)",
                                "Sum(t, u, t)",
                                "Clip(t, , half)",
                                "Where(test, t, u)",
                                "Trilu(t)",
                                "Softmax<axis = 0>(p)",
                                "LogSoftmax(t)",
                                "RMSNormalization(t, u)",
                                "ReduceMax<axes = [1]>(t)",
                                "ReduceMean<axes = [1]>(t)"})
        check_gradients(
            fmt::format("(float[3,4] x, float[4] w) => (float y) {{ t = Add(x, w) u = Sigmoid(w) p = Exp(t) "
                        "half = Constant<value = float {{0.5}}>() one = Constant<value = int64 {{1}}>() "
                        "test = Less(x, half) y = {} }}",
                        formula),
            24);
}

TEST_CASE("onnx: gradients pass through convolutions, pools, norms and residuals") {
    check_gradients(
        R"((float[2,4,7,6] x, float[4,1,1] w0, float[6,2,3,2] w1, float[6] w2, float[6,1,3,3] w3) => (float y) {
        t = Mul(x, w0)
        a = Conv<group = 2, strides = [2,1], dilations = [1,2], pads = [1,0,2,1]>(t, w1, w2)
        b = Conv<group = 6, pads = [1,1,1,1]>(a, w3)
        c = Add(a, b)
        most = MaxPool<kernel_shape = [3,3], strides = [2,2], pads = [1,1,1,1]>(c)
        mean = AveragePool<kernel_shape = [3,3], strides = [2,2], pads = [1,1,1,1]>(a)
        both = Concat<axis = 1>(most, mean)
        near = LRN<size = 3, alpha = 0.5>(both)
        y = Flatten(near)
    })");
    check_gradients(
        R"((float[3,4,5] x, float[4,4,2] w0, float[4] w1, float[4] w2, float[4] vm, float[4] vv) => (float y) {
        a = Conv(x, w0)
        b, m, v = BatchNormalization<training_mode = 1>(a, w1, w2, vm, vv)
        c = GroupNormalization<num_groups = 2>(b, w2, w1)
        y = GlobalAveragePool(c)
    })",
        21);
}

TEST_CASE("onnx: gradients pass through the operators that enlarge an image") {
    check_gradients(R"((float[2,4,3,2] x, float[4,1,1] w0, float[4,2,3,1] w1, float[4] w2) => (float y) {
        t = Mul(x, w0)
        a = ConvTranspose<group = 2, strides = [2,2], pads = [1,0,0,0]>(t, w1, w2)
        scales = Constant<value = float[4] {1.0, 1.0, 1.5, 2.0}>()
        b = Resize<mode = "linear">(a, , scales)
        c = Resize(b, , scales)
        pads = Constant<value = int64[8] {0, 0, 2, 1, 0, 0, 0, 3}>()
        d = Pad<mode = "reflect">(c, pads)
        e = DepthToSpace<blocksize = 2>(d)
        y = Flatten(e)
    })");
}

TEST_CASE("onnx: gradients pass through embeddings, views and attention") {
    check_gradients(
        R"((int64[2,5] x, float[3,4] w0, float[4] w1, float[4] w2, float[4,12] w3, float[3,4] w4, float[3] w5) => (float y) {
        words = Gather(w0, x)
        normal = LayerNormalization(words, w1, w2)
        all = MatMul(normal, w3)
        q, k, v = Split<axis = 2>(all)
        mixed = Attention<q_num_heads = 2, kv_num_heads = 2>(q, k, v)
        zero = Constant<value = int64 {0}>()
        first = Gather<axis = 1>(mixed, zero)
        y = Gemm<transB = 1>(first, w4, w5)
    })",
        23);
}

TEST_CASE("onnx: training a linear model follows the closed form, a short last batch included") {
    TestModel model("(float[N,1] x, float[1,1] w) => (float y) { y = MatMul(x, w) }");
    const std::vector<float> x{1, 2, 3}, y{2, 1, 4};
    double w = model.weights("w").floats().front(), velocity = 0;
    for (int step = 0; step < 4; ++step) {
        const auto slope = [&](int row) { return 2 * (w * x[row] - y[row]) * x[row]; };
        w += velocity = 0.5 * velocity - 0.05 * (step % 2 == 0 ? (slope(0) + slope(1)) / 2 : slope(2));
    }
    const std::string saved = model.folder.path("saved.onnx");
    const OnnxRun run =
        model.run({{"train", "true"},
                   {"loss", "square"},
                   {"lr", "0.05"},
                   {"momentum", "0.5"},
                   {"batch", "2"},
                   {"epochs", "2"},
                   {"input", model.write("x.npy", NumberArray::of<float>(NumberType::float32, {3, 1}, x))},
                   {"labels", model.write("y.npy", NumberArray::of<float>(NumberType::float32, {3}, y))},
                   {"save", saved}});
    CHECK(run.outcome.unit_count == 4);
    CHECK(saved_weights(saved, "w").floats().front() == doctest::Approx(w));
}

TEST_CASE("onnx: class numbers give the cross-entropy, whether or not the model ends in a softmax") {
    const TestModel logits("(float[2,3] x, float[3,4] w) => (float y) { y = MatMul(x, w) }");
    const TestModel shares("(float[2,3] x, float[3,4] w) => (float y) { t = MatMul(x, w) y = Softmax(t) }");
    const auto labels = [&](const Shape& numbers) -> Options {
        return {{"train", "true"},
                {"labels", logits.write("y.npy", NumberArray::of<std::int64_t>(NumberType::int64,
                                                                               {std::ssize(numbers)}, numbers))}};
    };
    const auto p = shares.output().floats();
    for (const TestModel* model : {&logits, &shares})
        CHECK(model->run(labels({3, 1})).losses().front() ==
              doctest::Approx(-(std::log(p[3]) + std::log(p[4 + 1])) / 2));
    CHECK_CONTAINS(logits.refusal(labels({4, 1})), "has the label 4, but the model has the classes 0 to 3");
    CHECK_CONTAINS(logits.refusal(labels({1, 1, 1})), "but the inputs have 2 rows");
}

TEST_CASE("onnx: weights are trained apart and saved however the model gives them, and constants are left alone") {
    const TestModel model(
        R"((float[4,3,2] x, float[2,2] w, float[2,2] wfrozen, float[3] vs, float[3] wb, float[3] wm, float[3] vv) => (float y) {
        twin = Identity(w)
        shape = Constant<value = int64[2] {2, 2}>()
        filled = ConstantOfShape<value = float[1] {0.5}>(shape)
        n, m, v = BatchNormalization<training_mode = 1, momentum = 0.75>(x, vs, wb, wm, vv)
        a = MatMul(n, w)  b = MatMul(a, twin)  c = MatMul(b, filled)  y = MatMul(c, wfrozen)
    })");
    const std::string saved = model.folder.path("saved.onnx");
    const NumberArray input = random_floats({4, 3, 2}, 1);
    const OnnxRun run = model.run({{"train", "true"},
                                   {"loss", "square"},
                                   {"freeze", "wf"},
                                   {"input", model.write("x.npy", input)},
                                   {"save", saved}});
    CHECK(run.integer("trained_weights") == 3 * 4 + 2 * 3);
    CHECK(saved_weights(saved, "twin").bytes != saved_weights(saved, "w").bytes);
    CHECK(saved_weights(saved, "filled").floats() != std::vector<float>(4, 0.5F));
    CHECK(saved_weights(saved, "wfrozen").bytes == model.weights("wfrozen").bytes);
    double mean = 0;
    for (const int element : {0, 1, 6, 7, 12, 13, 18, 19}) mean += input.floats()[element] / 8;
    CHECK(saved_weights(saved, "wm").floats()[0] ==
          doctest::Approx(0.75 * model.weights("wm").floats()[0] + 0.25 * mean));
    double variance = 0;
    for (const int element : {0, 1, 6, 7, 12, 13, 18, 19})
        variance += std::pow(input.floats()[element] - mean, 2) / 7;
    CHECK(saved_weights(saved, "vv").floats()[0] ==
          doctest::Approx(0.75 * model.weights("vv").floats()[0] + 0.25 * variance));
    CHECK(run_onnx(saved, {}).integer("multiply_adds") == 4 * 4 * 3 * 2 * 2);
}

TEST_CASE("onnx: the ones and zeros that stand in a norm without weights are not trained") {
    TestModel model(R"((float[2,4,3] x, float[3,3] w) => (float y) {
        a = MatMul(x, w)
        shape = Constant<value = int64[3] {2, 2, 6}>()
        groups = Reshape(a, shape)
        b = InstanceNormalization(groups, ones, zeros)
        plain = Constant<value = float[6] {1.0, 1.0, 1.0, 1.0, 1.0, 1.0}>()
        c = LayerNormalization(b, plain)
        y = InstanceNormalization(c, scale, shift)
    })");
    for (const auto& [name, number] : {std::pair{"ones", 1.0F}, {"zeros", 0.0F}, {"scale", 1.0F}, {"shift", 0.0F}})
        model.set_weights(name, NumberArray::of<float>(NumberType::float32, {2}, std::vector(2, number)));
    CHECK(model.run({{"train", "true"}}).integer("trained_weights") == 3 * 3 + 2 + 2);
}

}  // namespace
}  // namespace spansim::test
