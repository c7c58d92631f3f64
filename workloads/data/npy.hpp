#pragma once

// NumPy's .npy files, versions 1 to 3. Errors throw InputError.

#include <string>
#include <string_view>

#include "workloads/data/number_array.hpp"

namespace spansim {

bool is_npy(std::string_view bytes);

/// Takes any NumberType, in either byte order, and in C's or Fortran's order. `source` is for messages.
NumberArray parse_npy(std::string bytes, const std::string& source);

/// As `parse_npy`, for a file of up to 2 GiB.
NumberArray read_npy(const std::string& path);

/// The file that numpy.save writes for this array.
std::string npy_bytes(const NumberArray& array);

}  // namespace spansim
