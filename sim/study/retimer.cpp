#include "sim/study/retimer.hpp"

#include <algorithm>

#include "sim/settings.hpp"

namespace spansim {

const Result* Retimer::find(const Machine& machine) const {
    const auto is_same = [&](const Result& result) {
        return result.machine.scheduler == machine.scheduler && result.machine.memory == machine.memory &&
               result.machine.offchip == machine.offchip;
    };
    if (is_same(run_)) return &run_;
    const auto found = std::ranges::find_if(timings_, is_same);
    return found != timings_.end() ? &*found : nullptr;
}

const Result* Retimer::time(const Machine& machine) {
    if (const Result* known = find(machine)) return known;
    try {
        return &timings_.emplace_back(timer_(resolved(machine)));
    } catch (const InputError&) {
        return nullptr;
    }
}

const Result* Retimer::time_if_affordable(const Machine& machine, double share) {
    if (const Result* known = find(machine)) return known;
    if (cost_.of(machine) > share * budget_) return nullptr;
    budget_ -= cost_.of(machine);
    return time(machine);
}

Machine with_setting(Machine machine, std::string_view key, std::string_view value) {
    setting(key).set(machine, value);
    return machine;
}

}  // namespace spansim
