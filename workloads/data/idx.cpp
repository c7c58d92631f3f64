#include "workloads/data/idx.hpp"

#include <fmt/format.h>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/file_start.hpp"

namespace spansim {

// A file starts with 0, 0, its type of element and its number of axes. The extents follow, as big-endian words.
bool is_idx(std::string_view bytes) { return bytes.starts_with(std::string_view("\0\0\x08", 3)); }

NumberArray parse_idx(std::string bytes, const std::string& path) {
    if (!is_idx(bytes))
        throw InputError(fmt::format("{}: found {}; expected an IDX file of bytes", path, file_start(bytes)));
    const auto byte = [&](std::size_t at) { return std::int64_t{static_cast<unsigned char>(bytes[at])}; };
    const std::size_t header = 4 + 4 * byte(3);
    if (bytes.size() < header) throw InputError(path + ": truncated within its IDX header");

    NumberArray array;
    double claimed = 1;
    for (std::size_t at = 4; at < header; at += 4) {
        array.shape.push_back(byte(at) << 24 | byte(at + 1) << 16 | byte(at + 2) << 8 | byte(at + 3));
        claimed *= static_cast<double>(array.shape.back());
    }
    if (const std::size_t held = bytes.size() - header; claimed != static_cast<double>(held))
        throw InputError(fmt::format("{}: {}its header claims {} bytes of data, but it holds {}", path,
                                     claimed > static_cast<double>(held) ? "truncated: " : "",
                                     shape_text(array.shape), with_commas(held)));
    array.bytes = std::move(bytes.erase(0, header));
    return array;
}

}  // namespace spansim
