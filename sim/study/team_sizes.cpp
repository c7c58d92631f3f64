#include "sim/study/team_sizes.hpp"

#include <algorithm>

namespace spansim {
namespace {

/// Executions are kept for the other points of a sweep while they hold no more ranges of instances than this, which
/// is some hundreds of megabytes.
constexpr std::uint64_t most_kept_ranges = 5'000'000;

std::uint64_t ranges_in(const Recording& recording) {
    std::uint64_t ranges = recording.profiles.size();
    for (const GraphRecord& graph : recording.graphs)
        for (TaskId task = 0; task < graph.size(); ++task) ranges += graph.ranges(task).size();
    return ranges;
}

/// Gives each step the `t1` of the step of its name on one core.
void take_t1(Result& result, const Result& on_one_core) {
    result.t1 = on_one_core.t1;
    for (StepResult& step : result.steps) step.t1 = 0;
    for (const StepResult& alone : on_one_core.steps) {
        auto step =
            std::ranges::find(result.steps, alone.step.name, [](const StepResult& each) { return each.step.name; });
        if (step == result.steps.end()) {
            step = result.steps.emplace(step);
            step->step = alone.step;
        }
        step->t1 = alone.t1;
    }
}

}  // namespace

std::shared_ptr<const TeamSizes::Execution> TeamSizes::execution_for(std::uint64_t cores) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(kept_, cores, &Execution::cores);
    if (found != kept_.end()) {
        kept_.splice(kept_.begin(), kept_, found);
        return kept_.front();
    }
    Recorder recorder;
    std::vector<std::string> notes = outcome_.execute_for(recorder, cores);
    Execution execution{cores, std::move(recorder).finish(), std::move(notes)};
    execution.ranges = ranges_in(execution.recording);
    kept_ranges_ += execution.ranges;
    kept_.push_front(std::make_shared<Execution>(std::move(execution)));
    for (; kept_.size() > 2 && kept_ranges_ > most_kept_ranges; kept_.pop_back())
        kept_ranges_ -= kept_.back()->ranges;
    return kept_.front();
}

/// With the `t1` of the same execution.
Result TeamSizes::time_alone(Simulator& simulator, const Machine& machine) {
    const auto execution = machine.cores == first_.cores ? nullptr : execution_for(machine.cores);
    Result result = execution ? Simulator(execution->recording, engine_).time(machine) : simulator.time(machine);
    const std::vector<std::string>& notes = execution ? execution->notes : outcome_.notes;
    result.notes.insert(result.notes.begin(), notes.begin(), notes.end());
    return result;
}

Result TeamSizes::time(Simulator& simulator, const Machine& machine) {
    Result result = time_alone(simulator, machine);
    if (machine.cores == 1) return result;
    Machine one_core = machine;
    one_core.cores = 1;
    try {
        if (!fails_on_one_core_) take_t1(result, time_alone(simulator, one_core));
    } catch (const ProgramFault&) {
        fails_on_one_core_ = true;
    }
    result.notes.emplace_back(
        fails_on_one_core_ ? "The program fails with one thread, so T1 is that of these threads on one core."
                           : "The program's work depends on its team, so T1 is from a run of its own on one core.");
    return result;
}

}  // namespace spansim
