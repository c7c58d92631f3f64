#pragma once

#include <string>
#include <string_view>

namespace spansim {

/// The first 4 KiB of a regular file, to tell its format by. Anything else gives nothing, so that a pipe stays
/// unread.
std::string first_bytes(const std::string& path);

/// Says how a file starts, to follow "found" in the message about a file of the wrong kind.
std::string file_start(std::string_view bytes);

}  // namespace spansim
