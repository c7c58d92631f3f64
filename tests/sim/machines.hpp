#pragma once

#include <string_view>

#include "isa/support/text.hpp"
#include "sim/settings.hpp"

namespace spansim::test {

/// `course` with settings such as "cores=4 latency.load=3", resolved. A word without `=` names a preset to start
/// from.
inline Machine machine_with(std::string_view assignments) {
    static const Machine course = load_machine("course");
    Machine machine = course;
    for (const std::string_view assignment : words(assignments)) {
        const auto parts = split(assignment, "=");
        if (parts.size() == 1)
            machine = load_machine(std::string(assignment));
        else
            setting(parts.at(0)).set(machine, parts.at(1));
    }
    return resolved(machine);
}

}  // namespace spansim::test
