#pragma once

#include <string>

#include "isa/support/files.hpp"
#include "sim/study/trace_selection.hpp"

namespace spansim {

/// Writes Chrome trace JSON with a track for each core, in which a microsecond stands for a cycle. Gives a sentence
/// on what the selection leaves out, which the file holds too; "" if nothing.
std::string write_trace(OutputFile& file, const Recording& recording, const Machine& machine,
                        const TraceSelection& selection);

}  // namespace spansim
