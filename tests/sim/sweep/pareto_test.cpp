#include "sim/study/sweep/pareto.hpp"

#include <algorithm>

#include "isa/support/random.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

TEST_CASE("the Pareto front equals that of comparing all pairs") {
    Random random(1);
    for (int round = 0; round < 50; ++round) {
        ParetoFront front(read_objectives("tp, max:span, cores"));
        std::vector<Result> results(60);
        for (std::size_t i = 0; i < results.size(); ++i) {
            results[i].tp = random.below(6);
            results[i].span = random.below(6);
            results[i].machine.cores = 1 + random.below(6);
            front.add(i, results[i]);
        }
        for (std::size_t i = 0; i < results.size(); ++i) {
            const Result& b = results[i];
            const bool beaten = std::ranges::any_of(results, [&](const Result& a) {
                return a.tp <= b.tp && a.span >= b.span && a.machine.cores <= b.machine.cores &&
                       (a.tp < b.tp || a.span > b.span || a.machine.cores < b.machine.cores);
            });
            REQUIRE(front.points().contains(i) == !beaten);
        }
    }
}
