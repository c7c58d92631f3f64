#pragma once

#include <string>
#include <string_view>

#include "workloads/data/images.hpp"

namespace spansim {

/// Reads a table with a row for each image, as Kaggle has MNIST: a label, unless there are none, and `pixels`
/// values from 0 to 255. A header may put the label in any column. Throws InputError, with `path` in its message.
Images parse_image_csv(std::string_view text, std::int64_t pixels, const std::string& path);

}  // namespace spansim
