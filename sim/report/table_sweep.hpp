#pragma once

#include <functional>
#include <set>

#include "sim/report/csv.hpp"
#include "sim/report/layout.hpp"

namespace spansim {

/// A sweep as a table for people. It leads with TP, since slower units can raise a speed-up.
///
/// Rows are held back and printed in blocks, so that each column can be as wide as its widest cell, and a column
/// that no row needs can be left out. A block that needs more or wider columns than the one before repeats the
/// heading. The methods give the text that is ready to print.
class SweepTable {
public:
    /// It shows the main figures of `columns`, and any named in `wanted`. `unit` is the workload's, such as
    /// "image".
    SweepTable(const Columns& columns, const std::vector<std::string>& wanted, const std::string& unit);

    /// `values` are those of the varied keys.
    std::string add(std::span<const std::string> values, const Result& result);

    /// Ends the block now.
    std::string release();

    /// The last block, then the notes and assumptions of all the rows.
    std::string finish();

private:
    using ResultTest = bool (*)(const Result&);

    struct ResultColumn {
        std::string heading;
        std::function<std::string(const Result&)> text;
        /// The column is hidden until a result passes this test. Null once it is shown.
        ResultTest is_needed_by = nullptr;
    };

    void add_figure(const ScalarFigure& figure, const std::string& unit, ResultTest is_needed_by);
    void remember_footnotes(const Result& result);
    Cells without_hidden(Cells row) const;

    Cells keys_;
    std::vector<ResultColumn> columns_;
    std::vector<Cells> held_;  ///< the keys' values, then a cell for every column, hidden or not
    Cells printed_heading_;
    std::vector<std::size_t> widths_;
    std::vector<std::set<std::string>> assumed_;  ///< the alternatives for each phrase of the assumptions
    std::vector<std::string> notes_;
    bool estimated_ = false;
    double worst_error_ = 0;
};

}  // namespace spansim
