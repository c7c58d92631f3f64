#pragma once

#include <optional>

#include "sim/study/experiment.hpp"

namespace spansim {

/// Times an experiment on the resolved machine that its results are to be compared with, if there is one.
inline std::optional<Baseline> time_baseline(const Experiment& experiment, Simulator& simulator,
                                             const std::optional<Machine>& machine) {
    if (!machine) return std::nullopt;
    try {
        const Result result = experiment.time(simulator, *machine);
        return Baseline{machine->name, result.tp, machine->clock_mhz, result.estimated};
    } catch (const InputError& error) {
        throw InputError(std::string("--baseline: ") + error.what());
    }
}

}  // namespace spansim
