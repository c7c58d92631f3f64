#pragma once

// What spansim, the plug-in and the run-time say to each other. All three come from one build.

#include <cstdint>

#include "isa/code/operation.hpp"

namespace spansim::openmp {

/// Environment variables: the function that --only names, and the descriptor to write the log to.
inline constexpr const char* only_variable = "SPANSIM_ONLY";
inline constexpr const char* log_variable = "SPANSIM_LOG";

enum class SiteKind : std::uint32_t {
    function,   ///< gathers the function's serial code
    construct,  ///< a pragma
    library,    ///< a function that is called but not defined in the caller's file
    note,
    // Refusals, by when they apply.
    refused,
    refused_if_counted,
    refused_in_team,
    refused_if_counted_in_team
};

/// A place in the program. The plug-in lays these out as one array, in the section `spansim_sites`.
struct Site {
    OpCounts counts;
    const char* name;   ///< of its step, or of the library function
    const char* place;  ///< "file:line"
    const char* text;   ///< for the user, if it is reached
    /// Of a construct, the function that holds it. Of a library function, not null if another file defines it.
    Site* function;
    SiteKind kind;
    std::uint32_t reached;
};

enum class Schedule : std::uint16_t { machine, blocks, chunks };

/// The compiler's entry for an item of a `depend` clause.
struct Dependence {
    static constexpr std::uint8_t writes = 2, exclusive = 4;

    std::uintptr_t address;
    std::size_t bytes;
    std::uint8_t flags;
};

/// A task's flags: the first three are the compiler's.
inline constexpr std::uint64_t task_final = 2, task_has_destructor = 8, task_has_priority = 32,
                               task_undeferred = 1U << 16;

/// The log is a LogHeader; the steps' names, the notes, the functions not counted and any refusal, each ended by
/// NUL; the profiles, as OpCounts; the graphs, each a count of tasks and then the tasks; and the LogRuns of graphs.
struct LogHeader {
    std::uint64_t steps, notes, uncounted, refusals, profiles, graphs, graph_runs;
    std::uint64_t counted;  ///< whether counting ever began
};

/// Followed by its LogRuns of profiles, and by its predecessors.
struct LogTask {
    std::uint32_t step;
    std::int32_t priority;
    std::uint32_t grain;
    Schedule schedule;
    std::uint16_t duplicable;
    std::uint32_t runs, predecessors;
};

struct LogRun {
    std::uint32_t id, count;
};

inline constexpr std::uint64_t log_limit_mebibytes = 512;

}  // namespace spansim::openmp
