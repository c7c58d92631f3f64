#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "isa/record/recording.hpp"

namespace spansim::openmp {

/// What a log holds beside its graphs.
struct Remarks {
    std::vector<std::string> notes;
    std::vector<std::string> uncounted;  ///< names of functions, sorted
    bool counted = false;                ///< false if the function that --only names never ran
};

/// Records the graphs of the log that the run-time wrote (see protocol.hpp). Throws InputError if it holds a
/// refusal, and ProgramFault if it is missing or damaged.
Remarks read_log(std::FILE* log, Recorder& recorder);

}  // namespace spansim::openmp
