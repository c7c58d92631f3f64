#include "sim/study/check/lock_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

namespace spansim {
namespace {

/// While it lives, other processes wait before they update a file. They queue on an empty file beside it, since
/// the file itself may not exist yet, and is replaced by each update.
class ExclusiveAccess {
public:
    explicit ExclusiveAccess(const std::string& path) {
        const std::filesystem::path target = output_target(path);
        queue_path_ = target.parent_path() / ("." + target.filename().string() + ".updating");
        struct stat held {
        }, named{};
        // Each holder removes the file, so a process that waited for it must queue again on a new one.
        do {
            close(descriptor_);
            descriptor_ = open(queue_path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
            if (descriptor_ < 0) throw InputError(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
            flock(descriptor_, LOCK_EX);
            fstat(descriptor_, &held);
        } while (stat(queue_path_.c_str(), &named) != 0 || named.st_ino != held.st_ino);
    }
    ExclusiveAccess(const ExclusiveAccess&) = delete;
    ~ExclusiveAccess() {
        unlink(queue_path_.c_str());
        close(descriptor_);
    }

private:
    std::string queue_path_;
    int descriptor_ = -1;
};

bool lock_file_exists(const std::string& path) {
    std::error_code absent;
    return std::filesystem::exists(path, absent);
}

}  // namespace

LockFile::LockFile(std::string path, bool will_update) : path_(std::move(path)) {
    std::optional<ExclusiveAccess> access;
    if (will_update) access.emplace(path_);
    records_ = read(will_update);
    if (will_update) replacement_.emplace(path_);
}

const LockedCase* LockFile::find(const std::string& name) const {
    const auto found = records_.find(name);
    return found != records_.end() ? &found->second : nullptr;
}

void LockFile::update(const std::function<void(Lock&)>& change) {
    const ExclusiveAccess access(path_);
    Lock records = read(true);
    change(records);
    if (records.empty() && !lock_file_exists(path_)) return;
    replacement_->write(lock_text(records));
    replacement_->commit();
}

Lock LockFile::read(bool will_update) const {
    declare_input(path_, "check");
    if (will_update) declare_output(path_, "--update", "check");
    return lock_file_exists(path_) ? read_lock(path_) : Lock{};
}

}  // namespace spansim
