#pragma once

// The IDX format, in which MNIST is published.

#include <string>
#include <string_view>

#include "workloads/data/number_array.hpp"

namespace spansim {

bool is_idx(std::string_view bytes);

/// Takes arrays of unsigned bytes, and throws InputError for anything else. `path` is for messages.
NumberArray parse_idx(std::string bytes, const std::string& path);

}  // namespace spansim
