#include "sim/report/table_sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "isa/support/text.hpp"
#include "sim/report/layout.hpp"
#include "sim/report/summary.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_notes = 10;
constexpr std::array<std::string_view, 9> main_figures{"tp",      "t1",     "speedup", "efficiency", "tp_per_unit",
                                                       "seconds", "energy", "power",   "area"};

/// The most rows that are held back.
constexpr std::size_t block_rows = 10'000;

}  // namespace

SweepTable::SweepTable(Columns columns, const std::vector<std::string>& wanted, bool banked)
    : columns_(std::move(columns)), banked_(banked) {
    const auto all = std::exchange(columns_.figures, {});
    const auto show = [&](std::string_view name) {
        const auto* figure = find_figure(name);
        if (std::ranges::count(all, figure) != 0 && std::ranges::count(columns_.figures, figure) == 0)
            columns_.figures.push_back(figure);
    };
    std::ranges::for_each(main_figures, show);
    std::ranges::for_each(wanted, show);
    std::erase_if(columns_.results, is_digest);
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
        cells.push_back(found != result.results.end() ? short_result_text(*found) : "");
    }
    return cells;
}

std::string SweepTable::add(std::span<const std::string> values, const Result& result) {
    if (heading_.empty()) heading_ = heading(result);
    held_.push_back(cells(values, result));

    const auto phrases = assumption_kinds(result);
    assumed_.resize(std::max(assumed_.size(), phrases.size()));
    for (std::size_t i = 0; i < phrases.size(); ++i)
        if (!phrases[i].empty() && assumed_[i].size() < most_notes) assumed_[i].insert(phrases[i]);
    for (const auto& note : result.notes)
        if (notes_.size() < most_notes && std::ranges::count(notes_, note) == 0) notes_.push_back(note);
    estimated_ = estimated_ || result.estimated;
    worst_error_ = std::max(worst_error_, result.tp_error);
    return held_.size() == block_rows ? release() : "";
}

std::string SweepTable::release() {
    if (held_.empty()) return "";
    const auto before = widths_;
    widen(widths_, heading_);
    for (const Cells& row : held_) widen(widths_, row);
    const std::size_t keys = columns_.keys.size();
    std::string text;
    if (widths_ != before) text = (before.empty() ? "" : "\n") + aligned_row(heading_, widths_, keys);
    for (const Cells& row : std::exchange(held_, {})) text += aligned_row(row, widths_, keys);
    return text;
}

std::string SweepTable::finish() {
    if (heading_.empty()) return "";
    std::string text = release() + '\n';
    for (const auto& note : notes_) text += printable(note) + '\n';
    if (estimated_)
        text += fmt::format("~ marks a row of estimates{}; --engine exact simulates every access.\n",
                            worst_error_ != 0 ? ", whose TP is within " + error_bound(worst_error_) : "");
    std::vector<std::string> phrases;
    phrases.reserve(assumed_.size());
    for (const auto& alternatives : assumed_)
        if (!alternatives.empty()) phrases.push_back(fmt::format("{}", fmt::join(alternatives, " or ")));
    return text + printable(fmt::format("Assumes {}.", fmt::join(phrases, ", "))) + '\n';
}

}  // namespace spansim
