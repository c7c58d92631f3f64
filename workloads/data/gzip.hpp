#pragma once

// Errors throw InputError.

#include <cstdint>
#include <string>
#include <string_view>

#include "workloads/data/zip.hpp"

namespace spansim {

bool is_gzip(std::string_view bytes);

/// Unpacks a whole gzip file to at most `limit` bytes. `path` is for messages.
std::string gunzip(std::string_view packed, std::uint64_t limit, const std::string& path);

/// Reads a plain or gzip file that may be too large to hold. This is slower than `gunzip`.
ByteSource open_plain_or_gzip(const std::string& path);

}  // namespace spansim
