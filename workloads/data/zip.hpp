#pragma once

// Zip archives, NumPy's .npz among them, through libzip. Errors throw InputError.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct zip;

namespace spansim {

/// Each call puts the next bytes of a file at the start of `into`, and gives their number: 0 at the file's end.
using ByteSource = std::function<std::size_t(std::span<char> into)>;

bool is_zip(std::string_view bytes);

class ZipArchive {
public:
    explicit ZipArchive(const std::string& path);
    /// For a file that has already been read. `bytes` must outlive the archive.
    ZipArchive(std::string path, std::string_view bytes);

    /// The files in the archive, without its folders and the hidden files that macOS adds.
    const std::vector<std::string>& names() const { return names_; }

    /// The source keeps the archive open.
    ByteSource open(const std::string& name) const;
    std::string read(const std::string& name, std::uint64_t limit) const;

private:
    void take(zip* opened);

    std::string path_;
    std::shared_ptr<zip> archive_;
    std::vector<std::string> names_;
};

}  // namespace spansim
