#pragma once

#include <filesystem>
#include <optional>

#include "workloads/openmp/process.hpp"

namespace spansim::openmp {

/// A path with the size and time of its file, which change when it does.
std::string file_stamp(const std::string& path);

/// A place for one compiled program, in $XDG_CACHE_HOME/spansim/openmp or ~/.cache/spansim/openmp. The 64 that were
/// used last are kept. Where the folder cannot be written, nothing is found and nothing is kept.
class CachedProgram {
public:
    struct Contents {
        File executable;
        std::string messages;             ///< the compiler's
        std::vector<std::string> linked;  ///< the files that the linker read
    };

    /// `key` holds all that goes into the program, but for the linker's files.
    explicit CachedProgram(const std::string& key);

    /// Nothing if it is not there, or if one of the linker's files has changed.
    std::optional<Contents> find() const;
    void keep(const std::string& executable, const std::string& messages,
              const std::vector<std::string>& linked) const;

private:
    std::filesystem::path entry_;  ///< a folder; empty if the user has no home
};

}  // namespace spansim::openmp
