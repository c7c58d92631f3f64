#pragma once

#include "sim/report/html/svg.hpp"
#include "sim/study/critical_path.hpp"

namespace spansim {

/// The graph's nodes in layers from the top, each task below all that it waits for. Where names do not fit, tasks
/// are dots, and only those on the critical path are named.
Svg draw(const MainGraph& graph, double width);

}  // namespace spansim
