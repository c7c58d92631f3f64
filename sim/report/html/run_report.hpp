#pragma once

#include <string>

#include "sim/study/run_details.hpp"

namespace spansim {

/// The HTML page for one run. `job` is as `job_name` gives it, and `command` is the one that the user typed.
std::string run_report(const Result& result, const RunDetails& details, const std::string& job,
                       const std::string& command);

}  // namespace spansim
