#pragma once

#include "workloads/openmp/process.hpp"

namespace spansim::openmp {

struct Compilation {
    std::vector<std::string> sources;
    std::string flags;  ///< to be split as a shell would
    std::string only;   ///< the function to count, or empty
    bool checks_races = true;
};

/// A user's program, compiled with the plug-in and linked with the run-time, or taken from the cache. The file has
/// no name that could be left behind. The compiler's messages go to standard error; throws InputError if it fails
/// or is not installed.
File compile(const Compilation& compilation);

}  // namespace spansim::openmp
