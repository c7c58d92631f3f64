#include "sim/cli/setup.hpp"

#include <fmt/format.h>

#include "isa/support/text.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/study/sweep/space.hpp"

namespace spansim {
namespace {

std::vector<std::pair<const Setting*, std::string>> assignments(const Invocation& invocation) {
    std::vector<std::pair<const Setting*, std::string>> all;
    for (const auto& text : invocation.all("set")) {
        auto [key, value] = split_assignment(text, "set", "latency.fpmult=3");
        all.emplace_back(&setting(key), std::move(value));
    }
    return all;
}

}  // namespace

Machine configured_machine(const Invocation& invocation, const std::string& name_or_path) {
    Machine machine = load_machine(name_or_path);
    for (const auto& [setting, value] : assignments(invocation)) setting->set(machine, value);
    return machine;
}

Machine chosen_machine(const Invocation& invocation) {
    Machine machine = configured_machine(invocation, invocation.options.text("machine"));
    if (invocation.given("cores")) {
        const std::string& cores = invocation.options.text("cores");
        if (cores.find(',') != std::string::npos || cores.find("..") != std::string::npos)
            throw InputError(fmt::format("--cores: found {}, expected one whole number; 'sweep' takes a list",
                                         quoted_excerpt(cores)));
        setting("cores").set(machine, cores);
    }
    machine = resolved(std::move(machine));
    if (invocation.subject != nullptr) require_timeable(*invocation.subject, machine);
    return machine;
}

bool is_banked(const Machine& machine) { return machine.memory.banks != 0 || machine.memory.banks_per_core != 0; }

Method chosen_method(const Invocation& invocation, Values values, bool banked) {
    const bool exact = invocation.given("engine") && invocation.options.text("engine") == "exact";
    return {exact ? Engine::exact : Engine::fast, invocation.given("timing-only") ? Values::none : values, banked};
}

std::vector<const Setting*> settings_given(const Invocation& invocation) {
    std::vector<const Setting*> given;
    for (const auto& assignment : assignments(invocation)) given.push_back(assignment.first);
    return given;
}

InertSettings::InertSettings(const std::vector<const Setting*>& given) {
    for (const Setting* setting : given) reasons_.emplace_back(setting, "");
}

void InertSettings::see(const Machine& machine) {
    for (auto entry = reasons_.begin(); entry != reasons_.end();) {
        entry->second = why_inert(*entry->first, machine);
        entry = entry->second.empty() ? reasons_.erase(entry) : entry + 1;
    }
}

void InertSettings::warn(const Invocation& invocation) const {
    for (const auto& [setting, reason] : reasons_)
        if (!reason.empty())
            say(invocation.catalogue, fmt::format("{} has no effect here: {}", setting->key, reason));
}

}  // namespace spansim
