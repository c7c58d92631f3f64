#pragma once

// Images of one byte a pixel with their labels, in the formats that MNIST and its like are handed round in: IDX,
// Kaggle's CSV, Keras's .npz, and .npy. Any file may be packed by gzip or zip. Errors throw InputError.

#include <cstdint>
#include <string>
#include <vector>

#include "workloads/data/mnist_folder.hpp"

namespace spansim {

struct ImageShape {
    std::int64_t rows = 1, columns = 1, channels = 1;

    std::int64_t size() const { return rows * columns * channels; }
};

struct Images {
    std::string path;  ///< the file that held them
    std::int64_t count = 0;
    std::string pixels;                ///< unsigned bytes, ordered image, channel, row, column
    std::vector<std::int64_t> labels;  ///< one for each image, or none
};

/// `path` is a file, or a folder to search. `part` chooses among a folder's files, or among a .npz file's arrays; a
/// .npz file that has only the other part gives that. `labels` names an IDX or .npy file of labels to use.
Images read_images(const std::string& path, const ImageShape& shape, MnistPart part,
                   const std::string& labels = "");

/// Whether the file or folder that gives training images also holds other images, with labels, to test on.
bool has_test_set(const std::string& path, const ImageShape& shape);

/// Whether a file that starts so is in one of the binary formats of `read_images`.
bool is_binary_image_file(std::string_view start);

}  // namespace spansim
