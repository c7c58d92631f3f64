#pragma once

// MATLAB's .mat files, through matio.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "isa/support/files.hpp"

namespace spansim {

struct MatShape {
    std::int64_t rows = 0, columns = 0;

    bool operator==(const MatShape&) const = default;
};

inline constexpr std::uint64_t most_mat_values = std::uint64_t{1} << 30;

/// Reads real matrices of any numeric class, full or sparse. Errors throw InputError.
class MatFile {
public:
    explicit MatFile(const std::string& path);
    ~MatFile();

    bool has(const std::string& name) const;
    /// Reads none of the values.
    MatShape shape(const std::string& name) const;
    bool is_sparse(const std::string& name) const;

    /// The values, column-major, as float or double; all are finite. A full matrix is converted as it is read, so
    /// it is never held twice.
    template <class Number>
    std::vector<Number> read(const std::string& name) const;

private:
    struct Source;
    std::unique_ptr<Source> source_;
};

struct MatVariable {
    std::string name;
    MatShape shape;
    std::span<const float> values;  ///< column-major
};

/// Version 5, uncompressed; equal variables give equal bytes.
void write_mat(OutputFile& file, const std::vector<MatVariable>& variables);

}  // namespace spansim
