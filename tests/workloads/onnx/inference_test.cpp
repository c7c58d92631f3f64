#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "isa/support/random.hpp"
#include "tests/workloads/onnx/models.hpp"

namespace spansim::test {
namespace {

using Names = std::vector<std::string>;

TEST_CASE("onnx: each of the standard's cases passes or is refused") {
    namespace fs = std::filesystem;
    const fs::path root = "/usr/share/libonnx-testdata/data";
    if (!fs::exists(root)) return skip("libonnx-testdata is not installed");
    const Folder folder;
    int passed = 0, refused = 0;
    for (const auto& entry : fs::recursive_directory_iterator(root)) {
        if (entry.path().filename() != "model.onnx") continue;
        CAPTURE(entry.path());
        const auto data = [&](const char* kind, int number) {
            return (entry.path().parent_path() / "test_data_set_0" / fmt::format("{}_{}.pb", kind, number))
                .string();
        };
        const auto result = [&](int number) { return folder.path(fmt::format("{}.pb", number)); };
        Options options;
        for (int i = 0; fs::exists(data("input", i)); ++i) options.emplace_back("input", data("input", i));
        for (int i = 0; fs::exists(data("output", i)); ++i) options.emplace_back("output", result(i));
        if (const auto message = message_of<InputError>([&] { run_onnx(entry.path(), options); });
            !message.empty()) {
            refused += contains(message, "not supported:\n") ? 0 : 1;
            continue;
        }
        ++passed;
        for (int i = 0; fs::exists(data("output", i)); ++i) {
            CHECK(difference(onnx_model::read_tensor_file(result(i)),
                             onnx_model::read_tensor_file(data("output", i))) < 1e-4);
            fs::remove(result(i));
        }
    }
    MESSAGE(passed, " cases pass, and ", refused, " of supported operators are refused");
    CHECK(passed >= 609);
}

TEST_CASE("onnx: a convolution follows its definition, with ragged tiles") {
    for (std::uint64_t seed = 0; seed < 25; ++seed) {
        CAPTURE(seed);
        Random random(seed);
        const auto draw = [&](int low, int high) { return random.between(low, high); };
        const auto groups = draw(1, 3), channels = draw(1, 3), filters = draw(1, 5), rows = draw(7, 9),
                   columns = draw(7, 11);
        const auto height = draw(1, 3), width = draw(1, 3), stride = draw(1, 3), dilation = draw(1, 3),
                   top = draw(0, 2), right = draw(0, 2);
        const TestModel model(
            fmt::format("(float[2,{},{},{}] x, float[{},{},{},{}] w, float[{}] wb) => (float y) {{ y = Conv<group "
                        "= {}, strides = [{},1], "
                        "dilations = [1,{}], pads = [{},1,0,{}]>(x, w, wb) }}",
                        groups * channels, rows, columns, groups * filters, channels, height, width,
                        groups * filters, groups, stride, dilation, top, right));
        const NumberArray input = random_floats({2, groups * channels, rows, columns}, seed);
        const auto x = input.floats(), w = model.weights("w").floats(), bias = model.weights("wb").floats();
        const Shape shape{2, groups * filters, (rows + top - height) / stride + 1,
                          columns + 1 + right - (width - 1) * dilation};
        std::vector<float> y(nn::size_of(shape));
        for (std::int64_t i = 0; i < std::ssize(y); ++i) {
            const auto image = i / (shape[1] * shape[2] * shape[3]), filter = i / (shape[2] * shape[3]) % shape[1];
            y[i] = bias[filter];
            for (std::int64_t tap = 0; tap < channels * height * width; ++tap) {
                const auto channel = (image * groups + filter / filters) * channels + tap / (height * width);
                const auto row = i / shape[3] % shape[2] * stride + tap / width % height - top;
                const auto column = i % shape[3] + tap % width * dilation - 1;
                if (row >= 0 && row < rows && column >= 0 && column < columns)
                    y[i] +=
                        w[filter * channels * height * width + tap] * x[(channel * rows + row) * columns + column];
            }
        }
        const Options options{{"input", model.write("x.npy", input)}, {"tile", "3x2"}};
        CHECK(difference(model.output(options), NumberArray::of<float>(NumberType::float32, shape, y)) < 1e-5);
        const OnnxRun run = model.run(options, {Runs::none});
        CHECK(run.integer("multiply_adds") == std::ssize(y) * channels * height * width);
        CHECK(run.ops("y")[Op::fpmult] == std::ssize(y) * channels * height * width);
    }
}

TEST_CASE("onnx: a transposed convolution follows its definition") {
    for (std::uint64_t seed = 0; seed < 25; ++seed) {
        CAPTURE(seed);
        Random random(seed);
        const auto draw = [&](int low, int high) { return random.between(low, high); };
        const auto groups = draw(1, 2), channels = draw(1, 3), filters = draw(1, 3), length = draw(5, 7),
                   taps = draw(1, 5);
        const auto stride = draw(1, 4), dilation = draw(1, 4), before = draw(0, 2), after = draw(0, 2),
                   extra = draw(0, 1);
        const TestModel model(fmt::format(
            "(float[1,{},{}] x, float[{},{},{}] w) => (float y) {{ y = ConvTranspose<group = {}, strides = [{}], "
            "dilations = [{}], pads = [{},{}], output_padding = [{}]>(x, w) }}",
            groups * channels, length, groups * channels, filters, taps, groups, stride, dilation, before, after,
            extra));
        const NumberArray input = random_floats({1, groups * channels, length}, seed);
        const auto x = input.floats(), w = model.weights("w").floats();
        const Shape shape{1, groups * filters,
                          (length - 1) * stride + (taps - 1) * dilation + 1 + extra - before - after};
        std::vector<float> y(nn::size_of(shape));
        for (std::int64_t i = 0; i < std::ssize(x); ++i)
            for (std::int64_t j = 0; j < filters * taps; ++j) {
                const auto channel = i / length, place = i % length * stride + j % taps * dilation - before;
                if (place >= 0 && place < shape[2])
                    y[(channel / channels * filters + j / taps) * shape[2] + place] +=
                        x[i] * w[channel * filters * taps + j];
            }
        CHECK(difference(model.output({{"input", model.write("x.npy", input)}}),
                         NumberArray::of<float>(NumberType::float32, shape, y)) < 1e-5);
    }
}

constexpr const char* residual_block = R"(
    (float[1,4,6,6] x, float[4,4,3,3] w, float[4] vs, float[4] wb, float[4] wm, float[4] vv) => ({}) {{
        conv = Conv<pads = [1,1,1,1]>(x, w)
        norm = BatchNormalization(conv, vs, wb, wm, vv)
        sum = Add(norm, x)
        gate = Sigmoid(sum)
        y = Mul(sum, gate)
    }})";

TEST_CASE("onnx: batch norm, a residual and an activation run in their convolution's kernel") {
    const TestModel fused(fmt::format(fmt::runtime(residual_block), "float y"));
    const TestModel apart(
        fmt::format(fmt::runtime(residual_block), "float y, float conv, float norm, float sum, float gate"));
    const OnnxRun run = fused.run();
    CHECK(run.step_names() == Names{"conv"});
    CHECK(run.recording.steps.front().group == "Conv");
    // The input, its padded copy and the output; the filters and one bias.
    CHECK(run.footprint() == 4 * (2 * 4 * 6 * 6 + 4 * 8 * 8 + 4 * 4 * 3 * 3 + 4));
    CHECK(apart.run().step_names() == Names{"conv", "norm", "sum", "gate", "y"});
    CHECK(difference(fused.output(), apart.output()) < 1e-5);
}

TEST_CASE("onnx: the outputs are the same for every tile, and in the reference interpreter") {
    const TestModel model(fmt::format(fmt::runtime(residual_block), "float y"));
    const auto digest = model.run().integer("predictions_digest");
    for (const char* tile : {"1x1", "5x3"})
        CHECK(model.run({{"tile", tile}}).integer("predictions_digest") == digest);
    CHECK(model.run({}, {.reference = true}).integer("predictions_digest") == digest);
    CHECK(model.run({{"seed", "2"}}).integer("predictions_digest") != digest);
}

TEST_CASE("onnx: a chain of nodes that each use their input twice computes each once") {
    std::string nodes;
    for (int i = 0; i < 100; ++i) nodes += fmt::format(" t{1} = Add(t{0}, t{0})", i, i + 1);
    const TestModel model("(float[1] t0) => (float t100) {" + nodes + " }");
    const NumberArray one = NumberArray::of<float>(NumberType::float32, {1}, std::vector{1.0F});
    CHECK(model.output({{"input", model.write("x.npy", one)}}).floats().front() == 0x1p100F);
}

TEST_CASE("onnx: a product over an empty axis is its bias") {
    const TestModel model("(float[1,0] x, float[0,3] w, float[3] wb) => (float y) { y = Gemm(x, w, wb) }");
    CHECK(model.output().floats() == model.weights("wb").floats());
}

TEST_CASE("onnx: shape arithmetic is folded, and reshapes and transposes are views") {
    const TestModel model(R"((float[N,6,4] x) => (float y) {
        shape = Shape(x)
        zero = Constant<value = int64[1] {0}>()
        rest = Constant<value = int64[3] {1, 1, 2}>()
        rows = Gather(shape, zero)
        sizes = Mul(shape, rest)
        half = Constant<value = int64[3] {1, 3, 2}>()
        parts = Div(sizes, half)
        free = Constant<value = int64[1] {-1}>()
        wanted = Concat<axis = 0>(parts, free)
        split = Reshape(x, wanted)
        turned = Transpose<perm = [0,3,2,1]>(split)
        y = Relu(turned)
    })");
    CHECK(model.run().step_names() == Names{"y"});
    CHECK(model.output({{"dim", "N=5"}}).shape == Shape{5, 3, 4, 2});
    CHECK_CONTAINS(model.run().outcome.notes.front(), "The dimension N is taken as 1");
}

