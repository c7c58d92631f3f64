#include "sim/report/layout.hpp"

#include <algorithm>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

constexpr std::size_t line_width = 100;

/// In UTF-8 characters.
std::size_t width_of(std::string_view text) {
    return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

void widen(std::vector<std::size_t>& widths, const Cells& cells) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], width_of(cells[i]));
}

std::string aligned_row(const Cells& cells, std::span<const std::size_t> widths, std::size_t left_aligned) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
        const std::size_t gap = widths[i] - width_of(cells[i]);
        const std::size_t before = i < left_aligned ? 0 : gap;
        line.append(before, ' ').append(printable(cells[i])).append(gap - before + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    return line + '\n';
}

std::string aligned(const std::vector<Cells>& rows, std::size_t left_aligned) {
    std::vector<std::size_t> widths;
    for (const auto& row : rows) widen(widths, row);
    std::string text;
    for (const auto& row : rows) text += aligned_row(row, widths, left_aligned);
    return text;
}

std::string wrapped(std::string_view lead, std::string_view text) {
    std::string lines(lead);
    std::size_t column = lead.size();
    for (const auto word : words(text)) {
        if (column > lead.size()) {
            const bool full = column + 1 + width_of(word) > line_width;
            lines += full ? '\n' + std::string(lead.size(), ' ') : " ";
            column = full ? lead.size() : column + 1;
        }
        lines += printable(word);
        column += width_of(word);
    }
    return lines + '\n';
}

}  // namespace spansim
