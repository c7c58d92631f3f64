#pragma once

#include <map>

#include "sim/engine/address_shift.hpp"
#include "sim/engine/event_engine.hpp"

namespace spansim {

/// Runs an engine, and skips whole periods wherever the state of the machine recurs. That changes no figure.
///
/// It looks each time that the lowest busy core enters a segment, and compares the state with a mark that it left
/// at the same place. Marks are renewed after 1, 2, 4, ... visits, which finds a period of any length (Brent's
/// method).
class RecurrenceFinder {
public:
    /// The engine has been started, and must outlive it.
    RecurrenceFinder(EventEngine& engine, std::span<const ArrayInfo> arrays);

    /// Simulates about `accesses` more accesses, or to the end of the run.
    void run(std::uint64_t accesses);
    std::uint64_t skipped_accesses() const { return skipped_accesses_; }

private:
    /// What must be equal for a core to be in the same state.
    struct CoreState {
        TaskId task = no_id;
        std::size_t job_range = 0, range = 0;
        std::uint64_t job_instances = 0;
        std::size_t item = 0;
        std::optional<std::size_t> access;
        GapTimer::State pipeline;
        std::int64_t due_in = 0;

        bool operator==(const CoreState&) const = default;
    };

    struct CoreMark {
        CoreState state;
        std::uint64_t jobs = 0, job_first = 0, instance = 0;
        std::vector<std::uint64_t> variables;
    };

    struct Mark {
        std::vector<CoreMark> cores;
        Cycles time = 0;
        std::uint64_t accesses = 0;  ///< simulated and skipped
        std::uint64_t queue_instance = 0;
        std::optional<MemoryState> memory;
        MemoryCounts counts;
        std::uint64_t visits = 0, next_renewal = 1;
    };

    bool search(std::uint64_t accesses);
    void visit(std::uint32_t watched);
    void leave_mark(Mark& mark);
    bool has_left_loop(const CoreMark& mark, std::uint32_t core) const;
    CoreState state_of(std::uint32_t core) const;
    bool skip_periods(const Mark& mark);
    std::uint64_t plan_period(const CoreMark& mark, std::uint32_t core, std::uint64_t queue_shift,
                              AddressShift& shift, Skip& period) const;

    EventEngine& engine_;
    std::span<const ArrayInfo> arrays_;
    std::uint64_t mark_cost_;                                  ///< about as many accesses as a mark takes to make
    std::map<std::pair<ProfileId, std::size_t>, Mark> marks_;  ///< by the watched core's segment
    std::uint64_t marked_phase_ = 0;
    std::uint64_t marking_allowed_from_ = 0;
    std::uint64_t skipped_accesses_ = 0;
    std::vector<std::uint64_t> skipped_jobs_;  ///< by core
    /// Searches that find nothing alternate with ever longer rests, so that they cost little.
    std::uint64_t search_length_ = 0, rest_left_ = 0;
};

}  // namespace spansim
