#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/study/figures.hpp"

namespace spansim {

/// What every row of a sweep shows beside `cores`. It is fixed before the first row, so that rows can stream.
struct Columns {
    /// The columns for results like `sample` on any of `machines`.
    Columns(std::vector<std::string> varied_keys, Result sample, std::span<const Machine> machines);

    std::vector<std::string> keys;
    std::vector<const ScalarFigure*> figures;
    std::vector<std::string> results;
};

// RFC 4180 with LF line ends. Text that a spreadsheet would take for a formula gets a leading apostrophe.
// `values` are those of the varied keys.

std::string point_csv_header(const Columns& columns);
std::string point_csv_row(const Columns& columns, std::span<const std::string> values, const Result& result);

std::string step_csv_header(const Columns& columns);
std::string step_csv_rows(std::span<const std::string> values, const Result& result);

}  // namespace spansim
