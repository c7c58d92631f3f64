#pragma once

// The spansim library: include this and link spansim::spansim. docs/library.md describes it.

#include "isa/program.hpp"
#include "isa/support/random.hpp"
#include "isa/tile_option.hpp"
#include "isa/workload.hpp"
#include "sim/cli/command_line.hpp"
#include "sim/settings.hpp"
#include "sim/simulator.hpp"
#include "sim/version.hpp"
