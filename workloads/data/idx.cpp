#include "workloads/data/idx.hpp"

#include <fmt/format.h>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/file_start.hpp"

namespace spansim {
namespace {

/// A file starts with 0, 0, its type of element and its number of axes. The extents follow, as big-endian words.
struct IdxHeader {
    IdxHeader(std::string_view bytes, const std::string& path) {
        const auto byte = [&](std::size_t at) { return std::int64_t{static_cast<unsigned char>(bytes[at])}; };
        length = 4 + (bytes.size() < 4 ? 0 : 4 * byte(3));
        if (bytes.size() < length) throw InputError(path + ": truncated within its IDX header");
        for (std::size_t at = 4; at < length; at += 4) {
            shape.push_back(byte(at) << 24 | byte(at + 1) << 16 | byte(at + 2) << 8 | byte(at + 3));
            claimed *= static_cast<double>(shape.back());
        }
    }

    std::size_t length = 0;
    std::vector<std::int64_t> shape;
    double claimed = 1;  ///< bytes of data
};

}  // namespace

bool is_idx(std::string_view bytes) { return bytes.starts_with(std::string_view("\0\0\x08", 3)); }

void refuse_overlong_idx(std::string_view start, const std::string& path) {
    if (const IdxHeader header(start, path); header.claimed < static_cast<double>(start.size() - header.length))
        throw InputError(fmt::format("{}: its header claims {} bytes of data, but it holds more", path,
                                     shape_text(header.shape)));
}

NumberArray parse_idx(std::string bytes, const std::string& path) {
    if (!is_idx(bytes))
        throw InputError(fmt::format("{}: found {}; expected an IDX file of bytes", path, file_start(bytes)));
    refuse_overlong_idx(bytes, path);
    const IdxHeader header(bytes, path);
    if (const std::size_t held = bytes.size() - header.length; header.claimed > static_cast<double>(held))
        throw InputError(fmt::format("{}: truncated: its header claims {} bytes of data, but it holds {}", path,
                                     shape_text(header.shape), with_commas(held)));
    NumberArray array;
    array.shape = header.shape;
    array.bytes = std::move(bytes.erase(0, header.length));
    return array;
}

}  // namespace spansim
