#include <filesystem>

#include "tests/workloads/onnx/models.hpp"

namespace spansim::test {
namespace {

constexpr const char* dense_graph = "(float[2,3] x, float[3,4] w) => (float y) { y = MatMul(x, w) }";

/// Says that a model's only initializer lies in a file, after 8 other bytes.
void move_weights_to(TestModel& model, const std::string& location) {
    auto& tensor = *model.message.mutable_graph()->mutable_initializer(0);
    tensor.clear_raw_data();
    tensor.clear_external_data();
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : Options{{"location", location}, {"offset", "8"}}) {
        auto& entry = *tensor.add_external_data();
        entry.set_key(key);
        entry.set_value(value);
    }
}

TEST_CASE("onnx: weights may lie in a file of the model's folder, and nowhere else") {
    TestModel model(dense_graph);
    const NumberArray expected = model.output();
    const std::string bytes = "12345678" + model.weights("w").bytes;
    move_weights_to(model, "weights.bin");
    SUBCASE("the file is there") {
        model.folder.write("weights.bin", bytes);
        CHECK(model.output().bytes == expected.bytes);
        model.run({{"train", "true"}, {"lr", "0"}, {"save", model.folder.path("whole.onnx")}});
        std::filesystem::remove(model.folder.path("weights.bin"));
        CHECK(run_onnx(model.folder.path("whole.onnx"), {}).integer("predictions_digest") ==
              TestModel(dense_graph).run().integer("predictions_digest"));
    }
    SUBCASE("it is missing") {
        CHECK_CONTAINS(model.run().outcome.notes.front(),
                       "Weights are generated, since their file 'weights.bin' is missing");
        CHECK(model.run().integer("multiply_adds") == 2 * 3 * 4);
    }
    SUBCASE("it is cut off") {
        model.folder.write("weights.bin", bytes.substr(0, bytes.size() - 1));
        CHECK_CONTAINS(model.refusal(), "'weights.bin' is cut off before the end of the tensor 'w'");
    }
    SUBCASE("it is elsewhere") {
        const Folder other;
        const std::string path = other.write("weights.bin", bytes);
        std::filesystem::create_symlink(path, model.folder.path("link.bin"));
        for (const std::string& location :
             {path, std::filesystem::relative(path, model.folder.path()).string(), std::string("link.bin")}) {
            move_weights_to(model, location);
            CHECK_CONTAINS(model.refusal(), "not inside the model's folder");
        }
    }
}

TEST_CASE("onnx: missing indices are generated, but missing shapes and scales are refused") {
    const auto outcome = [](const std::string& node, const NumberArray& missing) {
        TestModel model("(float[2,3] x) => (float y) { y = " + node + " }");
        model.set_weights("lost", missing);
        move_weights_to(model, "weights.bin");
        return model.refusal();
    };
    const auto integers = [](std::int64_t count) {
        return NumberArray::of<std::int64_t>(NumberType::int64, {count}, Shape(count));
    };
    CHECK(outcome("Gather(x, lost)", integers(100)).empty());
    CHECK_CONTAINS(outcome("Reshape(x, lost)", integers(2)), "'lost' are in a missing file");
    CHECK_CONTAINS(outcome("Resize(x, , lost)", random_floats({2}, 1)), "its scales are in a missing file");
}

TEST_CASE("onnx: a model that is cut off anywhere is refused") {
    const TestModel model(dense_graph);
    const std::string bytes = model.message.SerializeAsString();
    const auto refusal = [&](const std::string& contents) {
        std::filesystem::remove(model.folder.path("cut.onnx"));
        return message_of<InputError>([&] { run_onnx(model.folder.write("cut.onnx", contents), {}); });
    };
    for (std::size_t length = 1; length < bytes.size(); ++length)
        CHECK_CONTAINS(refusal(bytes.substr(0, length)), "cut off or damaged");
    CHECK_CONTAINS(refusal(""), "the file is empty");
    CHECK_CONTAINS(refusal("version https://git-lfs"), "starts with 'version https://git-lfs'");
    CHECK_CONTAINS(refusal("PK\3\4"), "torch.onnx.export");
}

TEST_CASE("onnx: all unsupported operators are listed at once, with their nodes") {
    const TestModel model(
        "(float[2] x) => (float y) { a = Acos(x) b = Relu(a) c = Acos(b) y = com.example.Relu(c) unused = Sinh(x) "
        "}");
    CHECK_CONTAINS(
        model.refusal(),
        "2 operators are not supported:\n  Acos, in the nodes 'a', 'c'\n  com.example.Relu, in the node 'y'");
}

TEST_CASE("onnx: a node that cannot run is refused by name") {
    const auto refusal = [](const std::string& node) {
        return TestModel("(float[2,3] x, int64[2] n, float[4,3,1,1] w) => (float y) { y = " + node + " }")
            .refusal();
    };
    CHECK_CONTAINS(refusal("Conv(x, w)"),
                   "node 'y' (Conv): its input 'x' has the shape [2, 3], of rank 2; expected rank 4");
    CHECK_CONTAINS(refusal("Gemm(x, w)"), "its input 'w' has the shape [4, 3, 1, 1], of rank 4; expected rank 2");
    CHECK_CONTAINS(refusal("MatMul(x, x)"), "cannot multiply [2, 3] by [2, 3]");
    CHECK_CONTAINS(refusal("Add(x, n)"), "its inputs are float32 and int64");
    CHECK_CONTAINS(refusal("Reshape(x, n)"), "'n' depends on the model's inputs, but must be a constant");
    CHECK_CONTAINS(refusal("Softmax<axis = 2>(x)"), "the axis 2 of a tensor of rank 2");
    CHECK_CONTAINS(refusal("Relu<slope = 2>(x)"), "its attribute 'slope' is not supported");
    CHECK_CONTAINS(refusal("Relu(x, x)"), "its input 2, 'x', is not supported");
    CHECK_CONTAINS(refusal("Relu(y)"), "'y' is no input, no initializer and no output of an earlier node");
    CHECK_CONTAINS(refusal("Cast<to = 10>(x)"), "the type float16 is not supported");
}

TEST_CASE("onnx: inputs go by name or in order, and must have the model's shapes and types") {
    const TestModel model("(float[N,K] a, float[K] b) => (float y) { y = Sub(a, b) }");
    const std::string a = model.write("a.npy", random_floats({2, 3}, 1)),
                      b = model.write("b=.npy", random_floats({3}, 2));
    CHECK(model.output({{"input", "b=" + b}, {"input", a}}).bytes ==
          model.output({{"input", a}, {"input", "=" + b}}).bytes);
    CHECK_CONTAINS(model.refusal({{"input", "a=" + b}}), "has the shape [3], but the input 'a' is [N, K]");
    CHECK_CONTAINS(model.refusal({{"input", a}, {"dim", "K=4"}}), "is [N, K], with K = 4");
    CHECK_CONTAINS(model.refusal({{"input", "c=" + a}}), "the model has no input 'c', only 'a', 'b'");
    CHECK_CONTAINS(model.refusal({{"dim", "M=4"}}), "the model has 'N', 'K'");
    CHECK_CONTAINS(
        model.refusal({{"input", model.write("c.npy", {NumberType::float64, {1, 1}, std::string(8, '\0')})}}),
        "holds float64, but the input 'a' is float32");
    CHECK_CONTAINS(model.refusal({{"lr", "1"}}), "--lr needs --train");
}

}  // namespace
}  // namespace spansim::test