TEST_CASE("onnx: an If that depends on shapes alone becomes the branch that it takes") {
    const TestModel model(R"((float[N,K] x) => (float y) {
        shape = Shape<start = 1>(x)
        rest = ReduceProd(shape)
        one = Constant<value = int64[1] {1}>()
        test = Equal(rest, one)
        picked = If<then_branch = a () => (float t) { t = Squeeze(x, one) },
                    else_branch = b () => (float t) { t = Transpose(x) }>(test)
        y = Relu(picked)
    })");
    CHECK(model.output({{"dim", "N=3"}, {"dim", "K=1"}}).shape == Shape{3});
    CHECK(model.output({{"dim", "N=3"}, {"dim", "K=2"}}).shape == Shape{2, 3});
    CHECK(model.run().step_names() == Names{"y"});
}

TEST_CASE("onnx: a table of sines is folded, but no sine is computed in a run") {
    const TestModel model(R"((float[2] x) => (float y) {
        angles = Constant<value = float[2] {0.5, 100.0}>()
        sines = Sin(angles)
        y = Cos(sines)
    })");
    CHECK(model.output().floats()[1] == doctest::Approx(std::cos(std::sin(100.0))));
    CHECK_CONTAINS(TestModel("(float[2] x) => (float y) { y = Sin(x) }").refusal(), "only on constants");
}

