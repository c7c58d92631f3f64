#include "workloads/openmp/program_cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>

#include <algorithm>
#include <fstream>

namespace spansim::openmp {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_cached_programs = 64;

fs::path cache_folder() {
    const char *cache = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
    if (cache != nullptr && *cache == '/') return fs::path(cache) / "spansim/openmp";
    return home != nullptr && *home == '/' ? fs::path(home) / ".cache/spansim/openmp" : fs::path();
}

void drop_oldest(const fs::path& folder) {
    std::error_code ignored;
    std::vector<std::pair<fs::file_time_type, fs::path>> entries;
    for (fs::directory_iterator entry(folder, ignored), end; entry != end; entry.increment(ignored))
        if (entry->path().extension() == ".program")
            entries.emplace_back(entry->last_write_time(ignored), entry->path());
    std::ranges::sort(entries, std::greater{});
    for (std::size_t i = most_cached_programs; i < entries.size(); ++i) fs::remove_all(entries[i].second, ignored);
}

}  // namespace

std::string file_stamp(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return "- " + path;
    return fmt::format("{}:{}.{} {}", status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec, path);
}

CachedProgram::CachedProgram(const std::string& key) : entry_(cache_folder()) {
    const boost::uuids::name_generator_sha1 digest(boost::uuids::ns::oid());
    if (!entry_.empty()) entry_ /= to_string(digest(key.data(), key.size())) + ".program";
}

std::optional<CachedProgram::Contents> CachedProgram::find() const {
    // Another user's program is never run.
    struct stat status {};
    if (entry_.empty() || lstat(entry_.c_str(), &status) != 0 || status.st_uid != geteuid()) return std::nullopt;
    Contents contents{File(std::fopen((entry_ / "program").c_str(), "rbe"), std::fclose), {}, {}};
    std::ifstream linked(entry_ / "linked"), messages(entry_ / "messages");
    if (!contents.executable || !linked || !messages) return std::nullopt;
    for (std::string stamp; std::getline(linked, stamp);)
        if (file_stamp(contents.linked.emplace_back(stamp.substr(stamp.find(' ') + 1))) != stamp)
            return std::nullopt;
    std::getline(messages, contents.messages, '\0');
    utimensat(AT_FDCWD, entry_.c_str(), nullptr, 0);
    return contents;
}

// An entry is made under another name, so that a run beside this one finds it whole or not at all.
void CachedProgram::keep(const std::string& executable, const std::string& messages,
                         const std::vector<std::string>& linked) const {
    if (entry_.empty()) return;
    std::error_code error;
    fs::create_directories(entry_.parent_path(), error);
    std::string draft = entry_.parent_path() / "draft-XXXXXX";
    if (mkdtemp(draft.data()) == nullptr) return;
    std::ofstream linked_file(draft + "/linked"), messages_file(draft + "/messages");
    for (const std::string& path : linked) linked_file << file_stamp(path) << '\n';
    messages_file << messages;
    if (linked_file.flush() && messages_file.flush() && fs::copy_file(executable, draft + "/program", error)) {
        fs::remove_all(entry_, error);
        fs::rename(draft, entry_, error);
    }
    fs::remove_all(draft, error);
    drop_oldest(entry_.parent_path());
}

}  // namespace spansim::openmp
