#pragma once

#include <string>
#include <vector>

namespace spansim::openmp {

/// A user's program, compiled with the plug-in and linked with the run-time, in a temporary folder.
class Executable {
public:
    /// `flags` are split as a shell would. `only` is the function to count, or empty. The compiler's
    /// messages go to standard error; throws InputError if it fails or is not installed.
    Executable(const std::vector<std::string>& sources, const std::string& flags, const std::string& only);

    std::string path() const { return folder_.path + "/program"; }

private:
    struct Folder {
        Folder();
        Folder(const Folder&) = delete;
        ~Folder();

        std::string path;
    };

    Folder folder_;
};

}  // namespace spansim::openmp
