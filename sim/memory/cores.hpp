#pragma once

#include <cmath>
#include <optional>
#include <queue>

#include "sim/memory/arbiter.hpp"
#include "sim/memory/calendar.hpp"
#include "sim/memory/cursor.hpp"
#include "sim/schedule/ledger.hpp"

namespace spansim {

/// Positions and paces are real numbers. Only operations that IEEE 754 fixes touch them, so hosts agree.
inline double real(Cycles cycles) { return static_cast<double>(cycles); }
inline Cycles whole(double cycles) {
    if (cycles >= real(never)) throw_overflow();
    return cycles <= 0 ? 0 : static_cast<Cycles>(std::round(cycles));
}

/// One dispatch to one core.
struct Job {
    TaskId task = no_id;  ///< no_id: the core is free
    std::uint64_t first = 0, count = 0;
    std::size_t range = 0;  ///< of the first instance, as Topology numbers them
    Cycles dispatched = 0, start = 0;
    Cycles ideal = 0;  ///< its duration on ideal memory
};

struct RequestCounts {
    std::uint64_t granted = 0;
    std::uint64_t refused = 0;
};

/// The cores, the network and the banks, cycle by cycle. It runs the jobs that it is given and says when they end.
class Cores {
public:
    /// Both must outlive it.
    Cores(const Recording& recording, const Machine& machine);

    /// Begins a graph run: cycle 0, with no job, no counts and every pointer at 0.
    void start(const PricedGraph& plan);

    void begin(std::uint32_t core, const Job& job);

    /// Runs up to the first cycle in which a job ends, which is `limit` or in which `grants()` has reached
    /// `grants`.
    void run(Cycles limit, std::uint64_t grants);

    /// A core whose job ends now, until there is none.
    std::optional<std::uint32_t> take_finished();

    Cycles now() const { return now_; }
    std::uint64_t grants() const { return grants_; }
    const std::vector<RequestCounts>& by_bank() const { return by_bank_; }
    const std::vector<RequestCounts>& by_array() const { return by_array_; }

    /// How far a core is into its job, in cycles of ideal memory; negative while it is held.
    double position(std::uint32_t core, const Job& job) const;
    /// The longest period of a core's job, an instance or passes through a loop, that is at most `most` such
    /// cycles.
    Period period(std::uint32_t core, const Job& job, double most) const;
    /// Drops every job and moves the clock. `resume` then takes a job up again at any position.
    void jump(Cycles now);
    void resume(std::uint32_t core, const Job& job, double position);

    /// Bounds its memory. Call it now and then.
    void tidy();

private:
    /// What each grant needs, apart from the rest so that it stays in the host's cache.
    struct alignas(64) Pending {
        const Stop* stop = nullptr;  ///< null once the job has no access left
        const Stop* end = nullptr;
        const std::uint64_t* bases = nullptr;
        Cycles due = 0;  ///< of the first request for `stop`, or else of the job's end
        Pacer::State state;
        const Leg* piece = nullptr;
    };

    struct Place {
        Cursor cursor;
        SnapshotId snapshot = no_id;
        std::uint64_t instance = 0, end_instance = 0;
        std::size_t range = 0;
        Cycles earliest_end = 0;
    };

    template <Pipeline Kind>
    void run_cycles(Cycles limit, std::uint64_t grants);

    double instance_cycles(std::uint32_t core, const Job& job) const;
    void place_at(std::uint32_t core, const Job& job, std::uint64_t instance, std::size_t run);
    void open_instance(std::uint32_t core);
    void leave_piece(std::uint32_t core, Cycles delay);
    bool ask(std::uint32_t core, const Leg& piece, std::size_t stop, Cycles delay);

    const Machine& machine_;
    const PricedGraph* plan_ = nullptr;
    Arbiter arbiter_;
    Atlas atlas_;

    Cycles now_ = 0;
    std::uint64_t grants_ = 0;
    std::vector<Pending> pending_;
    std::vector<Place> places_;
    Calendar<Request> requests_;
    using Ending = std::pair<Cycles, std::uint32_t>;
    std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings_;
    Cycles pause_ = never;  ///< the cycle in which `run` returns
    std::vector<RequestCounts> by_bank_, by_array_;
};

}  // namespace spansim
