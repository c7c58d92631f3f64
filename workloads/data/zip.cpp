#include "workloads/data/zip.hpp"

#include <fmt/format.h>
#include <zip.h>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/on_demand.hpp"

namespace spansim {

bool is_zip(std::string_view bytes) { return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6"); }

ZipArchive::ZipArchive(const std::string& path) : path_(path) {
    declare_input(path);
    take(ZIP(zip_open)(path.c_str(), ZIP_RDONLY, nullptr));
}

ZipArchive::ZipArchive(std::string path, std::string_view bytes) : path_(std::move(path)) {
    zip_source_t* const source = ZIP(zip_source_buffer_create)(bytes.data(), bytes.size(), 0, nullptr);
    zip_t* const opened = ZIP(zip_open_from_source)(source, ZIP_RDONLY, nullptr);
    if (opened == nullptr) ZIP(zip_source_free)(source);
    take(opened);
}

void ZipArchive::take(zip* opened) {
    if (opened == nullptr) throw InputError(path_ + ": the zip archive is truncated or damaged");
    archive_.reset(opened, ZIP(zip_discard));
    const auto name_of = ZIP(zip_get_name);
    for (zip_int64_t i = 0, count = ZIP(zip_get_num_entries)(opened, 0); i < count; ++i) {
        const char* const entry = name_of(opened, i, 0);
        const std::string_view name = entry != nullptr ? entry : "/";
        if (!name.ends_with('/') && !name.starts_with("__MACOSX/")) names_.emplace_back(name);
    }
}

ByteSource ZipArchive::open(const std::string& name) const {
    const std::string failure = fmt::format("{}: cannot unpack {}: ", path_, quoted_excerpt(name));
    zip_file_t* const opened = ZIP(zip_fopen)(archive_.get(), name.c_str(), 0);
    if (opened == nullptr) throw InputError(failure + ZIP(zip_strerror)(archive_.get()));
    const std::shared_ptr<zip_file_t> file(
        opened, [archive = archive_, close = ZIP(zip_fclose)](zip_file_t* done) { close(done); });
    return [file, failure](std::span<char> into) {
        const zip_int64_t got = ZIP(zip_fread)(file.get(), into.data(), into.size());
        if (got < 0) throw InputError(failure + ZIP(zip_file_strerror)(file.get()));
        return static_cast<std::size_t>(got);
    };
}

std::string ZipArchive::read(const std::string& name, std::uint64_t limit) const {
    const ByteSource source = open(name);
    zip_stat_t stated{};
    ZIP(zip_stat)(archive_.get(), name.c_str(), 0, &stated);
    // Memory grows with what the file holds, not with what the archive states. libzip tests the checksum at the
    // end.
    std::string bytes;
    bytes.reserve(std::min(stated.size, 64 * mebibyte) + mebibyte);
    for (std::size_t got = 1; got > 0;) {
        const std::size_t held = bytes.size();
        if (std::max<std::uint64_t>(held, stated.size) > limit)
            throw InputError(fmt::format("{}: {} is larger than the limit of {} bytes", path_, quoted_excerpt(name),
                                         with_commas(limit)));
        bytes.resize(held + mebibyte);
        got = source(std::span(bytes).subspan(held));
        bytes.resize(held + got);
    }
    return bytes;
}

}  // namespace spansim
