#pragma once

#include <queue>

#include "sim/core/gap_timer.hpp"
#include "sim/engine/calendar.hpp"
#include "sim/engine/job_cursor.hpp"

namespace spansim {

/// The cores and their memory, from access to access. The cycles between two accesses are looked up, and cycles in
/// which no core asks for memory cost nothing. It runs the jobs that it is given, and says when they end.
class EventCores {
public:
    /// All must outlive it.
    EventCores(const Machine& machine, const Core& rules, TraceCache& traces);

    /// Begins a graph run: cycle 0, with no job. Both must outlive the run.
    void start(const Topology& topology, Memory& memory);
    /// Gives a free core a job that starts in `delay` cycles.
    void begin(std::uint32_t core, const Job& job, Cycles delay);

    /// Runs up to the first cycle in which a job ends, which is `limit`, or in which `grants()` has reached
    /// `grants`. A machine of one core may run past `limit`, since nothing else can happen while that core is busy.
    void run(Cycles limit, std::uint64_t grants);
    /// Makes `run` also stop each time that this core has entered a segment; no_id for no core.
    void watch(std::uint32_t core) { watched_ = core; }
    /// Whether the watched core has entered a segment since the last call.
    bool take_watched_event() { return std::exchange(watched_event_, false); }

    /// A core whose job ends now, until there is none.
    std::optional<std::uint32_t> take_finished();
    /// Makes a core that has just finished end `delay` cycles later instead.
    void finish_later(std::uint32_t core, Cycles delay);

    Cycles now() const { return now_; }
    std::uint64_t grants() const { return grants_; }

    /// Where a busy core is in its job.
    struct Status {
        const JobCursor& cursor;
        /// Its next access, within the cursor's segment; none if the job has none left.
        std::optional<std::size_t> access;
        GapTimer::State state;
        std::int64_t due_in;  ///< the cycles until it first asks for that access, or ends; negative while it waits

        std::uint64_t position() const { return cursor.instance().segment_position() + *access; }
    };
    Status status(std::uint32_t core) const;

    /// Moves a core that has an access left on through its job, and leaves its pipeline and its wait as they are.
    /// See JobCursor::skip. `accesses` must be whole passes through a repeat. Call `update_requests` after the last
    /// move.
    void move(std::uint32_t core, std::uint64_t shift, std::uint64_t instances, std::uint64_t accesses);
    /// `delays` is empty, or by core the cycles by which to hold back its next request.
    void update_requests(std::span<const Cycles> delays);

    /// Bounds the host's memory. Call it now and then.
    void tidy();

private:
    /// What each grant needs, apart from the rest so that it stays in the host's cache.
    struct alignas(64) Pending {
        const TracedAccess* access = nullptr;  ///< null once the job has none left
        const TracedAccess* end = nullptr;
        const std::uint64_t* bases = nullptr;
        Cycles due = 0;  ///< the cycle of the first request for `access`, or else of the job's end
        GapTimer::State state;
    };

    template <bool Overlaps>
    void run_together(std::uint64_t grants);
    template <bool Overlaps>
    void run_alone(std::uint64_t grants);
    template <bool Overlaps>
    Cycles cross_gap(Pending& core, Cycles stall);

    void enter_next_segment(std::uint32_t core, Cycles delay);
    void point_at(std::uint32_t core, std::size_t access);
    void show_preview(std::uint32_t core, bool after_skip);

    TraceCache& traces_;
    GapTimer gaps_;
    const Cycles* fixed_gaps_ = nullptr;  ///< see GapTimer::fixed_cycles
    const Topology* topology_ = nullptr;
    Memory* memory_ = nullptr;

    Cycles now_ = 0;
    Cycles pause_ = never;  ///< the cycle in which `run` returns
    std::uint64_t grants_ = 0;
    std::uint32_t watched_ = no_id;
    bool watched_event_ = false;

    std::vector<Pending> pending_;
    std::vector<JobCursor> cursors_;
    std::vector<TracePreview> previews_;
    Calendar<Request> requests_;  ///< unused on a machine of one core
    using Ending = std::pair<Cycles, std::uint32_t>;
    std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings_;
    std::vector<Cycles> waits_;
    std::vector<Request> segment_requests_;
};

}  // namespace spansim