TEST_CASE("onnx: dead buffers are used again, and branches do not wait for each other") {
    const auto footprint = [](int depth, const Options& options) {
        std::string nodes = "t0 = MatMul(x, w)";
        for (int i = 1; i < depth; ++i) nodes += fmt::format(" t{} = MatMul(t{}, w)", i, i - 1);
        return TestModel(fmt::format("(float[50,8] x, float[8,8] w) => (float t{}) {{ {} }}", depth - 1, nodes))
            .run(options, {Runs::none})
            .footprint();
    };
    constexpr std::int64_t activation = 50 * 8 * 4;
    CHECK(footprint(20, {}) == 4 * activation + 8 * 8 * 4);
    // Training keeps each layer's input, but not its gradient.
    CHECK(footprint(21, {{"train", "true"}}) - footprint(11, {{"train", "true"}}) == 10 * activation);

    const OnnxRun both = TestModel(R"((float[4,8] x, float[8,8] w) => (float y) {
        a = MatMul(x, w)  b = MatMul(a, w)  c = MatMul(b, w)  d = MatMul(a, w)  e = MatMul(d, w)  y = Concat<axis = 0>(c, e)
    })")
                             .run();
    const GraphRecord& graph = both.recording.graphs.front();
    std::map<std::string, Names> predecessors;
    for (TaskId task = 0; task < graph.size(); ++task)
        for (const TaskId before : graph.predecessors(task))
            predecessors[both.recording.steps[graph.task(task).step].name].push_back(
                both.recording.steps[graph.task(before).step].name);
    CHECK(predecessors ==
          std::map<std::string, Names>{{"b", {"a"}}, {"c", {"b"}}, {"d", {"a"}}, {"e", {"d"}}, {"y", {"c", "e"}}});
}

TEST_CASE("onnx: --batch takes a file's rows a few at a time") {
    const TestModel open("(float[N,3] x, float[3,2] w) => (float y) { y = MatMul(x, w) }");
    const Options input{{"input", open.write("x.npy", random_floats({6, 3}, 1))}};
    const TestModel fixed("(float[2,3] x, float[3,2] w) => (float y) { y = MatMul(x, w) }");
    CHECK(fixed.output({input[0], {"batch", "2"}}).bytes == open.output(input).bytes);
    CHECK(open.run({input[0], {"batch", "3"}}).recording.sequence.front().times == 2);
    CHECK_CONTAINS(fixed.refusal(input), "--batch 2 would take the rows 2 at a time");
    CHECK_CONTAINS(open.refusal({input[0], {"batch", "4"}}), "does not divide the 6 rows");
}

