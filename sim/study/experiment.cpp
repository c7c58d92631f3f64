#include "sim/study/experiment.hpp"

#include <algorithm>

#include "isa/analysis/slice.hpp"
#include "isa/program.hpp"
#include "sim/core/counts_only.hpp"
#include "sim/study/team_sizes.hpp"

namespace spansim {
namespace {

struct Execution {
    Outcome outcome;
    Recording recording;
    bool saw_all_host_writes = false;
};

Execution execute_with(const Workload& workload, const Arguments& arguments, ExecutionOptions options) {
    Program program(std::move(options));
    Outcome outcome = workload.run(program, arguments);
    const bool saw_all_host_writes = program.saw_all_host_writes();
    return {std::move(outcome), std::move(program).finish(), saw_all_host_writes};
}

/// Executes a workload again for its addresses, and computes only the arrays that they depend on.
Recording record_addresses(const Workload& workload, const Arguments& arguments, const Recording& without_values) {
    try {
        const auto sources = address_sources(without_values.kernels);
        return execute_with(workload, arguments, {Runs::none, Runs::all, false, sources}).recording;
    } catch (const NeedsValues&) {
        return execute_with(workload, arguments, {Runs::all, Runs::all}).recording;
    }
}

/// A pass without values costs next to nothing, and shows whether the cycle counts can do without them.
Execution execute(const Workload& workload, const Arguments& arguments, const Method& method) {
    const ExecutionOptions with_values{Runs::all, method.banked ? Runs::all : Runs::none};
    if (method.values == Values::all) return execute_with(workload, arguments, with_values);
    try {
        Execution execution = execute_with(workload, arguments, {Runs::none});
        // Values that serve only for addresses stay out of the outcome, which is then the same on every machine.
        if (method.banked && ((method.offchip && !execution.saw_all_host_writes) ||
                              std::ranges::any_of(execution.recording.kernels, has_gathers)))
            execution.recording = record_addresses(workload, arguments, execution.recording);
        return execution;
    } catch (const NeedsValues&) {
        if (method.values == Values::none) throw;
        return execute_with(workload, arguments, with_values);
    }
}

}  // namespace

void require_timeable(const Subject& subject, const Machine& machine) {
    if (subject.workload.counts_only) require_countable(subject.workload.name, machine, true);
}

Experiment::Experiment(const Subject& subject, Arguments arguments, const Method& method)
    : subject_(subject), arguments_(std::move(arguments)), engine_(method.engine) {
    if (subject.drive) return;
    arguments_.cores = method.cores;
    Execution execution = execute(subject.workload, arguments_, method);
    outcome_ = std::move(execution.outcome);
    recording_ = std::move(execution.recording);
    if (outcome_.execute_for) team_sizes_ = std::make_unique<TeamSizes>(recording_, outcome_, engine_);
}

Experiment::~Experiment() = default;

Result Experiment::time(Simulator& simulator, const Machine& machine) const {
    Result result = subject_.drive ? subject_.drive(machine, arguments_)
                    : team_sizes_  ? team_sizes_->time(simulator, machine)
                                   : simulator.time(machine);
    result.workload = subject_.workload.name;
    result.machine = machine;
    if (subject_.drive) return result;
    result.results = outcome_.results;
    if (!team_sizes_) result.notes.insert(result.notes.begin(), outcome_.notes.begin(), outcome_.notes.end());
    result.assumptions.insert(result.assumptions.end(), outcome_.assumptions.begin(), outcome_.assumptions.end());
    result.unit = outcome_.unit;
    result.unit_count = outcome_.unit_count;
    return result;
}

}  // namespace spansim
