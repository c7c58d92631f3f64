#include "workloads/cnn/data_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/labelled_text.hpp"
#include "workloads/data/mat.hpp"
#include "workloads/data/transpose.hpp"

namespace spansim::cnn {
namespace {

namespace fs = std::filesystem;

/// A RowWriter may be copied, and its data must not be.
template <class Data>
std::shared_ptr<const Data> shared(Data data) {
    return std::make_shared<const Data>(std::move(data));
}

/// `labels_of(row)` gives a row's labels.
template <class Label, class LabelsOf>
DataFile labelled(const std::string& path, std::size_t rows, const LabelsOf& labels_of) {
    DataFile file;
    file.path = path;
    file.labels_are_numbers = std::is_arithmetic_v<Label>;
    std::map<Label, std::uint32_t> ranks;
    for (std::size_t row = 0; row < rows; ++row)
        for (const Label& label : labels_of(row)) ranks.try_emplace(label);
    for (auto& [label, rank] : ranks) {
        rank = file.names.size();
        file.names.push_back(fmt::format("{}", label));
    }
    for (std::size_t row = 0; row < rows; ++row) {
        for (const Label& label : labels_of(row)) file.labels.push_back(ranks.at(label));
        file.starts.push_back(file.labels.size());
    }
    return file;
}

template <class Number>
DataFile numbered(const std::string& path, const std::vector<Number>& labels) {
    // Adding 0 turns -0 into 0.
    return labelled<double>(path, labels.size(), [&](std::size_t row) { return std::array{labels[row] + 0.0}; });
}

std::string described(const Volume& input) {
    return fmt::format("{} x {} x {} (height, width, channels)", input.plane.rows, input.plane.columns,
                       input.channels);
}

DataFile read_mat_data(const DataRequest& request, const Volume& input) {
    const MatFile mat(request.path);
    const MatShape z = mat.shape("Z");
    const MatShape y = mat.shape("y");
    if (z.columns != input.size())
        throw InputError(fmt::format("{}: Z is {} x {}, but the net's input of {} needs {} columns", request.path,
                                     z.rows, z.columns, described(input), input.size()));
    if (y != MatShape{z.rows, 1} && y != MatShape{1, z.rows})
        throw InputError(fmt::format("{}: y is {} x {}, expected one label for each of Z's {} rows", request.path,
                                     y.rows, y.columns, z.rows));
    DataFile file = numbered(request.path, mat.read<double>("y"));
    if (!request.features) return file;
    auto matrix = mat.read<float>("Z");
    transpose_in_place(matrix, file_order(input));
    file.features = [rows = shared(std::move(matrix))](std::int64_t row, std::span<float> values) {
        std::copy_n(rows->data() + row * values.size(), values.size(), values.begin());
    };
    return file;
}

/// train-images-idx3-ubyte.gz has its labels in train-labels-idx1-ubyte.gz.
std::string labels_beside(const std::string& images) {
    std::string name = fs::path(images).filename();
    for (const auto& [from, to] : {std::pair{"images", "labels"}, {"idx3", "idx1"}})
        if (const auto at = name.rfind(from); at != std::string::npos) name.replace(at, std::strlen(from), to);
    const std::string labels = fs::path(images).replace_filename(name);
    std::error_code absent;
    return labels != images && fs::exists(labels, absent) ? labels : "";
}

DataFile read_idx_data(const DataRequest& request, MnistPaths paths, const Volume& input) {
    const auto images = shared(read_idx_images(paths.images));
    if (images->rows != input.plane.rows || images->columns != input.plane.columns || input.channels != 1)
        throw InputError(fmt::format("{}: the images are {} x {} x 1, but the net's input is {}", paths.images,
                                     images->rows, images->columns, described(input)));
    if (!request.labels.empty()) paths.labels = request.labels;
    if (paths.labels.empty())
        throw InputError(paths.images +
                         ": found no labels file of the same name with 'labels-idx1' for 'images-idx3'");
    DataFile file = numbered(paths.images, read_idx_labels(paths.labels));
    if (file.rows() != images->count || file.rows() == 0)
        throw InputError(
            fmt::format("{}: found {} labels for the {} images of {}; expected one each, and at least one",
                        paths.labels, file.rows(), images->count, paths.images));
    if (!request.features) return file;
    file.features = [images, order = file_order(input)](std::int64_t row, std::span<float> values) {
        const std::uint8_t* pixels = images->pixels.data() + row * values.size();
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = pixels[order[i]];
    };
    return file;
}

DataFile read_text_data(const DataRequest& request, const Volume& input) {
    auto text = read_labelled_text(request.path, input.plane.columns);
    if (input.plane.rows != 1)
        throw InputError(fmt::format("{}: found text, but the net's input is {}; a text net has ht_input = 1",
                                     request.path, described(input)));
    DataFile file = labelled<std::string>(
        request.path, text.rows.size(), [&](std::size_t row) -> const auto& { return text.rows[row].labels; });
    if (file.names.empty()) throw InputError(request.path + ": no row has a label");
    if (!request.features) return file;
    if (request.embeddings.empty()) throw InputError(request.path + ": text needs --embeddings FILE");
    const auto table = shared(read_embeddings(request.embeddings, text.vocabulary, input.channels));
    file.features = [table, rows = shared(std::move(text.rows)), width = input.channels](std::int64_t row,
                                                                                         std::span<float> values) {
        auto out = values.begin();
        for (const auto token : (*rows)[row].tokens) out = std::copy_n(table->data() + token * width, width, out);
        std::fill(out, values.end(), 0.0F);
    };
    return file;
}

/// An IDX file starts with a zero byte, or with gzip's mark.
bool is_idx(const std::string& path) {
    const int first = std::ifstream(path, std::ios::binary).get();
    return first == 0 || first == 0x1f;
}

}  // namespace

DataFile read_data_file(const DataRequest& request, const Volume& input) {
    const std::string& path = request.path;
    std::error_code absent;
    if (fs::is_directory(path, absent)) return read_idx_data(request, find_mnist_files(path, request.part), input);
    if (!request.labels.empty()) return read_idx_data(request, {path, request.labels}, input);
    if (lower_case(path).ends_with(".mat")) return read_mat_data(request, input);
    if (fs::is_regular_file(path, absent) && is_idx(path))
        return read_idx_data(request, {path, labels_beside(path)}, input);
    return read_text_data(request, input);
}

std::vector<std::int32_t> file_order(const Volume& input) {
    std::vector<std::int32_t> order;
    order.reserve(input.size());
    for (std::int64_t column = 0; column < input.plane.columns; ++column)
        for (std::int64_t row = 0; row < input.plane.rows; ++row)
            for (std::int64_t channel = 0; channel < input.channels; ++channel)
                order.push_back((channel * input.plane.rows + row) * input.plane.columns + column);
    return order;
}

}  // namespace spansim::cnn
