#pragma once

// The IDX format, in which MNIST is published.

#include <string>
#include <string_view>

#include "workloads/data/number_array.hpp"

namespace spansim {

bool is_idx(std::string_view bytes);

/// Throws InputError if the start of an IDX file is already longer than its header says that the file is.
void refuse_overlong_idx(std::string_view start, const std::string& path);

/// Takes arrays of unsigned bytes, and throws InputError for anything else. `path` is for messages.
NumberArray parse_idx(std::string bytes, const std::string& path);

}  // namespace spansim
