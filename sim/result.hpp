#pragma once

// The figures of one workload on one machine, as plain data for the printers.

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "isa/workload.hpp"
#include "sim/machine/machine.hpp"

namespace spansim {

/// Where core-cycles went. Those of a whole result add up to cores x tp.
struct CycleAccount {
    Cycles issuing = 0;  ///< on a serial core, all the busy cycles
    Cycles waiting = 0;  ///< for operands or units
    Cycles memory = 0;   ///< all stalls: conflicts, and the wait for off-chip memory
    Cycles offchip = 0;  ///< the part of `memory` spent waiting for off-chip memory
    Cycles scheduler = 0;
    Cycles too_few = 0;    ///< idle, because there were fewer instances to run than cores
    Cycles imbalance = 0;  ///< idle, until the last of enough instances ended
    Cycles locks = 0;      ///< idle, waiting for a lock or a critical section

    Cycles busy() const { return issuing + waiting; }
    Cycles idle() const { return too_few + imbalance + locks; }
    Cycles conflict() const { return memory - offchip; }
    Cycles total() const { return busy() + memory + scheduler + idle(); }

    /// Adds `times` copies of another account.
    void add(const CycleAccount& other, std::uint64_t times = 1) {
        for (const auto part :
             {&CycleAccount::issuing, &CycleAccount::waiting, &CycleAccount::memory, &CycleAccount::offchip,
              &CycleAccount::scheduler, &CycleAccount::too_few, &CycleAccount::imbalance, &CycleAccount::locks})
            this->*part = checked_add(this->*part, checked_multiply(other.*part, times));
    }
};

/// What crossed the channel to off-chip memory.
struct OffchipTraffic {
    std::uint64_t misses = 0;  ///< lines fetched
    std::uint64_t bytes = 0;   ///< fetched and written back
};

/// The operations on data that the program asks for. Unlike the instructions issued, they are the same on every
/// core: a fused or vector instruction does several, and the overhead of loops and addresses is none.
struct Arithmetic {
    std::uint64_t floats = 0;
    std::uint64_t integers = 0;
};

struct StepResult {
    Step step;
    std::uint64_t instances = 0;
    Cycles t1 = 0;  ///< those of all steps add up to the result's
    Cycles tp = 0;  ///< first start to last end, summed over graph runs
    OpCounts ops;
    Arithmetic arithmetic;
    CycleAccount cycles;  ///< idle cycles go to the step whose completion the cores waited for
    OffchipTraffic offchip;
};

struct ArrayTraffic {
    std::string name;
    OffchipTraffic offchip;
};

/// Cores [first_core, first_core + cores) each ran instances of one task back to back, holds included.
struct Activity {
    TaskId task = 0;
    std::uint64_t first_core = 0;
    std::uint64_t cores = 1;
    std::uint64_t instances = 1;  ///< on each core
    Cycles start = 0, end = 0;    ///< from the start of the graph run
    /// Under a rate limit the instances may instead come in several equal bursts, with `gap` cycles between them.
    std::uint64_t bursts = 1;
    Cycles gap = 0;

    /// From the start of one burst to that of the next.
    Cycles period() const { return (end - start + gap) / bursts; }
    /// The cycles before `time` in which each core was busy. `time` must lie from `start` to `end`.
    Cycles busy_before(Cycles time) const {
        if (gap == 0) return time - start;
        return (time - start) / period() * (period() - gap) + std::min((time - start) % period(), period() - gap);
    }
};

using ActivityObserver = std::function<void(const Activity&)>;

/// A bank or an array, and the requests to it.
struct Hotspot {
    std::string name;
    std::uint64_t granted = 0;
    std::uint64_t refused = 0;
};

/// The same job on the machine that --baseline names.
struct Baseline {
    std::string machine_name;
    Cycles tp = 0;
    std::optional<double> clock_mhz;
    bool estimated = false;
};

/// The "format" of a result written as JSON. A key may be added without raising it.
inline constexpr int json_format = 1;

/// The core-cycles spent waiting at one lock or critical section.
struct LockWait {
    std::string name;  ///< with its line, such as "critical at sum.c:12"
    Cycles cycles = 0;
};

/// A reason why a run takes longer than its work spread evenly over the cores.
enum class Cause : std::uint8_t { too_few, imbalance, locks, policy, scheduler, conflicts, offchip };

/// What the run would gain without one cause.
struct CauseCost {
    Cause cause = Cause::too_few;
    Cycles saving = 0;                 ///< by which TP would fall
    bool timed = false;                ///< by running again without the cause; otherwise worked out from this run
    std::vector<double> step_savings;  ///< by step: the fall in its share of TP
    std::string setting = {};          ///< the key of the setting that is most to blame, if one is known
    std::string better_value = {};     ///< a value of that setting that was timed and helps, if any
    Cycles better_tp = 0;              ///< TP with that value
};

struct Result {
    std::string workload;
    Machine machine;
    bool estimated = false;
    double tp_error = 0;  ///< the fraction by which an estimated `tp` may be off
    Cycles t1 = 0, tp = 0, work = 0, span = 0;
    OpCounts ops;  ///< the instructions that this machine's cores issue
    Arithmetic arithmetic;
    CycleAccount cycles;
    std::vector<StepResult> steps;
    std::uint64_t footprint = 0;                 ///< bytes of all arrays, with padding
    std::vector<Hotspot> hot_banks, hot_arrays;  ///< from the exact engine, most refusals first
    /// Whether the arrays lay off chip, because the footprint is more than memory.size.
    bool uses_offchip = false;
    OffchipTraffic offchip;
    std::vector<ArrayTraffic> offchip_arrays;  ///< those that had any, most bytes first
    std::optional<Baseline> baseline;
    std::vector<LockWait> lock_waits;  ///< most cycles first
    /// The greatest saving first. A Simulator leaves them out; sim/study/causes.hpp finds them.
    std::optional<std::vector<CauseCost>> causes;

    // From the workload's Outcome.
    std::vector<Figure> results;
    std::vector<std::string> notes, assumptions;
    std::string unit;
    std::uint64_t unit_count = 0;

    double speedup() const { return tp == 0 ? 1 : static_cast<double>(t1) / static_cast<double>(tp); }
    double efficiency() const { return speedup() / static_cast<double>(machine.cores); }
};

}  // namespace spansim
