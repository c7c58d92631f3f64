#include "isa/support/file_guard.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <set>

namespace spansim {
namespace {

/// What a command does with one file.
struct FileUses {
    std::string input_path;         ///< as its first reader spelt it
    std::set<std::string> readers;  ///< their names; "" stands for all the readers that gave none
    std::optional<std::string> writer;
    std::string may_replace;  ///< the one reader whose file the writer may replace
};

std::mutex declared_mutex;
/// The files declared so far, by device and inode. There is no map unless a FileGuard lives.
std::optional<std::map<std::pair<dev_t, ino_t>, FileUses>> declared_files;

void require_no_replacement(const FileUses& uses) {
    if (!uses.writer || uses.readers.empty()) return;
    const auto other = std::ranges::find_if(
        uses.readers, [&](const std::string& reader) { return !reader.empty() && reader != uses.may_replace; });
    const bool is_named = other != uses.readers.end();
    if (!is_named && !uses.may_replace.empty() && uses.readers.contains(uses.may_replace)) return;
    throw ReplacesInput(fmt::format("{} would replace {}, which {} reads; name another file",
                                    uses.writer->empty() ? "an output" : *uses.writer, uses.input_path,
                                    is_named ? *other : "this command"));
}

template <class Change>
void declare_file(const std::string& path, const Change& change) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    const std::lock_guard lock(declared_mutex);
    if (!declared_files) return;
    FileUses& uses = (*declared_files)[{status.st_dev, status.st_ino}];
    change(uses);
    require_no_replacement(uses);
}

}  // namespace

FileGuard::FileGuard() {
    const std::lock_guard lock(declared_mutex);
    declared_files.emplace();
}

FileGuard::~FileGuard() {
    const std::lock_guard lock(declared_mutex);
    declared_files.reset();
}

void declare_input(const std::string& path, const std::string& reader) {
    declare_file(path, [&](FileUses& uses) {
        if (uses.readers.empty()) uses.input_path = path;
        uses.readers.insert(reader);
    });
}

void declare_output(const std::string& path, const std::string& writer, const std::string& may_replace) {
    declare_file(path, [&](FileUses& uses) {
        if (uses.writer) return;
        uses.writer = writer;
        uses.may_replace = may_replace;
    });
}

}  // namespace spansim
