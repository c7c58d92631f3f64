#pragma once

#include <functional>
#include <optional>
#include <string>

#include "isa/support/files.hpp"
#include "sim/study/check/record.hpp"

namespace spansim {

/// A suite's lock file, which several processes may be updating at once. Errors throw InputError.
class LockFile {
public:
    /// Reads the file, if there is one. With `will_update`, it also fails now if the file cannot be written.
    LockFile(std::string path, bool will_update);

    /// The case's record when the file was opened; null if it had none.
    const LockedCase* find(const std::string& name) const;

    /// Applies `change` to the records as they are by now, which keeps what other processes recorded meanwhile.
    /// No file is created for no records. Call it at most once.
    void update(const std::function<void(Lock&)>& change);

private:
    Lock read(bool will_update) const;

    std::string path_;
    Lock records_;
    std::optional<OutputFile> replacement_;
};

}  // namespace spansim