TEST_CASE("onnx: attention equals the operators that it stands for") {
    const TestModel whole(
        "(float[2,3,5,4] x, float[2,3,5,4] wk, float[2,3,5,6] wv) => (float y) { y = Attention<is_causal = 1>(x, "
        "wk, wv) }",
        23);
    const TestModel parts(R"((float[2,3,5,4] x, float[2,3,5,4] wk, float[2,3,5,6] wv) => (float y) {
        scores = Einsum<equation = "...qd, ...kd -> ...qk">(x, wk)
        root = Constant<value = float {2.0}>()
        scaled = Div(scores, root)
        side = Constant<value = int64[2] {5, 5}>()
        low = ConstantOfShape<value = float[1] {-1000.0}>(side)
        one = Constant<value = int64 {1}>()
        mask = Trilu(low, one)
        masked = Add(scaled, mask)
        shares = Softmax(masked)
        y = MatMul(shares, wv)
    })");
    CHECK(difference(whole.output(), parts.output()) < 1e-6);
    for (const TestModel* model : {&whole, &parts})
        CHECK(model->run().integer("multiply_adds") == 2 * 3 * 5 * 5 * (4 + 6));
}

TEST_CASE("onnx: a quantised model runs on 8-bit arrays with integer sums") {
    // Adding 0 hides from the next node that its input is quantised, which leaves the float operators as the
    // oracle.
    const auto graph = [](const char* pass) {
        return fmt::format(fmt::runtime(R"((float[1,5,7,7] x, float[6,5,3,3] w, float[6] wb) => (float y) {{
            s = Constant<value = float {{0.03125}}>()
            z = Constant<value = uint8 {{100}}>()
            ws = Constant<value = float[6] {{0.015625, 0.03125, 0.015625, 0.0625, 0.015625, 0.03125}}>()
            wz = Constant<value = int8[6] {{0, 0, 0, 0, 0, 0}}>()
            bs = Mul(ws, s)
            t = Constant<value = float {{0.125}}>()
            nought = Constant<value = float {{0.0}}>()
            xq = QuantizeLinear(x, s, z)
            xd = DequantizeLinear(xq, s, z)
            xf = {0}(xd{1})
            wq = QuantizeLinear<axis = 0>(w, ws, wz)
            wd = DequantizeLinear<axis = 0>(wq, ws, wz)
            steps = Div(wb, bs)
            bq = Cast<to = 6>(steps)
            bd = DequantizeLinear<axis = 0>(bq, bs)
            conv = Conv<pads = [1,1,1,1]>(xf, wd, bd)
            cq = QuantizeLinear(conv, t, z)
            cd = DequantizeLinear(cq, t, z)
            cf = {0}(cd{1})
            most = MaxPool<kernel_shape = [2,2], pads = [1,0,0,1]>(cf)
            mean = AveragePool<kernel_shape = [2,2], pads = [1,0,0,1]>(cf)
            both = Concat<axis = 1>(most, mean)
            y = QuantizeLinear(both, scale, zero)
        }})"),
                           pass, pass == std::string("Add") ? ", nought" : "");
    };
    TestModel integers(graph("Identity")), floats(graph("Add"));
    for (TestModel* model : {&integers, &floats}) {
        model->set_weights("scale", NumberArray::of<float>(NumberType::float32, {}, std::vector{0.25F}));
        model->set_weights("zero", {NumberType::int8, {}, "\3"});
    }
    // The scales are powers of two, so the floats are exact.
    CHECK(integers.output().bytes == floats.output().bytes);
    const OnnxRun run = integers.run();
    CHECK(run.ops("conv")[Op::fxmult] == 6 * 7 * 7 * 5 * 3 * 3);
    CHECK(run.ops("conv")[Op::fpmult] == 6 * 7 * 7);
    for (const ArrayInfo& array : run.recording.arrays)
        if (array.name != "input x") CHECK_MESSAGE((array.element_bytes() == 1 || array.size < 50), array.name);
}

TEST_CASE("onnx: published models have their known multiply-adds and outputs") {
    const auto folder = outside_data("onnx");
    if (!folder) return;
    const std::map<std::string, std::int64_t> known{
        {"light_bvlc_alexnet", 654'560'384},    {"light_inception_v1", 1'431'556'352},
        {"light_resnet50", 4'089'184'256},      {"light_shufflenet", 124'664'528},
        {"light_densenet121", 2'834'161'664},   {"light_squeezenet", 349'151'936},
        {"light_vgg19", 19'632'062'464},        {"resnet18_no_weights", 1'814'073'344},
        {"mobilenetv2_no_weights", 300'774'272}};
    for (const auto& [name, count] : known)
        CHECK(run_onnx(*folder + "/" + name + ".onnx", {}, {Runs::none}).integer("multiply_adds") == count);
    const Folder scratch;
    run_onnx(*folder + "/cct.onnx", {{"input", *folder + "/cct_input.npy"}, {"output", scratch.path("y.npy")}});
    CHECK(difference(onnx_model::read_tensor_file(scratch.path("y.npy")),
                     onnx_model::read_tensor_file(*folder + "/cct_output.npy")) < 1e-4);
}

}  // namespace
}  // namespace spansim::test
