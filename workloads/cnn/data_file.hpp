#pragma once

// The formats of training and test data, read into one form.

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "workloads/cnn/net.hpp"
#include "workloads/data/images.hpp"
#include "workloads/data/labelled_text.hpp"

namespace spansim::cnn {

/// Writes all the values of one row.
using RowWriter = std::function<void(std::int64_t row, std::span<float> values)>;

struct Embedding {
    Vocabulary vocabulary;
    std::vector<float> vectors;  ///< for each word's number, from 0
};

struct DataFile {
    std::string path;
    RowWriter features;                          ///< in the order of Volume; empty if they were not asked for
    std::shared_ptr<const Embedding> embedding;  ///< of text
    bool labels_are_numbers = false;
    std::vector<std::string> names;        ///< the distinct labels, sorted as numbers or as strings
    std::vector<std::uint32_t> labels;     ///< places in `names`, row after row
    std::vector<std::uint32_t> starts{0};  ///< where each row's labels start, then where the last one's end

    std::int64_t rows() const { return std::ssize(starts) - 1; }
};

struct DataRequest {
    std::string path;  ///< a .mat file, text, or what `read_images` takes
    MnistPart part = MnistPart::train;
    std::string labels = {};      ///< of IDX images, if they are not found by name
    std::string embeddings = {};  ///< for text
    bool features = true;
    /// For test text, the training text's. As in LibMultiLabel, words that the training text lacks are then zero.
    std::shared_ptr<const Embedding> embedding = {};
};

/// Throws InputError unless the rows have the shape `input`.
DataFile read_data_file(const DataRequest& request, const Volume& input);

/// For each value of an instance, its place in a file's row, which is ordered channel, row, column.
std::vector<std::int32_t> file_order(const Volume& input);

}  // namespace spansim::cnn
