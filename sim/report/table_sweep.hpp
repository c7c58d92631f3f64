#pragma once

#include <set>

#include "sim/report/csv.hpp"
#include "sim/report/layout.hpp"

namespace spansim {

/// A sweep as a table for people. It leads with TP, since slower units can raise a speed-up.
///
/// Rows are held back and printed in blocks, so that each column can be as wide as its widest cell. A block that
/// needs wider columns than the one before repeats the heading. The methods give the text that is ready to print.
class SweepTable {
public:
    /// It shows the main figures of `columns`, and any named in `wanted`.
    SweepTable(Columns columns, const std::vector<std::string>& wanted, bool banked);

    std::string add(std::span<const std::string> values, const Result& result);

    /// Ends the block now.
    std::string release();

    /// The last block, then the notes and assumptions of all the rows.
    std::string finish();

private:
    Cells heading(const Result& first) const;
    Cells cells(std::span<const std::string> values, const Result& result) const;

    Columns columns_;
    bool banked_;
    Cells heading_;
    std::vector<Cells> held_;
    std::vector<std::size_t> widths_;
    std::vector<std::set<std::string>> assumed_;  ///< the alternatives for each phrase of the assumptions
    std::vector<std::string> notes_;
    bool estimated_ = false;
    double worst_error_ = 0;
};

}  // namespace spansim
