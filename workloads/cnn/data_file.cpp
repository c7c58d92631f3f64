#include "workloads/cnn/data_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/file_start.hpp"
#include "workloads/data/mat.hpp"
#include "workloads/data/transpose.hpp"
#include "workloads/data/word_vectors.hpp"

namespace spansim::cnn {
namespace {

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
    return labelled<double>(path, labels.size(),
                            [&](std::size_t row) { return std::array{static_cast<double>(labels[row]) + 0.0}; });
}

std::string described(const Volume& input) {
    return fmt::format("{} x {} x {} (height, width, channels)", input.plane.rows, input.plane.columns,
                       input.channels);
}

DataFile read_mat_data(const DataRequest& request, const Volume& input) {
    const MatFile mat(request.path);
    const MatShape z = mat.shape("Z");
    const MatShape y = mat.shape("y");
    // A sparse matrix that was made from a list of its entries ends at the last column that has one.
    const bool is_short = z.columns < input.size() && mat.is_sparse("Z");
    if (is_short && static_cast<std::uint64_t>(z.rows) > most_mat_values / input.size())
        throw InputError(fmt::format("{}: Z would be {} x {}; the limit is {} values", request.path, z.rows,
                                     input.size(), with_commas(most_mat_values)));
    if (z.columns != input.size() && !is_short)
        throw InputError(fmt::format("{}: Z is {} x {}, but the net's input of {} needs {} columns", request.path,
                                     z.rows, z.columns, described(input), input.size()));
    if (y != MatShape{z.rows, 1} && y != MatShape{1, z.rows})
        throw InputError(fmt::format("{}: y is {} x {}, expected one label for each of Z's {} rows", request.path,
                                     y.rows, y.columns, z.rows));
    DataFile file = numbered(request.path, mat.read<double>("y"));
    if (!request.features) return file;
    auto matrix = mat.read<float>("Z");
    matrix.resize(z.rows * input.size());
    transpose_in_place(matrix, file_order(input));
    file.features = [rows = shared(std::move(matrix))](std::int64_t row, std::span<float> values) {
        std::copy_n(rows->data() + row * values.size(), values.size(), values.begin());
    };
    return file;
}

DataFile read_image_data(const DataRequest& request, const Volume& input) {
    const std::string labels = request.labels.empty() ? labels_beside(request.path) : request.labels;
    const auto images = shared(
        read_images(request.path, {input.plane.rows, input.plane.columns, input.channels}, request.part, labels));
    if (images->labels.empty())
        throw InputError(
            images->path +
            ": found no labels in it, nor a file of the same name with 'labels-idx1' for 'images-idx3'");
    DataFile file = numbered(images->path, images->labels);
    if (!request.features) return file;
    file.features = [images, order = file_order(input)](std::int64_t row, std::span<float> values) {
        const char* pixels = images->pixels.data() + row * values.size();
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::uint8_t>(pixels[order[i]]);
    };
    return file;
}

/// Gives each token its word's number in `vocabulary`, or 0 if it has none.
void renumber_tokens(LabelledText& text, const Vocabulary& vocabulary) {
    std::vector<std::uint32_t> numbers(text.vocabulary.size() + 1);
    for (const auto& [word, number] : text.vocabulary)
        if (const auto known = vocabulary.find(word); known != vocabulary.end()) numbers[number] = known->second;
    for (auto& row : text.rows)
        for (auto& token : row.tokens) token = numbers[token];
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
    if (request.embedding) {
        renumber_tokens(text, request.embedding->vocabulary);
        file.embedding = request.embedding;
    } else {
        auto vectors = read_word_vectors(request.embeddings, text.vocabulary, input.channels);
        file.embedding = shared(Embedding{std::move(text.vocabulary), std::move(vectors)});
    }
    file.features = [embedding = file.embedding, rows = shared(std::move(text.rows)), width = input.channels](
                        std::int64_t row, std::span<float> values) {
        auto out = values.begin();
        for (const auto token : (*rows)[row].tokens)
            out = std::copy_n(embedding->vectors.data() + token * width, width, out);
        std::fill(out, values.end(), 0.0F);
    };
    return file;
}

bool holds_text(const DataRequest& request, const Volume& input) {
    const std::string start = first_bytes(request.path);
    std::error_code absent;
    if (std::filesystem::is_directory(request.path, absent) || !request.labels.empty() ||
        is_binary_image_file(start))
        return false;
    if (!request.embeddings.empty()) return true;
    const bool is_table = lower_case(request.path).ends_with(".csv") && start.find('\t') == std::string::npos;
    return input.plane.rows == 1 && !is_table;
}

}  // namespace

DataFile read_data_file(const DataRequest& request, const Volume& input) {
    if (request.labels.empty() && lower_case(request.path).ends_with(".mat")) return read_mat_data(request, input);
    return holds_text(request, input) ? read_text_data(request, input) : read_image_data(request, input);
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
