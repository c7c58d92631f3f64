#pragma once

#include <string>
#include <string_view>

namespace spansim {

/// Says how a file starts, to follow "found" in the message about a file of the wrong kind.
std::string file_start(std::string_view bytes);

}  // namespace spansim
