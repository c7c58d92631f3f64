#include "sim/report/table_sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "isa/support/text.hpp"
#include "sim/report/layout.hpp"
#include "sim/report/summary.hpp"
#include "sim/report/table.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_notes = 10;
constexpr std::array<std::string_view, 9> main_figures{"tp",      "t1",     "speedup", "efficiency", "tp_per_unit",
                                                       "seconds", "energy", "power",   "area"};

/// Rows to come may have more digits than the first.
constexpr std::size_t spare_width = 2;
/// For a figure that the first row lacks.
constexpr std::size_t unseen_width = 10;

}  // namespace

SweepTable::SweepTable(Columns columns, const std::vector<std::string>& wanted, bool banked,
                       std::vector<std::string> widest)
    : columns_(std::move(columns)), banked_(banked), widest_(std::move(widest)) {
    const auto all = std::exchange(columns_.figures, {});
    const auto show = [&](std::string_view name) {
        const auto* figure = find_figure(name);
        if (std::ranges::count(all, figure) != 0 && std::ranges::count(columns_.figures, figure) == 0)
            columns_.figures.push_back(figure);
    };
    std::ranges::for_each(main_figures, show);
    std::ranges::for_each(wanted, show);
}

Cells SweepTable::heading(const Result& first) const {
    Cells cells = columns_.keys;
    cells.emplace_back("cores");
    for (const auto* figure : columns_.figures)
        cells.push_back(figure->name == "tp_per_unit" ? "TP per " + first.unit : std::string(figure->label));
    if (banked_) cells.emplace_back("Stalled");
    cells.insert(cells.end(), columns_.results.begin(), columns_.results.end());
    return cells;
}

Cells SweepTable::cells(std::span<const std::string> values, const Result& result) const {
    Cells cells(values.begin(), values.end());
    cells.push_back(with_commas(result.machine.cores));
    for (const auto* figure : columns_.figures)
        cells.push_back(figure->name == "tp" ? marked(result, figure->text(result)) : figure->text(result));
    if (banked_) cells.push_back(percent(stalled(result.cycles)));
    for (const auto& name : columns_.results) {
        const auto found = std::ranges::find(result.results, name, &Figure::name);
        const auto number = found != result.results.end() ? as_number(*found) : std::nullopt;
        cells.push_back(number ? fmt::format("{:.6g}", *number) : "");
    }
    return cells;
}

std::string SweepTable::row(std::span<const std::string> values, const Result& result) {
    const Cells row = cells(values, result);
    std::string text;
    if (widths_.empty()) {
        widen(widths_, row);
        for (auto& width : std::span(widths_).subspan(values.size()))
            width = width == 0 ? unseen_width : width + spare_width;
        widen(widths_, widest_);
        widen(widths_, heading(result));
        text = aligned_row(heading(result), widths_, values.size());
    }
    widen(widths_, row);

    const auto phrases = assumption_kinds(result);
    assumed_.resize(std::max(assumed_.size(), phrases.size()));
    for (std::size_t i = 0; i < phrases.size(); ++i)
        if (!phrases[i].empty() && assumed_[i].size() < most_notes) assumed_[i].insert(phrases[i]);
    for (const auto& note : result.notes)
        if (notes_.size() < most_notes && std::ranges::count(notes_, note) == 0) notes_.push_back(note);
    estimated_ = estimated_ || result.estimated;
    return text + aligned_row(row, widths_, values.size());
}

std::string SweepTable::footer() const {
    if (widths_.empty()) return "";
    std::string text = "\n";
    for (const auto& note : notes_) text += printable(note) + '\n';
    if (estimated_) text += "~ marks a row of estimates; --engine exact simulates every access.\n";
    std::vector<std::string> phrases;
    phrases.reserve(assumed_.size());
    for (const auto& alternatives : assumed_)
        if (!alternatives.empty()) phrases.push_back(fmt::format("{}", fmt::join(alternatives, " or ")));
    return text + printable(fmt::format("Assumes {}.", fmt::join(phrases, ", "))) + '\n';
}

}  // namespace spansim
