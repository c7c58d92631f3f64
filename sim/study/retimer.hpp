#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <string>

#include "sim/study/timing_cost.hpp"

namespace spansim {

/// Times the same job on another resolved machine. It may throw InputError.
using JobTimer = std::function<Result(const Machine&)>;

/// Times a run's job again on machines that differ from its own in their scheduler or memory, within a budget. No
/// machine is timed twice. The results live as long as the retimer.
class Retimer {
public:
    /// `budget` is in the units of TimingCost. `run` and `timer` must outlive the retimer.
    Retimer(const Result& run, const JobTimer& timer, const TimingCost& cost, double budget)
        : run_(run), timer_(timer), cost_(cost), budget_(budget) {}

    /// Whatever the budget. Null if the machine cannot time the job.
    const Result* time(const Machine& machine);
    /// The same, but also null if the timing would cost more than `share` of what is left of the budget.
    const Result* time_if_affordable(const Machine& machine, double share = 1);

    void raise_budget_to(double least) { budget_ = std::max(budget_, least); }

private:
    const Result* find(const Machine& machine) const;

    const Result& run_;
    const JobTimer& timer_;
    TimingCost cost_;
    double budget_;
    std::list<Result> timings_;
};

/// The machine with one setting changed, as by --set.
Machine with_setting(Machine machine, std::string_view key, std::string_view value);

}  // namespace spansim
