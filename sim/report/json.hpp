#pragma once

#include <string>

#include "sim/result.hpp"

namespace spansim {

enum class JsonLayout : std::uint8_t { indented, one_line };

/// A result as `--json` prints it, ending in a line break. "machine" is flat, with the keys that --set takes.
/// With `arguments`, it also holds the workload's "options" and "operands".
std::string to_json(const Result& result, const Arguments* arguments = nullptr,
                    JsonLayout layout = JsonLayout::indented);

}  // namespace spansim
