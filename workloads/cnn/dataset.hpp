#pragma once

#include "workloads/cnn/data_file.hpp"

namespace spansim::cnn {

/// Rows as a net takes them.
struct Dataset {
    std::int64_t rows = 0;
    RowWriter features;
    RowWriter targets;  ///< 1 for each of the row's classes, and 0 for the others
};

/// Any number of rows that a net can learn, in little memory: each is its class's pattern plus noise.
Dataset generated_dataset(const Net& net, std::int64_t rows, std::uint64_t seed);

/// Class i is the label `classes[i]`; other labels belong to no class.
Dataset classified(DataFile file, const std::vector<std::string>& classes);

/// The labels "0", "1", ...
std::vector<std::string> class_numbers(std::int64_t count);

/// The classes that a test file's labels are matched with: the training labels, or class numbers, which adds a
/// note.
std::vector<std::string> test_classes(const DataFile& train, const DataFile& test, std::vector<std::string>& notes);

/// The labels of a file that are not among `classes`.
std::vector<std::string> unknown_labels(const DataFile& file, const std::vector<std::string>& classes);

/// The mean of each of the `size` features.
std::vector<float> feature_means(const Dataset& data, std::int64_t size);

/// These act on rows as they are taken.
void divide_features(Dataset& data, float divisor);
void subtract_from_features(Dataset& data, std::vector<float> means);

}  // namespace spansim::cnn
