#pragma once

// Reading what the program prints.

#include <map>
#include <string>
#include <vector>

#include "isa/support/text.hpp"
#include "tests/support/support.hpp"

namespace spansim::test {

/// The standard output of a command that must succeed.
inline std::string output_of(const std::string& command, const Folder& folder = Folder()) {
    const Finished finished = folder.run(command);
    REQUIRE_MESSAGE(finished.status == 0, command, ": ", finished.err);
    return finished.out;
}

/// The command must exit 2, with nothing on standard output and one message that holds `part`.
inline void check_refused(const std::string& command, const std::string& part, const Folder& folder = Folder()) {
    CAPTURE(command);
    const Finished finished = folder.run(command);
    CHECK(finished.status == 2);
    CHECK(finished.out.empty());
    CHECK(split(trim(finished.err), "\n").size() == 1);
    CHECK_CONTAINS(finished.err, part);
}

using CsvRow = std::map<std::string, std::string>;

/// For CSV with no quoted cells.
inline std::vector<CsvRow> csv_rows(const std::string& text) {
    LineReader lines(text);
    const auto header = split(lines.next().value_or(""), ",");
    std::vector<CsvRow> rows;
    while (const auto line = lines.next()) {
        const auto cells = split(*line, ",");
        REQUIRE(cells.size() == header.size());
        CsvRow& row = rows.emplace_back();
        for (std::size_t i = 0; i < cells.size(); ++i) row.emplace(header[i], cells[i]);
    }
    return rows;
}

inline constexpr std::size_t mnist_weight_bytes = std::size_t{4} * 795'010;

/// An IDX file of one image.
inline std::string blank_mnist_image() {
    return std::string("\0\0\x08\x03\0\0\0\x01\0\0\0\x1c\0\0\0\x1c", 16) + std::string(784, '\0');
}

/// The cycles of one row of matvec on a serial core: overhead, zeroing the sum, the loop, the store.
constexpr std::uint64_t matvec_row_cycles(std::uint64_t cols, std::uint64_t fpmult = 4, std::uint64_t load = 2) {
    return 3 + 1 + cols * (3 + 2 * load + fpmult + 2) + 2;
}

}  // namespace spansim::test
