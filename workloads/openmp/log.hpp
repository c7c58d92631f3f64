#pragma once

#include <cstdio>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workloads/openmp/protocol.hpp"

namespace spansim::openmp {

using Words = std::span<const Word>;

/// What the run-time wrote: see protocol.hpp. Every event names a list, profile or site that exists.
struct Log {
    Failure failure = Failure::none;
    std::string message;  ///< of a failure, which is then all that it holds

    bool counted = false, knows_team_size = false;
    std::vector<std::string> site_names, notes;
    std::vector<std::string> uncounted;  ///< names of functions, sorted
    std::vector<LogProfile> profiles;
    std::vector<std::uint32_t> list_ends;
    std::vector<Word> words;
    std::vector<LogRun> runs;

    Words list(std::uint32_t number) const {
        return {words.data() + (number == 0 ? 0 : list_ends[number - 1]), words.data() + list_ends[number]};
    }
};

/// Gives nothing for a file that is empty. Throws ProgramFault for one that is damaged.
std::optional<Log> read_log(std::FILE* file);

/// The run-time shares its memory with the user's program, so nothing in a log is taken on trust. Throws
/// ProgramFault unless `sound`.
void require_sound(bool sound);

}  // namespace spansim::openmp
