#include "sim/cli/setup.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/study/baseline.hpp"
#include "sim/study/sweep/space.hpp"

namespace spansim {
namespace {

Machine chosen_machine(const Invocation& invocation, InertSettings& inert) {
    Machine machine = configured_machine(invocation, invocation.options.text("machine"), inert);
    if (invocation.given("cores")) {
        const std::string& cores = invocation.options.text("cores");
        if (cores.find(',') != std::string::npos || cores.find("..") != std::string::npos)
            throw InputError(
                fmt::format("--cores: found {}, expected one whole number without commas; 'sweep' takes a list",
                            quoted_excerpt(cores)));
        setting("cores").set(machine, cores);
    }
    machine = resolved(std::move(machine));
    if (invocation.subject != nullptr) require_timeable(*invocation.subject, machine);
    return machine;
}

}  // namespace

std::vector<std::pair<const Setting*, std::string>> set_options(const Invocation& invocation) {
    std::vector<std::pair<const Setting*, std::string>> all;
    for (const auto& text : invocation.all("set")) {
        auto [key, value] = split_assignment(text, "set", "latency.fpmult=3");
        all.emplace_back(&setting(key), std::move(value));
    }
    return all;
}

Machine configured_machine(const Invocation& invocation, const std::string& name_or_path, InertSettings& inert) {
    std::vector<const Setting*> in_files;
    Machine machine = load_machine(name_or_path, &in_files);
    for (const Setting* setting : in_files) inert.watch_file(*setting, machine);
    for (const auto& [setting, value] : set_options(invocation)) {
        setting->set(machine, value);
        inert.watch_option(*setting);
    }
    return machine;
}

std::optional<Machine> chosen_baseline(const Invocation& invocation) {
    if (!invocation.given("baseline")) return std::nullopt;
    try {
        Machine machine = resolved(load_machine(invocation.options.text("baseline")));
        require_timeable(*invocation.subject, machine);
        return machine;
    } catch (const InputError& error) {
        throw InputError(fmt::format("--baseline: {}", error.what()));
    }
}

Method chosen_method(const Invocation& invocation, Values values, std::span<const Machine> machines,
                     const std::optional<Machine>& baseline) {
    Method method{Engine::fast, invocation.given("timing-only") ? Values::none : values, false, false};
    if (invocation.given("engine"))
        method.engine = static_cast<Engine>(std::ranges::find(engine_names, invocation.options.text("engine")) -
                                            engine_names.begin());
    const auto serve = [&](const Machine& machine) {
        method.banked |= needs_addresses(machine) || machine.memory.banks_per_core != 0;
        method.offchip |= machine.memory.size != 0;
    };
    std::ranges::for_each(machines, serve);
    if (baseline) serve(*baseline);
    // In a sweep over cores, the first machine's own number may be none of the sweep's.
    if (!machines.empty()) {
        const auto other = std::ranges::find_if(machines, [&](const Machine& machine) {
            return machine.cores > 1 && machine.cores != machines[0].cores;
        });
        method.cores = (other != machines.end() ? *other : machines[0]).cores;
    }
    return method;
}

RunSetup::RunSetup(const Invocation& invocation)
    : machine(chosen_machine(invocation, inert)),
      baseline(chosen_baseline(invocation)),
      method(chosen_method(invocation, Values::all, {&machine, 1}, baseline)) {}

Result RunSetup::time(const Subject& subject, const Experiment& experiment, Simulator& simulator) {
    auto compared_with = time_baseline(experiment, simulator, baseline);
    Result result = experiment.time(simulator, machine);
    result.baseline = std::move(compared_with);
    inert.see(subject, result);
    return result;
}

}  // namespace spansim
