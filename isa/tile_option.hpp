#pragma once

#include <cstdint>
#include <string>

#include "isa/workload.hpp"

namespace spansim {

/// The block of a product's outputs that one instance computes, for Task::tile.
struct Tile {
    std::int64_t rows = 1, columns = 1;
};

/// `--tile MxN`
Option tile_option(std::string default_value = "1x1");

/// The value of that option. Throws InputError if it is not of that form.
Tile tile_of(const Arguments& arguments);

}  // namespace spansim
