#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "isa/support/file_guard.hpp"

namespace spansim {

inline constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;
inline constexpr std::uint64_t gibibyte = std::uint64_t{1} << 30;

/// The bytes of a file or pipe. Throws InputError if it cannot be read or holds more than `limit` bytes.
std::string read_file(const std::string& path, std::uint64_t limit);

/// As `read_file`, for UTF-8 text: drops a byte-order mark and refuses NUL bytes.
std::string read_text(const std::string& path, std::uint64_t limit);

/// Where output to `path` goes: "-" for standard output under any of its names, or else an absolute path with its
/// links followed. An open descriptor, such as /dev/stderr, stays a path under /proc.
std::string output_target(const std::string& path);

/// A file that appears whole or not at all. Bytes go to a temporary file beside `path`, which `commit` renames
/// over it; an exception, Ctrl-C or a kill signal before then leaves `path` as it was.
/// A symbolic link is followed, even to a file that does not exist yet. "-" is standard output; it, other open
/// descriptors such as /dev/stderr, devices and pipes are written directly. Errors throw InputError.
class OutputFile {
public:
    explicit OutputFile(std::string path);
    OutputFile(OutputFile&& other) noexcept;
    OutputFile& operator=(OutputFile&&) = delete;
    ~OutputFile();

    /// As `output_target` gives it.
    const std::string& target() const { return target_; }

    void write(std::string_view bytes);

    /// Where a library that opens files by name should write. This is a regular file even if the output is not.
    const std::string& staging_path();

    /// Writes out the buffer, so that a full disk shows now. With several files, flush all before committing any.
    void flush();
    void commit();

private:
    void open_directly();
    /// Creates `temporary_` in a folder, and gives its descriptor.
    int create_temporary(const std::string& folder);
    [[noreturn]] void fail() const;

    std::string path_;  ///< as the user gave it
    std::string target_;
    std::string temporary_;
    bool is_direct_ = false;  ///< `stream_` is the target itself, and nothing is renamed
    std::FILE* stream_ = nullptr;
};

}  // namespace spansim
