#include "workloads/data/images.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "isa/support/error.hpp"
#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "workloads/data/file_start.hpp"
#include "workloads/data/gzip.hpp"
#include "workloads/data/idx.hpp"
#include "workloads/data/image_csv.hpp"
#include "workloads/data/npy.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t largest_image_file = 2 * gibibyte;

/// A pipe may never end, so it is unpacked and checked as it is read.
std::string read_piped(const std::string& path) {
    const ByteSource source = open_plain_or_gzip(path);
    std::string bytes;
    for (std::size_t got = 1; got > 0;) {
        const std::size_t held = bytes.size();
        if (held > largest_image_file)
            throw InputError(
                fmt::format("{}: larger than the limit of {} bytes", path, with_commas(largest_image_file)));
        if (is_idx(bytes)) refuse_overlong_idx(bytes, path);
        bytes.resize(held + mebibyte);
        got = source(std::span(bytes).subspan(held));
        bytes.resize(held + got);
    }
    return bytes;
}

/// A file's bytes, out of gzip or out of a zip archive of one file. An archive of several stays as it is.
std::string read_unpacked(const std::string& path) {
    std::error_code absent;
    std::string bytes =
        std::filesystem::is_fifo(path, absent) ? read_piped(path) : read_file(path, largest_image_file);
    if (is_gzip(bytes)) return gunzip(bytes, largest_image_file, path);
    if (is_zip(bytes))
        if (const ZipArchive archive(path, bytes); archive.names().size() == 1)
            return archive.read(archive.names().front(), largest_image_file);
    return bytes;
}

NumberArray parse_idx_or_npy(std::string bytes, const std::string& path) {
    if (!is_idx(bytes) && !is_npy(bytes))
        throw InputError(fmt::format("{}: found {}; expected an IDX or .npy file", path, file_start(bytes)));
    return (is_idx(bytes) ? parse_idx : parse_npy)(std::move(bytes), path);
}

std::vector<std::int64_t> without_ones(std::vector<std::int64_t> extents) {
    std::erase(extents, 1);
    return extents;
}

/// The first axis counts the images. Each is flat, or has its channels first as in PyTorch, or last as in Keras.
Images images_of(NumberArray array, const ImageShape& shape, const std::string& source) {
    if (array.shape.size() < 2)
        throw InputError(source + ": found a list of labels, expected images; are the two swapped?");
    const std::int64_t count = array.shape.front();
    if (count == 0) throw InputError(source + ": found no images");
    const std::vector<std::int64_t> extents(array.shape.begin() + 1, array.shape.end());
    const auto is = [&](std::vector<std::int64_t> layout) {
        return without_ones(extents) == without_ones(std::move(layout));
    };
    if (shape.channels > 1 && is({shape.rows, shape.columns, shape.channels})) {
        array.shape = {count, shape.rows * shape.columns, shape.channels};
        array.transpose(std::array<std::size_t, 3>{0, 2, 1});
    } else if (!is({shape.channels, shape.rows, shape.columns}) && !is({shape.size()})) {
        throw InputError(fmt::format("{}: found images of {} pixels, expected {} x {}{} for this net", source,
                                     shape_text(extents), shape.rows, shape.columns,
                                     shape.channels > 1 ? fmt::format(" x {}", shape.channels) : ""));
    }
    if (array.type == NumberType::uint8) return {"", count, std::move(array.bytes), {}};
    const auto pixels = array.whole_numbers<std::uint8_t>(source);
    return {"", count, {pixels.begin(), pixels.end()}, {}};
}

std::vector<std::int64_t> labels_of(const NumberArray& array, std::int64_t count, const std::string& source) {
    if (without_ones(array.shape).size() > 1)
        throw InputError(fmt::format("{}: found an array of {}, expected a list of labels, one number an image",
                                     source, shape_text(array.shape)));
    if (array.size() != count)
        throw InputError(fmt::format("{}: found {} labels, expected {}, one for each image", source,
                                     with_commas(array.size()), with_commas(count)));
    return array.whole_numbers<std::int64_t>(source);
}

