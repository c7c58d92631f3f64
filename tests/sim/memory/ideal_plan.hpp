#pragma once

#include "sim/core/price.hpp"
#include "sim/schedule/priced_graph.hpp"

namespace spansim::test {

/// Of a recording's first graph.
struct IdealPlan {
    IdealPlan(const Recording& recording, const Machine& machine)
        : prices(price_profiles(recording, machine.core)),
          topology(recording.graphs.at(0)),
          plan(
              topology, [&](TaskId, ProfileId profile) { return prices[profile].duration; },
              machine.scheduler.policy) {}

    std::vector<Price> prices;
    Topology topology;
    PricedGraph plan;
};

}  // namespace spansim::test
