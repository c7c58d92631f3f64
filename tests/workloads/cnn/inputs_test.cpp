#include <matio.h>

#include <array>
#include <cmath>
#include <filesystem>

#include "tests/workloads/cnn/fixtures.hpp"
#include "workloads/cnn/dataset.hpp"
#include "workloads/mnist/weights.hpp"
#include "workloads/workloads.hpp"

namespace spansim::cnn {
namespace {

using namespace test;
using Values = std::vector<float>;

/// A .mat data set for `text_config`.
std::string text_data(const Folder& folder, const std::string& name, const Values& labels, float value = 1) {
    const auto rows = std::ssize(labels);
    return write_mat(folder, name, {{"Z", {rows, 12}, Values(rows * 12, value)}, {"y", {1, rows}, labels}});
}

std::string idx(const std::vector<char>& extents, const std::string& values) {
    std::string bytes{0, 0, 8, static_cast<char>(extents.size())};
    for (const char extent : extents) bytes += std::string{0, 0, 0, extent};
    return bytes + values;
}

Values row_of(const RowWriter& writer, std::int64_t row, std::size_t size) {
    Values values(size, -1);
    writer(row, values);
    return values;
}

TEST_CASE("cnn: a config is read as MATLAB reads it") {
    const Folder folder;
    const auto config = load_net(folder.write("a net.config",
                                              "\xEF\xBB\xBF% L = 9\r\n\r\nL = 3; lc=1;LF = 2\r\nwd_input = [ 9 ] % "
                                              "'wide\r\nht_input = 7;\r\nch_input = [3 8];\r\n"
                                              "wd_pad_added = 1;\r\nwd_filter = [3];\r\nstrides = "
                                              "[2];\r\nwd_subimage_pool = [2];\r\nfull_neurons = [1e2; 4];\r\n"
                                              "training_mat = 'it''s 100%; a.mat';\r\ntest_mat = \"b.mat\"\r\n"));
    CHECK(config.train == "it's 100%; a.mat");
    CHECK(config.test == "b.mat");
    CHECK(config.init.empty());
    const auto shapes = config.net.weight_shapes();
    REQUIRE(shapes.size() == 3);
    CHECK(shapes[0].fan_in == 3 * 3 * 3);
    CHECK(shapes[1].fan_in == 2 * 2 * 8);
    CHECK(shapes[1].outputs == 100);
    CHECK(shapes[2].outputs == 4);
}

TEST_CASE("cnn: the built-in nets have the course's shapes") {
    const Net text = load_net("kimcnn").net;
    CHECK(text.input.size() == 100 * 100);
    CHECK(text.weight_shapes()[0].fan_in == 200);
    CHECK(text.weight_shapes()[1].fan_in == 128);
    CHECK(text.outputs() == 100);
    CHECK(load_net("mnist-cnn").net.weight_shapes()[3].fan_in == 3 * 3 * 64);
    CHECK_CONTAINS(refusal({{"net", "kimcn"}}), "did you mean 'kimcnn'");
}

TEST_CASE("cnn: a config that makes no net is refused") {
    const Folder folder;
    const auto with = [&](const std::string& line) {
        return refusal({{"net", folder.write("n.config", text_config + line)}});
    };
    CHECK_CONTAINS(with("L = 3"), "n.config:12: L: found 3, expected LC + LF = 2");
    CHECK_CONTAINS(with("wd_filter = [2, 2]"), "wd_filter: found a list of 2, expected LC = 1 values");
    CHECK_CONTAINS(with("ch_input = [2]"), "expected LC + 1 = 2 values");
    CHECK_CONTAINS(with("full_neurons = []"), "expected LF = 1 values");
    CHECK_CONTAINS(with("wd_filter = 7"), "layer 1's filter (wd_filter) is 1 x 7, wider than its input of 1 x 6");
    CHECK_CONTAINS(with("wd_subimage_pool = 6"), "pool (wd_subimage_pool) is 1 x 6, wider than its input of 1 x 5");
    CHECK_CONTAINS(with("strides = 0"), "strides: found '0', expected a whole number from 1");
    CHECK_CONTAINS(with("strides = 1.5"), "found '1.5'");
    CHECK_CONTAINS(with("strides = NaN"), "found 'NaN'");
    CHECK_CONTAINS(with("stride = 1"), "did you mean 'strides'");
    CHECK_CONTAINS(with("hello"), "expected 'key = value'");
    CHECK_CONTAINS(with("test_mat = a.mat"), "expected a 'string'");
    CHECK_CONTAINS(with("wd_input = 1e6; ht_input = 1e6"), "the limit is 268,435,456");
    CHECK_CONTAINS(with("ch_input = [2, 1e6]; full_neurons = 1e6"), "layer 2's weights would hold");
    CHECK_CONTAINS(refusal({{"net", folder.write("empty.config", "")}}), "L is missing");
}

TEST_CASE("cnn: a config's paths are tried from its folder and the parent, and flags win") {
    const Folder folder;
    std::filesystem::create_directory(folder.path("config"));
    Flags flags{{"net", folder.write("config/n.config", text_config + "training_mat = 'rows.mat'")},
                {"batch", "1"}};
    CHECK_CONTAINS(refusal(flags), "cannot find 'rows.mat'");
    CHECK(train({{"net", flags["net"]}, {"count", "700"}}, Runs::none).outcome.unit_count == 7);
    text_data(folder, "rows.mat", {0, 1});
    CHECK(train(flags).outcome.unit_count == 2);
    text_data(folder, "config/rows.mat", {0, 1, 2});
    CHECK(train(flags).outcome.unit_count == 3);
    flags["train"] = text_data(folder, "other.mat", {0});
    CHECK(train(flags).outcome.unit_count == 1);
}

TEST_CASE("cnn: data and weights that do not suit the net are refused") {
    const Folder folder;
    const auto net = folder.write("n.config", text_config);
    const auto with = [&](const std::string& flag, const std::string& value) {
        return refusal({{"net", net}, {flag, value}});
    };
    const auto mat = [&](const std::vector<std::pair<std::string, MatShape>>& shapes) {
        const Values zeros(100);
        std::vector<MatVariable> variables;
        variables.reserve(shapes.size());
        for (const auto& [name, shape] : shapes)
            variables.push_back({name, shape, std::span(zeros).first(shape.rows * shape.columns)});
        return write_mat(folder, "f.mat", variables);
    };
    CHECK_CONTAINS(with("train", mat({{"Z", {2, 11}}, {"y", {2, 1}}})),
                   "Z is 2 x 11, but the net's input of 1 x 6 x 2");
    CHECK_CONTAINS(with("train", mat({{"Z", {2, 12}}, {"y", {3, 1}}})), "y is 3 x 1, expected one label for each");
    CHECK_CONTAINS(with("train", mat({{"X", {2, 12}}})), "found no variable named Z");
    CHECK_CONTAINS(with("train", text_data(folder, "d.mat", {1, 2, 3, 4})),
                   "4 different labels, but the net has 3 outputs");
    CHECK_CONTAINS(with("test", folder.path("d.mat")), "testing needs --train");
    CHECK_CONTAINS(with("init", mat({{"W1", {4, 5}}})), "W1 is 4 x 5, but layer 1 of the net needs 4 x 4");
    CHECK_CONTAINS(with("init", mat({{"W1", {4, 4}}, {"b1", {1, 4}}})), "found no variable named W2");
    CHECK_CONTAINS(with("init", mat({{"W3", {1, 1}}})), "the weights of more than 2 layers");
    CHECK(with("init", mat({{"conv_weight", {4, 4}},
                            {"conv_bias", {4, 1}},
                            {"linear_weight", {3, 4}},
                            {"linear_bias", {3, 1}}}))
              .empty());
    CHECK_CONTAINS(with("train", folder.write("t.txt", "a\tword\n")), "text needs --embeddings");
    CHECK_CONTAINS(with("normalize", "scale"), "--normalize needs --train");
    CHECK_CONTAINS(refusal({{"net", net}, {"train", text_data(folder, "d.mat", {1})}, {"count", "2"}}),
                   "has 1 rows");
    CHECK_CONTAINS(message_of<InputError>([&] {
                       train({{"save", folder.path("w.mat")}}, Runs::none);
                   }),
                   "--timing-only");

    std::string bytes = folder.read("d.mat");
    bytes.replace(bytes.find(std::string("\0\0\x80\x3f", 4)) + 8, 4, std::string("\0\0\xc0\x7f", 4));
    CHECK_CONTAINS(with("train", folder.write("nan.mat", bytes)), "nan.mat: Z(1, 3) is NaN");
}

TEST_CASE("cnn: text becomes embeddings and any number of classes, sorted as strings") {
    const Folder folder;
    DataFile file = read_data_file({.path = folder.write("t.txt", "9 10\tUp, unknown down up\n\tdown\n"),
                                    .embeddings = folder.write("e.txt", "up 1 2\ndown 3 4\n")},
                                   {{3, 1}, 2});
    CHECK(file.names == std::vector<std::string>{"10", "9"});
    const Dataset data = classified(std::move(file), {"10", "8", "9"});
    CHECK(row_of(data.features, 0, 6) == Values{1, 2, 0, 0, 3, 4});
    CHECK(row_of(data.features, 1, 6) == Values{3, 4, 0, 0, 0, 0});
    CHECK(row_of(data.targets, 0, 3) == Values{1, 0, 1});
    CHECK(row_of(data.targets, 1, 3) == Values{0, 0, 0});
}

TEST_CASE("cnn: a test row is right if its best class is among its labels") {
    const Folder folder;
    Flags flags{{"net", folder.write("n.config", text_config)},
                {"train", folder.write("train.txt", "a\tup up\nb\tdown down\n")},
                {"test", folder.write("test.txt", "a b\tup up\nb\tdown down\nb\tup up\nnew\tup up\n")},
                {"embeddings", folder.write("e.txt", "up 1 0\ndown 0 1\n")},
                {"epochs", "100"},
                {"lr", "1"}};
    const Trained trained = train(flags);
    CHECK(trained.accuracy() == 0.5);
    CHECK_CONTAINS(trained.outcome.notes.at(0), "such as 'new', are in no training row");
    flags["train"] = text_data(folder, "d.mat", {0, 1});
    CHECK_CONTAINS(refusal(flags), "cannot be matched");
}

TEST_CASE("cnn: numerals as test labels are class numbers, unless the training labels have them") {
    const Folder folder;
    const auto accuracy = [&](const char* train_text, const char* test_text) {
        return train({{"net", folder.write("n.config", text_config)},
                      {"train", folder.write("train.txt", train_text)},
                      {"test", folder.write("test.txt", test_text)},
                      {"embeddings", folder.write("e.txt", "up 1 0\ndown 0 1\n")},
                      {"epochs", "100"},
                      {"lr", "1"}})
            .accuracy();
    };
    CHECK(accuracy("b\tup up\na\tdown down\n", "1\tup up\n0\tdown down\n") == 1);
    CHECK(accuracy("1\tup up\n2\tdown down\n", "1\tup up\n2\tdown down\n") == 1);
    CHECK(accuracy("1\tup up\nother\tdown down\n", "1\tup up\n") == 1);
}

TEST_CASE("cnn: test text has vectors only for the training text's words, those past a row's end among them") {
    const Folder folder;
    const Volume input{{2, 1}, 1};
    const auto vectors = folder.write("e.txt", "up 1\ndown 2\nlate 3\nnew 4\n");
    const DataFile training =
        read_data_file({.path = folder.write("train.txt", "a\tup down late\n"), .embeddings = vectors}, input);
    const DataFile testing = read_data_file(
        {.path = folder.write("test.txt", "a\tnew late\n"), .embeddings = vectors, .embedding = training.embedding},
        input);
    CHECK(row_of(testing.features, 0, 2) == Values{0, 3});
}

TEST_CASE("cnn: a sparse matrix may lack its last columns") {
    const Folder folder;
    const std::string path = write_mat(folder, "d.mat", {{"y", {2, 1}, Values{0, 1}}});
    std::array<mat_uint32_t, 3> rows{1, 0}, starts{0, 1, 2};
    std::array<double, 2> entries{7, 8};
    std::array<std::size_t, 2> shape{2, 2};
    mat_sparse_t sparse{2, rows.data(), 2, starts.data(), 3, 2, entries.data()};
    mat_t* file = Mat_Open(path.c_str(), MAT_ACC_RDWR);
    matvar_t* z = Mat_VarCreate("Z", MAT_C_SPARSE, MAT_T_DOUBLE, 2, shape.data(), &sparse, MAT_F_DONT_COPY_DATA);
    REQUIRE(Mat_VarWrite(file, z, MAT_COMPRESSION_NONE) == 0);
    Mat_VarFree(z);
    Mat_Close(file);

    const DataFile data = read_data_file({path}, {{4, 1}, 1});
    CHECK(row_of(data.features, 0, 4) == Values{0, 8, 0, 0});
    CHECK(row_of(data.features, 1, 4) == Values{7, 0, 0, 0});
}

TEST_CASE("cnn: a net in another tool's format is refused with what --net takes") {
    const Folder folder;
    for (const std::string& text :
         {std::string("Layer, Height, Width\nconv, 8, 8\n"), std::string("{\"layers\": []}"),
          std::string("<?xml version=\"1.0\"?>"), std::string("\x08\x07\0\0", 4)})
        CHECK_CONTAINS(refusal({{"net", folder.write("net", text)}}), "--net takes a simpleNN config");
}

TEST_CASE("cnn: IDX images find their labels, and are stored column by column") {
    const Folder folder;
    const auto images = folder.write("my-images.idx3", idx({1, 2, 3}, "\1\2\3\4\5\6"));
    const auto read = [&](const DataRequest& request, std::int64_t columns = 3) {
        return read_data_file(request, {{columns, 2}, 1});
    };
    CHECK_CONTAINS(message_of<InputError>([&] { read({images}); }), "found no labels");
    folder.write("my-labels.idx1", idx({1}, "\7"));
    CHECK(row_of(read({images}).features, 0, 6) == Values{1, 4, 2, 5, 3, 6});
    CHECK(read({images}).names == std::vector<std::string>{"7"});
    CHECK_CONTAINS(message_of<InputError>([&] { read({images}, 4); }),
                   "found images of 2 x 3 pixels, expected 2 x 4");
    CHECK_CONTAINS(
        message_of<InputError>([&] { read({.path = images, .labels = folder.write("two", idx({2}, "\1\2"))}); }),
        "found 2 labels, expected 1");
}

TEST_CASE("mnist-train: a table of images trains, and is not also its own test set") {
    const Folder folder;
    std::string row = "7";
    for (int pixel = 0; pixel < 784; ++pixel) row += pixel == 5 ? ",51" : ",0";
    const Flags flags{{"data", folder.write("train.csv", row)}, {"epochs", "3"}};
    CHECK_CONTAINS(train(mnist_train_workload(), flags).outcome.notes.at(0), "no test images");
    folder.write("test.csv", row);
    CHECK(train(mnist_train_workload(), {{"data", folder.path()}, {"epochs", "3"}}).accuracy() == 1);
}

TEST_CASE("mnist-train: weights are read and saved neuron by neuron, with pixels row by row") {
    const Folder folder;
    // Hidden neuron 3 doubles pixel 5, and output 7 adds its bias to that.
    Values weights(mnist::weight_count);
    weights[3 * 785 + 5] = 2;
    weights[1000 * 785 + 7 * 1001 + 3] = 1;
    weights[1000 * 785 + 7 * 1001 + 1000] = 0.5;
    std::string pixels(784, 0);
    pixels[5] = 51;
    folder.write("train-images-idx3-ubyte", idx({1, 28, 28}, pixels));
    folder.write("train-labels-idx1-ubyte", idx({1}, "\7"));
    Flags flags{{"data", folder.path()},
                {"init", folder.write("in.bin", mnist::weights_file(weights))},
                {"save", folder.path("out.bin")},
                {"lr", "0"},
                {"epochs", "1"}};
    const Trained trained = train(mnist_train_workload(), flags);
    const double logit = 2 * 51 / 255.0 + 0.5;
    CHECK(trained.losses()[0] == doctest::Approx(std::log(9 + std::exp(logit)) - logit));
    CHECK(mnist::read_weights(folder.path("out.bin")) == weights);
    CHECK_CONTAINS(trained.outcome.notes.at(0), "no test images");

    folder.write("t10k-images-idx3-ubyte", idx({2, 28, 28}, pixels + pixels));
    folder.write("t10k-labels-idx1-ubyte", idx({2}, "\7\1"));
    CHECK(train(mnist_train_workload(), flags).accuracy() == 0.5);
    folder.write("train-labels-idx1-ubyte", idx({1}, "\12"));
    CHECK_CONTAINS(message_of<InputError>([&] { train(mnist_train_workload(), flags); }), "has the label 10");
}

}  // namespace
}  // namespace spansim::cnn
