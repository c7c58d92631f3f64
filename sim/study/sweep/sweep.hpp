#pragma once

#include "sim/study/experiment.hpp"
#include "sim/study/quantity.hpp"
#include "sim/study/sweep/space.hpp"

namespace spansim {

/// The points whose numbers leave the remainder `index` when divided by `count`.
struct Shard {
    std::uint64_t index = 0;
    std::uint64_t count = 1;
};

/// Reads K/N, with K from 1. Throws InputError for anything else.
Shard read_shard(std::string_view text);

struct SweepOptions {
    Method method;
    Shard shard = {};
    std::vector<Bound> where = {};
    std::optional<Machine> baseline = {};  ///< resolved
    bool finds_causes = false;
};

/// What became of one point.
struct SweepPoint {
    enum class Status : std::uint8_t { kept, out_of_bounds, invalid };

    std::uint64_t number = 0;
    Status status = Status::kept;
    /// None for an invalid point, or for one whose machine misses a bound and so was not timed.
    std::optional<Result> result = {};
    std::string why_invalid = {};
    /// For the observer to fill in `prepare`.
    std::vector<std::string> rows = {};
};

/// Receives a sweep's points. Except for `prepare`, calls come in the points' order and never overlap.
class SweepObserver {
public:
    virtual ~SweepObserver() = default;

    /// Comes before the points that share this execution.
    virtual void executed(Outcome& outcome) = 0;
    /// Lets a kept point be formatted on the thread that timed it, at any time before it is received.
    virtual void prepare(SweepPoint& /*point*/) const {}
    virtual void receive(SweepPoint& point) = 0;
    /// Whether `receive` prints on a terminal, so that the progress bar must be erased first.
    virtual bool prints_rows() const { return false; }
    /// The next point may be long in coming, so buffered rows should be written now.
    virtual void flush() {}
};

/// Executes the subject once for each set of its options, and times the shard's points, on all threads and in
/// memory that does not grow with the number of points. Throws InputError, before any work, if no point of the
/// whole space is a valid machine.
void sweep(const Subject& subject, const Space& space, const SweepOptions& options, SweepObserver& observer);

}  // namespace spansim
