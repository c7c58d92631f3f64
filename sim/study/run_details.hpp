#pragma once

#include <optional>

#include "sim/study/curves.hpp"
#include "sim/study/schedule_view.hpp"

namespace spansim {

/// What a run's report shows beyond the Result. All parts are empty for a recording with no graphs.
struct RunDetails {
    MainGraph graph;
    ScheduleView schedule;
    Scaling scaling;
    Sensitivity sensitivity;
};

/// `run` is the result of this recording and engine. Each part may cost `effort`, in the units of TimingCost. By
/// default that is about a dozen timings on ideal memory, but from a tenth of a second to two seconds.
RunDetails gather_details(const Recording& recording, Engine engine, const Result& run,
                          std::optional<double> effort = {});

}  // namespace spansim
