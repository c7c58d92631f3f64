#pragma once

// From a command's options to the machines to time, and the method of timing them.

#include <optional>
#include <span>

#include "sim/cli/inert_settings.hpp"

namespace spansim {

/// The settings and values of --set, in order.
std::vector<std::pair<const Setting*, std::string>> set_options(const Invocation& invocation);

/// A preset or file with --set applied, not yet resolved. `inert` is told what the file and --set give.
Machine configured_machine(const Invocation& invocation, const std::string& name_or_path, InertSettings& inert);

/// The resolved machine of --baseline, if it is given.
std::optional<Machine> chosen_baseline(const Invocation& invocation);

/// A method that serves all these machines, resolved or not. --timing-only overrides `values`.
Method chosen_method(const Invocation& invocation, Values values, std::span<const Machine> machines,
                     const std::optional<Machine>& baseline);

/// What a command that takes one machine asks for. Constructing it reads the machine files, and does no other work.
struct RunSetup {
    explicit RunSetup(const Invocation& invocation);

    /// The result on `machine`, with its gain over the baseline.
    Result time(const Subject& subject, const Experiment& experiment, Simulator& simulator);

    InertSettings inert;
    Machine machine;  ///< resolved, and able to time the command's subject
    std::optional<Machine> baseline;
    Method method;
};

}  // namespace spansim
