#pragma once

#include <optional>
#include <string_view>

#include "isa/code/operation.hpp"

namespace spansim::openmp {

struct LibraryPrice {
    OpCounts ops;
    bool per_word = false;  ///< paid for every 4 bytes of the call's third argument
};

/// The price of a function of the C library or an LLVM intrinsic, such as "expf" or "llvm.fabs.f32".
std::optional<LibraryPrice> library_price(std::string_view name);

}  // namespace spansim::openmp
