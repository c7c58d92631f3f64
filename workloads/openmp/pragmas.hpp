#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace spansim::openmp {

/// Respells, in preprocessed source, the pragmas that some versions of clang miscompile or ignore: drops `untied`,
/// and makes `loop` a `for` and `masked` a `master`. Every line keeps its number. Gives nothing if there is no such
/// pragma.
std::optional<std::string> with_plain_pragmas(std::string_view source);

}  // namespace spansim::openmp
