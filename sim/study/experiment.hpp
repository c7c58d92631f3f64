#pragma once

// Execute once, time many.

#include <functional>
#include <memory>
#include <optional>

#include "sim/simulator.hpp"
#include "sim/study/causes.hpp"

namespace spansim {

/// What `run` and `sweep` can time: a workload, or a driver that loads the machine directly.
struct Subject {
    /// A driver's has a name, a summary and options, but no `run`.
    Workload workload;
    /// Set for a driver. It is called from several host threads at once.
    std::function<Result(const Machine&, const Arguments&)> drive = {};
};

enum class Values : std::uint8_t {
    all,        ///< the workload's results are wanted
    if_needed,  ///< only cycle counts are wanted, and they must equal those under `all`
    none,       ///< --timing-only
};

struct Method {
    Engine engine = Engine::fast;
    Values values = Values::all;
    /// Whether any of the machines to come has banks, which need the addresses of gathers.
    bool banked = false;
    /// Whether any may keep arrays off chip, which needs to know what the host writes as well.
    bool offchip = true;
    /// Those of one of the machines to come. A program that asks how many it has is executed for these first.
    std::uint64_t cores = 1;
};

/// Throws InputError if the machine is of a kind that cannot time the subject, whatever it records.
void require_timeable(const Subject& subject, const Machine& machine);

class TeamSizes;

/// A subject with settled arguments, executed.
class Experiment {
public:
    /// The subject must outlive it.
    Experiment(const Subject& subject, Arguments arguments, const Method& method);
    Experiment(const Experiment&) = delete;
    ~Experiment();

    /// For `time`. Each host thread needs its own.
    Simulator simulator() const { return {recording_, engine_}; }

    /// The whole result on a resolved machine. A program that asks how many cores it has is executed again for a
    /// new number of them, and once for one core, which gives `t1`.
    Result time(Simulator& simulator, const Machine& machine) const;

    /// Gives a result of `time` its causes.
    void add_causes(Simulator& simulator, Result& result, CauseEffort effort) const {
        const auto time_on = [&](const Machine& machine) { return time(simulator, machine); };
        result.causes = find_causes(result, time_on, TimingCost(recording(), result), effort);
    }

    const Arguments& arguments() const { return arguments_; }
    /// That for Method::cores. It is empty for a driver.
    const Recording& recording() const { return recording_; }
    Outcome& outcome() { return outcome_; }

private:
    const Subject& subject_;
    Arguments arguments_;
    Engine engine_;
    Recording recording_;
    Outcome outcome_;
    std::unique_ptr<TeamSizes> team_sizes_;  ///< null where one execution serves any number of cores
};

}  // namespace spansim
