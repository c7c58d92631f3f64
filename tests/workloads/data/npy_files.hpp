#pragma once

#include <fmt/format.h>

#include <string>

namespace spansim::test {

/// A .npy file of version 1, put together as NumPy's description of the format says.
inline std::string npy_file(const std::string& descr, const std::string& shape, const std::string& data,
                            bool fortran_order = false) {
    const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", descr,
                                           fortran_order ? "True" : "False", shape);
    return "\x93NUMPY" + std::string{1, 0, static_cast<char>(header.size()), 0} + header + data;
}

}  // namespace spansim::test
