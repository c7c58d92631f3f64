#pragma once

#include "sim/study/experiment.hpp"
#include "sim/study/sweep/space.hpp"

namespace spansim {

/// The points whose numbers leave `index` when divided by `count`.
struct Shard {
    std::uint64_t index = 0;
    std::uint64_t count = 1;
};

/// Reads K/N, with K from 1. Throws InputError for anything else.
Shard read_shard(std::string_view text);

/// Hears of a sweep's points in order, from one thread at a time.
class SweepObserver {
public:
    virtual ~SweepObserver() = default;

    /// Before the points that share this execution.
    virtual void executed(Experiment& experiment) = 0;
    virtual void timed(std::uint64_t point, const Result& result) = 0;
    virtual void left_out(std::uint64_t point, const std::string& reason) = 0;
    /// Whether `timed` prints on a terminal, where a progress bar must make way.
    virtual bool prints_rows() const { return false; }
    /// The next point may be long in coming.
    virtual void pause() = 0;
};

/// Executes the subject once for each set of its options, and times the shard's points on the calling thread's
/// oneTBB arena, in memory that does not grow with their number. Throws InputError, before any work, if no point of
/// the whole space is a valid machine.
void sweep(const Subject& subject, const Space& space, const Method& method, const Shard& shard,
           SweepObserver& observer);

}  // namespace spansim
