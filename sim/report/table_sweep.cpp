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

constexpr std::size_t most_notes = 10, most_held_rows = 10'000;

struct MainFigure {
    std::string_view name;
    bool (*is_needed_by)(const Result&) = nullptr;  ///< null for one that every table shows
};

constexpr std::array main_figures{
    MainFigure{"tp"},
    MainFigure{"t1"},
    MainFigure{"speedup"},
    MainFigure{"efficiency"},
    MainFigure{"work_speedup", t1_has_overhead},
    MainFigure{"tp_per_unit"},
    MainFigure{"seconds"},
    MainFigure{"energy"},
    MainFigure{"power"},
    MainFigure{"area"},
    MainFigure{"gain"},
    MainFigure{"fits", [](const Result& result) { return result.machine.memory.size != 0; }},
    MainFigure{"offchip_bytes", [](const Result& result) { return result.uses_offchip; }}};

}  // namespace

SweepTable::SweepTable(const Columns& columns, const std::vector<std::string>& wanted, const std::string& unit)
    : keys_(columns.keys) {
    columns_.push_back({"cores", [](const Result& result) { return with_commas(result.machine.cores); }});
    std::set<const ScalarFigure*> unused(columns.figures.begin(), columns.figures.end());
    const auto show = [&](std::string_view name, ResultTest is_needed_by) {
        const ScalarFigure* figure = find_figure(name);
        if (unused.erase(figure) != 0) add_figure(*figure, unit, is_needed_by);
    };
    for (const auto& [name, is_needed_by] : main_figures)
        show(name, std::ranges::count(wanted, name) != 0 ? nullptr : is_needed_by);
    for (const std::string& name : wanted) show(name, nullptr);
    columns_.push_back(
        {"Stalled", [](const Result& result) { return percent(stalled(result.cycles)); }, can_stall});
    for (const std::string& name : columns.results)
        if (!is_digest(name))
            columns_.push_back({name, [name](const Result& result) {
                                    const auto found = std::ranges::find(result.results, name, &Figure::name);
                                    return found != result.results.end() ? short_result_text(*found) : "";
                                }});
}

void SweepTable::add_figure(const ScalarFigure& figure, const std::string& unit, ResultTest is_needed_by) {
    const auto text = [&figure](const Result& result) {
        return figure.name == "tp" ? marked(result, figure.text(result)) : figure.text(result);
    };
    columns_.push_back(
        {figure.name == "tp_per_unit" ? "TP per " + unit : std::string(figure.label), text, is_needed_by});
}

std::string SweepTable::add(std::span<const std::string> values, const Result& result) {
    Cells& row = held_.emplace_back(values.begin(), values.end());
    for (ResultColumn& column : columns_) {
        row.push_back(column.text(result));
        if (column.is_needed_by != nullptr && column.is_needed_by(result)) column.is_needed_by = nullptr;
    }
    remember_footnotes(result);
    return held_.size() == most_held_rows ? release() : "";
}

void SweepTable::remember_footnotes(const Result& result) {
    const auto phrases = assumption_kinds(result);
    assumed_.resize(std::max(assumed_.size(), phrases.size()));
    for (std::size_t i = 0; i < phrases.size(); ++i)
        if (!phrases[i].empty() && assumed_[i].size() < most_notes) assumed_[i].insert(phrases[i]);
    for (const auto& note : result.notes)
        if (notes_.size() < most_notes && std::ranges::count(notes_, note) == 0) notes_.push_back(note);
    estimated_ = estimated_ || result.estimated;
    worst_error_ = std::max(worst_error_, result.tp_error);
}

Cells SweepTable::without_hidden(Cells row) const {
    for (std::size_t column = columns_.size(); column-- > 0;)
        if (columns_[column].is_needed_by != nullptr)
            row.erase(row.begin() + static_cast<std::ptrdiff_t>(keys_.size() + column));
    return row;
}

std::string SweepTable::release() {
    if (held_.empty()) return "";
    Cells heading = keys_;
    for (const ResultColumn& column : columns_) heading.push_back(column.heading);
    heading = without_hidden(std::move(heading));
    const bool is_first_block = printed_heading_.empty();
    if (heading != std::exchange(printed_heading_, heading)) widths_.clear();

    const auto widths_before = widths_;
    widen(widths_, heading);
    for (Cells& row : held_) {
        row = without_hidden(std::move(row));
        widen(widths_, row);
    }
    std::string text;
    if (widths_ != widths_before) text = (is_first_block ? "" : "\n") + aligned_row(heading, widths_, keys_.size());
    for (const Cells& row : std::exchange(held_, {})) text += aligned_row(row, widths_, keys_.size());
    return text;
}

std::string SweepTable::finish() {
    std::string text = release() + '\n';
    if (printed_heading_.empty()) return "";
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
