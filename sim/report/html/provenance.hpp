#pragma once

#include <string>

#include "sim/machine/machine.hpp"
#include "sim/report/html/page.hpp"

namespace spansim {

/// The last section of a report: the command, the version, and the resolved machine under a line that says whose.
void add_provenance(Page& page, const std::string& command, const Machine& machine, std::string_view machine_line);

}  // namespace spansim
