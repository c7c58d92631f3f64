#include "isa/support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <memory>
#include <random>
#include <utility>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

namespace fs = std::filesystem;

/// The paths of the temporary files that a fatal signal must remove. A signal handler may take no lock, so this is
/// a fixed table of atomics.
std::array<std::atomic<const char*>, 256> unfinished_files;

void remove_unfinished_and_die(int signal) {
    for (const auto& name : unfinished_files)
        if (const char* path = name.load()) unlink(path);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

void remove_on_signal(const std::string& path) {
    // A signal that the program handles or ignores is left as it is.
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE, SIGXCPU, SIGXFSZ})
        if (const auto previous = std::signal(signal, remove_unfinished_and_die); previous != SIG_DFL)
            std::signal(signal, previous);
    // The path is too long to lie inside the string object, so its address survives a move of the string.
    for (auto& name : unfinished_files)
        if (const char* vacant = nullptr; name.compare_exchange_strong(vacant, path.c_str())) return;
}

/// Undoes `remove_on_signal`, and clears the path.
void forget_temporary(std::string& path) {
    for (auto& name : unfinished_files)
        if (name.load() == path.c_str()) name.store(nullptr);
    path.clear();
}

/// Whether a path is /proc/PID/fd/N, where links such as /dev/stderr and /dev/fd/3 lead.
bool is_descriptor(const fs::path& path) {
    return path.string().starts_with("/proc/") && path.parent_path().filename() == "fd";
}

/// N, if a path is /proc/PID/fd/N for this process.
std::optional<std::int64_t> own_descriptor(const fs::path& path) {
    std::error_code absent;
    if (!is_descriptor(path) || !path.string().starts_with(fs::canonical("/proc/self", absent).string() + "/"))
        return std::nullopt;
    return parse_integer(path.filename().string());
}

}  // namespace

std::string read_file(const std::string& path, std::uint64_t limit) {
    declare_input(path);
    const auto unreadable = [&] {
        return InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
    };
    const auto too_large = [&] {
        return InputError(fmt::format("{}: larger than the limit of {} bytes", path, with_commas(limit)));
    };
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
    struct stat status {};
    if (!file || fstat(fileno(file.get()), &status) != 0) throw unreadable();
    const auto stated_size = static_cast<std::uint64_t>(status.st_size);
    if (S_ISREG(status.st_mode) && stated_size > limit) throw too_large();

    std::string bytes;
    for (std::size_t piece = stated_size + 1; std::feof(file.get()) == 0; piece = mebibyte) {
        const std::size_t held = bytes.size();
        bytes.resize(held + piece);
        bytes.resize(held + std::fread(bytes.data() + held, 1, piece, file.get()));
        if (std::ferror(file.get()) != 0) throw unreadable();
        if (bytes.size() > limit) throw too_large();
    }
    return bytes;
}

std::string read_text(const std::string& path, std::uint64_t limit) {
    std::string text = read_file(path, limit);
    if (text.find('\0') != std::string::npos)
        throw InputError(path + ": found NUL bytes (a binary or UTF-16 file); expected text saved as UTF-8");
    if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    return text;
}

std::string output_target(const std::string& path) {
    if (path == "-" || path.empty()) return path;
    constexpr int most_links = 40;  // as in Linux; opening the path then reports a loop
    fs::path target = fs::absolute(path);
    for (int links = 0; links < most_links; ++links) {
        std::error_code error;
        const fs::path folder = fs::canonical(target.parent_path(), error);
        if (error) break;
        target = folder / target.filename();
        if (is_descriptor(target) || !fs::is_symlink(target, error)) break;
        target = folder / fs::read_symlink(target, error);
    }
    return own_descriptor(target) == STDOUT_FILENO ? "-" : target.string();
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)), target_(output_target(path_)) {
    if (target_ == "-") {
        is_direct_ = true;
        stream_ = stdout;
        return;
    }
    declare_output(target_);
    std::error_code ignored;
    const auto old = fs::status(target_, ignored);
    const bool is_new = old.type() == fs::file_type::not_found;
    if (path_.empty() || is_descriptor(target_) || !(is_new || fs::is_regular_file(old))) {
        open_directly();
        return;
    }
    if (!is_new && access(target_.c_str(), W_OK) != 0) fail();
    stream_ = fdopen(create_temporary(fs::path(target_).parent_path()), "wb");
    if (stream_ == nullptr) fail();
    if (!is_new) fs::permissions(temporary_, old.permissions(), ignored);
}

void OutputFile::open_directly() {
    is_direct_ = true;
    if (const auto number = own_descriptor(target_)) {
        // A copy of the descriptor shares its place in the file, so it overwrites nothing that is already there.
        // A descriptor that closes on exec is not one that the user passed, but another of our own outputs.
        const auto descriptor = static_cast<int>(*number);
        const bool is_passed = fcntl(descriptor, F_GETFD) == 0;
        errno = EBADF;
        if (!is_passed || (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) fail();
        stream_ = fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "wb");
    } else {
        stream_ = std::fopen(target_.c_str(), "abe");
    }
    if (stream_ == nullptr) fail();
}

int OutputFile::create_temporary(const std::string& folder) {
    // A process id would not do for the name: containers and the nodes of a cluster share folders, and repeat ids.
    std::random_device random;
    std::string name = fmt::format("{}/.spansim-{:08x}{:08x}.partial", folder, random(), random());
    const int descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_direct_ ? 0600 : 0666);
    if (descriptor < 0) fail();
    temporary_ = std::move(name);
    remove_on_signal(temporary_);
    return descriptor;
}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : path_(std::move(other.path_)),
      target_(std::move(other.target_)),
      temporary_(std::exchange(other.temporary_, {})),
      is_direct_(other.is_direct_),
      stream_(std::exchange(other.stream_, nullptr)) {}

OutputFile::~OutputFile() {
    if (stream_ != nullptr && stream_ != stdout) std::fclose(stream_);
    if (!temporary_.empty()) unlink(temporary_.c_str());
    forget_temporary(temporary_);
}

void OutputFile::write(std::string_view bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void OutputFile::flush() {
    if (std::fflush(stream_) != 0) fail();
}

const std::string& OutputFile::staging_path() {
    if (temporary_.empty()) close(create_temporary(fs::temp_directory_path()));
    return temporary_;
}

void OutputFile::commit() {
    if (is_direct_ && !temporary_.empty()) write(read_file(temporary_, UINT64_MAX));
    flush();
    if (is_direct_ || temporary_.empty()) return;
    declare_output(target_);  // This refuses again if a reader caught ReplacesInput and carried on.
    if (fsync(fileno(stream_)) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
    forget_temporary(temporary_);
}

void OutputFile::fail() const {
    throw InputError(
        fmt::format("cannot write {}: {}", target_ == "-" ? "to standard output" : path_, std::strerror(errno)));
}

}  // namespace spansim
