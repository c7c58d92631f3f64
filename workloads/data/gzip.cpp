#include "workloads/data/gzip.hpp"

#include <fmt/format.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"

namespace spansim {

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

std::string gunzip(std::string_view packed, std::uint64_t limit, const std::string& path) {
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) throw std::bad_alloc();

    // libdeflate needs room for all its output. The last four bytes usually state that size, but not if the file is
    // cut short or was joined from several, so they are believed only within reason.
    std::uint32_t stated = 0;
    if (packed.size() >= sizeof stated) std::memcpy(&stated, &packed[packed.size() - sizeof stated], sizeof stated);
    std::string bytes(std::min<std::uint64_t>({stated, 32 * packed.size(), limit}), '\0');
    std::size_t held = 0;
    // As gzip does, this passes over padding after the last member.
    while (is_gzip(packed)) {
        std::size_t taken = 0, made = 0;
        const auto status = libdeflate_gzip_decompress_ex(inflater.get(), packed.data(), packed.size(),
                                                          &bytes[held], bytes.size() - held, &taken, &made);
        if (status == LIBDEFLATE_SUCCESS) {
            packed.remove_prefix(taken);
            held += made;
        } else if (status != LIBDEFLATE_INSUFFICIENT_SPACE) {
            throw InputError(path + ": truncated or damaged gzip data");
        } else if (bytes.size() < limit) {
            bytes.resize(std::min<std::uint64_t>(std::max(4 * bytes.size(), mebibyte), limit));
        } else {
            throw InputError(
                fmt::format("{}: unpacks to more than the limit of {} bytes", path, with_commas(limit)));
        }
    }
    bytes.resize(held);
    return bytes;
}

ByteSource open_plain_or_gzip(const std::string& path) {
    declare_input(path);
    gzFile opened = gzopen(path.c_str(), "rbe");
    if (opened == nullptr) throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
    gzbuffer(opened, 1 << 17);
    return [file = std::shared_ptr<gzFile_s>(opened, gzclose)](std::span<char> into) {
        const int got = gzread(file.get(), into.data(), static_cast<unsigned>(into.size()));
        int status = Z_OK;
        // zlib's message starts with the path.
        if (const char* problem = gzerror(file.get(), &status); status != Z_OK)
            throw InputError(fmt::format("cannot read {}", problem));
        return static_cast<std::size_t>(got);
    };
}

}  // namespace spansim
