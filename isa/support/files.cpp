#include "isa/support/files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <memory>
#include <utility>

#include "isa/support/error.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

namespace fs = std::filesystem;

// Names of the temporary files in progress, for the signal handler.
std::array<std::atomic<const char*>, 32> unfinished;

void remove_unfinished_and_die(int signal) {
    for (const auto& name : unfinished)
        if (const char* path = name.load()) unlink(path);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

void remove_on_signal(const std::string& path) {
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE, SIGXCPU, SIGXFSZ})
        if (const auto previous = std::signal(signal, remove_unfinished_and_die); previous != SIG_DFL)
            std::signal(signal, previous);
    // A long path is on the heap, so its address survives a move of the string.
    for (auto& name : unfinished)
        if (const char* vacant = nullptr; name.compare_exchange_strong(vacant, path.c_str())) return;
}

void forget(std::string& path) {
    for (auto& name : unfinished)
        if (name.load() == path.c_str()) name.store(nullptr);
    path.clear();
}

}  // namespace

std::string read_file(const std::string& path, std::uint64_t limit) {
    const auto unreadable = [&] {
        return InputError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
    };
    const auto too_large = [&] {
        return InputError(fmt::format("{}: larger than the limit of {} bytes", path, with_commas(limit)));
    };
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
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

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
    if (path_ == "-") {
        stream_ = stdout;
        return;
    }
    std::error_code absent;
    const auto old = fs::status(path_, absent);
    if (path_.empty() || (fs::exists(old) && !fs::is_regular_file(old))) {
        stream_ = std::fopen(path_.c_str(), "wb");
        if (stream_ == nullptr) fail();
        return;
    }
    if (fs::exists(old)) {
        if (access(path_.c_str(), W_OK) != 0) fail();
        path_ = fs::canonical(path_).string();  // Replace a link's target, not the link.
    }
    static std::atomic<int> serial;
    temporary_ =
        fs::path(path_).replace_filename(fmt::format(".spansim-{}-{}.partial", getpid(), serial++)).string();
    stream_ = std::fopen(temporary_.c_str(), "wbx");
    if (stream_ == nullptr) fail();
    remove_on_signal(temporary_);
    if (fs::exists(old)) fs::permissions(temporary_, old.permissions(), absent);
}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : path_(std::move(other.path_)),
      temporary_(std::exchange(other.temporary_, {})),
      stream_(std::exchange(other.stream_, nullptr)) {}

OutputFile::~OutputFile() {
    if (stream_ != nullptr && stream_ != stdout) std::fclose(stream_);
    if (!temporary_.empty()) unlink(temporary_.c_str());
    forget(temporary_);
}

void OutputFile::write(std::string_view bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void OutputFile::flush() {
    if (std::fflush(stream_) != 0) fail();
}

void OutputFile::commit() {
    flush();
    if (temporary_.empty()) return;
    if (fsync(fileno(stream_)) != 0 || std::rename(temporary_.c_str(), path_.c_str()) != 0) fail();
    forget(temporary_);
}

void OutputFile::fail() const {
    throw InputError(
        fmt::format("cannot write {}: {}", path_ == "-" ? "to standard output" : path_, std::strerror(errno)));
}

}  // namespace spansim
