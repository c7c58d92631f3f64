#pragma once

#include <cstdint>
#include <string>

namespace spansim {

enum class MnistPart : std::uint8_t { train, test };

/// What was not found is empty. Only IDX images have their labels in another file.
struct MnistPaths {
    std::string images, labels;
};

/// Finds a part of MNIST, or of a set like it, under the names that it is published, downloaded or unpacked with.
/// The search takes in subfolders such as torchvision's MNIST/raw. Throws InputError if several sets fit.
MnistPaths find_mnist_files(const std::string& folder, MnistPart part);

/// The labels of IDX images, if they lie beside them: train-images-idx3-ubyte has train-labels-idx1-ubyte.
std::string labels_beside(const std::string& images);

}  // namespace spansim
