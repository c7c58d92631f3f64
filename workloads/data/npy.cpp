#include "workloads/data/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/file_start.hpp"

namespace spansim {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t most_npy_axes = 64;  // NumPy's own limit.

/// NumPy's code for each NumberType, without the mark of the byte order.
constexpr std::array<std::string_view, 12> npy_type_codes{"b1", "i1", "u1", "i2", "u2", "i4",
                                                          "u4", "i8", "u8", "f2", "f4", "f8"};

/// A header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
class NpyHeader {
public:
    NpyHeader(std::string_view text, const std::string& source) : text_(text), source_(source) {}

    bool is_big_endian() const { return value("descr").substr(1).starts_with('>'); }

    NumberType type() const {
        const std::string_view descr = value("descr");
        const std::string_view quoted = descr.substr(1, descr.find(descr[0], 1) - 1);
        const std::string_view code = quoted.substr(std::min(quoted.find_first_not_of("<>|="), quoted.size()));
        const auto* known = std::ranges::find(npy_type_codes, code);
        if (known == npy_type_codes.end())
            throw InputError(fmt::format("{}: found an array of the dtype {}; expected bool, integers or floats",
                                         source_, quoted_excerpt(descr[0] == '[' ? descr : quoted)));
        return static_cast<NumberType>(known - npy_type_codes.begin());
    }

    bool is_fortran_order() const {
        const std::string_view truth = value("fortran_order");
        if (!truth.starts_with("True") && !truth.starts_with("False")) refuse();
        return truth.starts_with("True");
    }

    std::vector<std::int64_t> shape() const {
        const std::string_view tuple = value("shape");
        const std::size_t end = tuple.find(')');
        if (tuple[0] != '(' || end == std::string_view::npos || end > 30 * most_npy_axes) refuse();
        auto items = split(tuple.substr(1, end - 1), ",");
        if (items.back().empty()) items.pop_back();
        if (items.size() > most_npy_axes) refuse();
        std::vector<std::int64_t> extents;
        for (std::string_view item : items) {
            if (item.ends_with('L')) item.remove_suffix(1);  // Python 2 marked long integers so.
            extents.push_back(parse_integer(item).value_or(-1));
            if (extents.back() < 0) refuse();
        }
        return extents;
    }

private:
    /// The header from the start of a key's value to its own end. It is never empty.
    std::string_view value(std::string_view key) const {
        const std::size_t colon = text_.find(':', text_.find(key));
        if (colon == std::string_view::npos || trim(text_.substr(colon + 1)).empty()) refuse();
        return trim(text_.substr(colon + 1));
    }

    [[noreturn]] void refuse() const {
        throw InputError(fmt::format("{}: found the damaged .npy header {}", source_, quoted_excerpt(text_)));
    }

    std::string_view text_;
    const std::string& source_;
};

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(npy_magic); }

NumberArray parse_npy(std::string bytes, const std::string& source) {
    // The magic is followed by two bytes of version, and by the header's length: two bytes in version 1, else four.
    constexpr std::size_t length_at = npy_magic.size() + 2;
    if (!is_npy(bytes) || bytes.size() < length_at + 4)
        throw InputError(fmt::format("{}: found {}; expected a .npy file", source, file_start(bytes)));
    const int version = static_cast<unsigned char>(bytes[npy_magic.size()]);
    if (version < 1 || version > 3)
        throw InputError(fmt::format("{}: found version {} of the .npy format; expected 1 to 3", source, version));
    const std::size_t header_at = length_at + (version == 1 ? 2 : 4);
    std::uint32_t length = 0;
    std::memcpy(&length, &bytes[length_at], header_at - length_at);
    if (length > bytes.size() - header_at) throw InputError(source + ": truncated within its .npy header");

    const NpyHeader header(std::string_view(bytes).substr(header_at, length), source);
    NumberArray array{header.type(), header.shape(), {}};
    const bool big_endian = header.is_big_endian();
    const bool fortran_order = header.is_fortran_order();

    // The extents that are not 0 must multiply without overflow, even in an empty array.
    const std::size_t width = size_of(array.type);
    const std::size_t held = bytes.size() - header_at - length;
    auto claimed = static_cast<double>(width);
    for (const std::int64_t extent : array.shape) claimed *= static_cast<double>(std::max<std::int64_t>(extent, 1));
    const bool is_empty = std::ranges::count(array.shape, 0) > 0;
    if (claimed >= 0x1p53 || (is_empty ? 0 : claimed) != static_cast<double>(held))
        throw InputError(fmt::format("{}: its header claims {} values of {} bytes, but it holds {} bytes of data",
                                     source, shape_text(array.shape), width, with_commas(held)));

    array.bytes = std::move(bytes.erase(0, header_at + length));
    if (big_endian)
        for (auto number = array.bytes.begin(); number != array.bytes.end(); number += width)
            std::reverse(number, number + width);
    if (fortran_order) {
        std::vector<std::size_t> reversed(array.shape.size());
        std::iota(reversed.rbegin(), reversed.rend(), 0);
        std::ranges::reverse(array.shape);
        array.transpose(reversed);
    }
    return array;
}

NumberArray read_npy(const std::string& path) { return parse_npy(read_file(path, 2 * gibibyte), path); }

std::string npy_bytes(const NumberArray& array) {
    std::string header =
        fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                    size_of(array.type) == 1 ? '|' : '<', npy_type_codes[static_cast<std::size_t>(array.type)],
                    fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
    // Spaces and a line end bring the data to a multiple of 64 bytes.
    const std::size_t header_at = npy_magic.size() + 4;
    header.append(63 - (header_at + header.size()) % 64, ' ').push_back('\n');
    const std::string version_and_length{1, 0, static_cast<char>(header.size() & 0xff),
                                         static_cast<char>(header.size() >> 8)};
    return std::string(npy_magic).append(version_and_length).append(header).append(array.bytes);
}

}  // namespace spansim