/// The name in a .npz file of the images (`axis` x) or labels (y) of `part`, which is "train" or "test"; "" if
/// there is none.
std::string npz_member(const ZipArchive& archive, char axis, std::string_view part) {
    const std::string_view noun = axis == 'x' ? "images" : "labels";
    for (const std::string& name : archive.names())
        for (const std::string& known : {fmt::format("{}_{}.npy", axis, part), fmt::format("{}_{}.npy", part, axis),
                                         fmt::format("{}_{}.npy", part, noun)})
            if (lower_case(name) == known) return name;
    return "";
}

Images read_npz_images(const ZipArchive& archive, const std::string& path, const ImageShape& shape,
                       MnistPart part) {
    const auto array = [&](const std::string& name) {
        return parse_npy(archive.read(name, largest_image_file), path + ": " + name);
    };
    const bool training = part == MnistPart::train;
    for (const char* name : {training ? "train" : "test", training ? "test" : "train"}) {
        const std::string x = npz_member(archive, 'x', name), y = npz_member(archive, 'y', name);
        if (x.empty()) continue;
        Images images = images_of(array(x), shape, fmt::format("{}: {}", path, x));
        if (!y.empty()) images.labels = labels_of(array(y), images.count, fmt::format("{}: {}", path, y));
        return images;
    }
    throw InputError(fmt::format("{}: found an archive of {}; expected the arrays x_{} and y_{}, or a single file",
                                 path, quoted_excerpt(fmt::format("{}", fmt::join(archive.names(), ", "))),
                                 training ? "train" : "test", training ? "train" : "test"));
}

Images read_image_file(const std::string& path, const ImageShape& shape, MnistPart part) {
    std::string bytes = read_unpacked(path);
    if (is_zip(bytes)) return read_npz_images(ZipArchive(path, bytes), path, shape, part);
    if (is_idx(bytes) || is_npy(bytes)) return images_of(parse_idx_or_npy(std::move(bytes), path), shape, path);
    return parse_image_csv(bytes, shape.size(), path);
}

bool is_folder(const std::string& path) {
    std::error_code absent;
    return std::filesystem::is_directory(path, absent);
}

}  // namespace

Images read_images(const std::string& path, const ImageShape& shape, MnistPart part, const std::string& labels) {
    MnistPaths paths = is_folder(path) ? find_mnist_files(path, part) : MnistPaths{path, ""};
    if (paths.images.empty())
        throw InputError(fmt::format(
            "{}: found no {}-images-idx3-ubyte, plain or .gz, and no .npz or {}.csv; expected a folder with "
            "MNIST's files",
            path, part == MnistPart::train ? "train" : "t10k", part == MnistPart::train ? "train" : "test"));
    if (!labels.empty()) paths.labels = labels;
    Images images = read_image_file(paths.images, shape, part);
    images.path = paths.images;
    if (!paths.labels.empty())
        images.labels =
            labels_of(parse_idx_or_npy(read_unpacked(paths.labels), paths.labels), images.count, paths.labels);
    return images;
}

bool has_test_set(const std::string& path, const ImageShape& shape) {
    const std::string train = is_folder(path) ? find_mnist_files(path, MnistPart::train).images : path;
    const MnistPaths test = is_folder(path) ? find_mnist_files(path, MnistPart::test) : MnistPaths{path, ""};
    if (test.images != train)
        return !test.labels.empty() ||
               (!test.images.empty() && !read_image_file(test.images, shape, MnistPart::test).labels.empty());
    if (!is_zip(first_bytes(train))) return false;
    const ZipArchive archive(train);
    return !npz_member(archive, 'x', "train").empty() && !npz_member(archive, 'x', "test").empty() &&
           !npz_member(archive, 'y', "test").empty();
}

bool is_binary_image_file(std::string_view start) {
    return is_idx(start) || is_npy(start) || is_gzip(start) || is_zip(start);
}

}  // namespace spansim
