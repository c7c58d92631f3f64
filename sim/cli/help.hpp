#pragma once

#include "sim/cli/commands.hpp"

namespace spansim {

/// The text of --help alone: a list of the commands and workloads.
std::string overview(const Catalogue& catalogue);

/// The text of COMMAND --help: its options, and those of the workload if one is named.
std::string help(const Catalogue& catalogue, const Command& command, const Subject* subject);

}  // namespace spansim
