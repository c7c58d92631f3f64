#include <numeric>

#include "isa/program.hpp"
#include "isa/support/parallel.hpp"
#include "isa/support/random.hpp"
#include "isa/tile_option.hpp"
#include "workloads/workloads.hpp"

namespace spansim {
namespace {

void generate(std::span<float> values, const Random& start) {
    share_out(std::ssize(values), 1 << 20, [&](auto, std::int64_t first, std::int64_t end) {
        Random random = start.skipped(first);
        for (float& value : values.subspan(first, end - first)) value = random.uniform();
    });
}

Outcome run_matvec(Program& program, const Arguments& arguments) {
    const auto rows = arguments.integer("rows");
    const auto cols = arguments.integer("cols");
    const auto weights = program.array("weights", {rows, cols});
    const auto input = program.array("input", {cols});
    const auto output = program.array("output", {rows});

    Graph graph;
    // output = weights x input
    graph
        .parallel("matvec", {rows},
                  [&](Kernel& k, const Index& i) {
                      Float sum = 0;
                      k.loop(cols, [&](const Index& j) { sum += weights(i, j) * input(j); });
                      output(i) = sum;
                  })
        .tile({tile_of(arguments).rows});

    if (program.needs_inputs()) {
        generate(program.write(weights), Random(1));
        generate(program.write(input), Random(1).skipped(rows * cols));
    }
    program.run(graph);

    Outcome outcome;
    outcome.notes.emplace_back("Inputs are generated.");
    if (program.computes_values()) {
        const auto values = program.read(output);
        outcome.results.push_back({"output_sum", std::accumulate(values.begin(), values.end(), 0.0)});
    }
    return outcome;
}

}  // namespace

Workload matvec_workload() {
    constexpr std::int64_t longest = 16'000'000;
    return {"matvec",
            "a matrix times a vector, a row an instance",
            {Option::integer("rows", "rows of the matrix", 1000, 1, longest),
             Option::integer("cols", "columns of the matrix", 784, 1, longest), tile_option()},
            run_matvec};
}

}  // namespace spansim
