#include "workloads/data/idx.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <memory>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

constexpr std::uint8_t unsigned_bytes = 0x08;
constexpr std::uint8_t image_axes = 3, label_axes = 1;

/// zlib reads plain and gzip files alike.
class IdxReader {
public:
    explicit IdxReader(const std::string& path) : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
        if (!file_) throw InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
        declare_input(path);
        gzbuffer(file_.get(), 1 << 16);
    }

    /// The magic number is 0, 0, the element type and the number of axes; big-endian extents follow.
    std::vector<std::int64_t> extents(std::uint8_t axes) {
        const auto kind = [](std::uint8_t count) { return count == image_axes ? "images" : "labels"; };
        const auto magic = next_word();
        if (const auto other = axes == image_axes ? label_axes : image_axes;
            magic == (unsigned_bytes << 8U | other))
            fail(fmt::format("found an IDX file of {}, expected one of {}; are the two swapped?", kind(other),
                             kind(axes)));
        if (magic != (unsigned_bytes << 8U | axes))
            fail(fmt::format("found the magic number {:#010x}, expected {:#010x} (an IDX file of {})", magic,
                             unsigned_bytes << 8U | axes, kind(axes)));
        std::vector<std::int64_t> extents(axes);
        for (auto& extent : extents) extent = next_word();
        return extents;
    }

    /// Memory grows with what the file holds, not with what its header claims.
    std::vector<std::uint8_t> elements(const std::vector<std::int64_t>& extents) {
        double claimed = 1;
        for (const auto extent : extents) claimed *= static_cast<double>(extent);
        const std::string claim = fmt::format("its header claims {} bytes of data", fmt::join(extents, " x "));
        if (claimed == 0 || claimed > 2 * gibibyte) fail(claim + "; expected from 1 byte to the limit of 2 GiB");

        const auto size = static_cast<std::size_t>(claimed);
        std::vector<std::uint8_t> bytes;
        bytes.reserve(std::min(size, 64 * mebibyte));
        while (bytes.size() < size) {
            const std::size_t held = bytes.size();
            bytes.resize(std::min(size, held + mebibyte));
            if (const auto got = held + read(bytes.data() + held, bytes.size() - held); got < bytes.size())
                fail(fmt::format("truncated: {}, but it holds {}", claim, with_commas(got)));
        }
        // Reading past the end also has zlib verify the checksum.
        if (std::uint8_t extra = 0; read(&extra, 1) != 0) fail(claim + ", but it holds more");
        if (int status = Z_OK; gzerror(file_.get(), &status) != nullptr && status != Z_OK)
            fail("truncated: the gzip data lacks its end");
        return bytes;
    }

private:
    [[noreturn]] void fail(const std::string& problem) const { throw InputError(path_ + ": " + problem); }

    std::size_t read(std::uint8_t* into, std::size_t size) {
        const int got = gzread(file_.get(), into, static_cast<unsigned>(size));
        // zlib's message starts with the path.
        if (int status = Z_OK; got < 0)
            throw InputError(fmt::format("cannot read {}", gzerror(file_.get(), &status)));
        return static_cast<std::size_t>(got);
    }

    std::int64_t next_word() {
        std::array<std::uint8_t, 4> bytes{};
        if (read(bytes.data(), bytes.size()) < bytes.size())
            fail("truncated: found its end, expected an IDX header");
        return std::int64_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
    }

    const std::string& path_;
    std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

/// Unpackers turn "-idx3" into ".idx3", and some put the file in a folder of its own name.
std::string find_file(const std::filesystem::path& folder, const std::string& stem, const std::string& suffix) {
    const std::string dashed = stem + "-" + suffix, dotted = stem + "." + suffix;
    const std::array names{
        dashed, dotted, dashed + ".gz", dotted + ".gz", dashed + "/" + dashed, dashed + "/" + dotted};
    for (const auto& name : names)
        if (std::error_code unreadable; is_regular_file(folder / name, unreadable)) return (folder / name).string();
    return "";
}

}  // namespace

IdxImages read_idx_images(const std::string& path) {
    IdxReader reader(path);
    const auto extents = reader.extents(image_axes);
    return {extents[0], extents[1], extents[2], reader.elements(extents)};
}

std::vector<std::uint8_t> read_idx_labels(const std::string& path) {
    IdxReader reader(path);
    return reader.elements(reader.extents(label_axes));
}

MnistPaths find_mnist_files(const std::string& folder, MnistPart part) {
    const std::string prefix = part == MnistPart::train ? "train" : "t10k";
    MnistPaths paths{find_file(folder, prefix + "-images", "idx3-ubyte"),
                     find_file(folder, prefix + "-labels", "idx1-ubyte")};
    if (paths.images.empty())
        throw InputError(
            fmt::format("{}: found no {}-images-idx3-ubyte, plain or .gz; expected a folder with MNIST's files",
                        folder, prefix));
    for (const std::string& path : {paths.images, paths.labels}) declare_input(path);
    return paths;
}

}  // namespace spansim
