#include "sim/study/check/lock_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

namespace spansim {
namespace {

/// While it lives, other processes wait before they update this file. The lock is on the folder, since the file
/// may not exist yet, and is replaced by each update.
class ExclusiveAccess {
public:
    explicit ExclusiveAccess(const std::string& path)
        : folder_(open(std::filesystem::path(output_target(path)).parent_path().c_str(), O_RDONLY | O_CLOEXEC)) {
        flock(folder_, LOCK_EX);
    }
    ExclusiveAccess(const ExclusiveAccess&) = delete;
    ~ExclusiveAccess() { close(folder_); }

private:
    int folder_;
};

bool lock_file_exists(const std::string& path) {
    std::error_code absent;
    return std::filesystem::exists(path, absent);
}

}  // namespace

LockFile::LockFile(std::string path, bool will_update) : path_(std::move(path)) {
    const ExclusiveAccess access(path_);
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
