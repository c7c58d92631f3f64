#pragma once

#include <span>
#include <string>
#include <vector>

#include "isa/code/code.hpp"

namespace spansim {

struct ListingLine {
    int depth = 0;  ///< how many loops and conditions enclose it
    std::string text;
    /// The statement that it shows; null for the line that names the instances and for an `else`.
    const Statement* statement = nullptr;
};

/// A kernel as text, a line a statement.
std::vector<ListingLine> listing(const KernelCode& kernel, std::span<const ArrayInfo> arrays);

}  // namespace spansim
