#pragma once

// Plain text laid out for a terminal.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "isa/support/text.hpp"

namespace spansim {

using Cells = std::vector<std::string>;

/// Widens each column to hold its cell.
void widen(std::vector<std::size_t>& widths, const Cells& cells);

/// One line. The first `left_aligned` cells are flush left, the others flush right.
std::string aligned_row(const Cells& cells, std::span<const std::size_t> widths, std::size_t left_aligned);

/// Lines with their columns aligned. A row of no cells is a blank line.
std::string aligned(const std::vector<Cells>& rows, std::size_t left_aligned);

/// `lead`, then `text` broken into lines that continue under its start.
std::string wrapped(std::string_view lead, std::string_view text);

}  // namespace spansim
