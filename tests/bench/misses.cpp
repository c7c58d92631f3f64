// The loops of plain_misses.c as workloads, with their arrays in the same order.
//
//     bench_misses run transpose --set memory.size=32KiB

#include <spansim.hpp>

using namespace spansim;

namespace {

constexpr std::int64_t side = 2000, small_side = 300, row_entries = 16, rows = side * side / row_entries;

void matvec(Program& program, Graph& graph) {
    const auto w = program.array("w", {side, side}), x = program.array("x", {side}), y = program.array("y", {side});
    graph.parallel("matvec", {side}, [&](Kernel& k, const Index& i) {
        Float sum = 0;
        k.loop(side, [&](const Index& j) {
            const Float weight = w(i, j);
            sum += weight * x(j);
        });
        y(i) = sum;
    });
}

void axpy(Program& program, Graph& graph) {
    const auto x = program.array("x", {side * side}), y = program.array("y", {side * side});
    graph.parallel("axpy", {side * side}, [&](Kernel&, const Index& i) {
        const Float scaled = 1.5F * x(i);
        y(i) = scaled + y(i);
    });
}

void transpose(Program& program, Graph& graph) {
    const auto in = program.array("in", {side, side}), out = program.array("out", {side, side});
    graph.parallel("transpose", {side, side},
                   [&](Kernel&, const Index& i, const Index& j) { out(j, i) = in(i, j); });
}

void matmul(Program& program, Graph& graph) {
    const auto a = program.array("a", {small_side, small_side}), b = program.array("b", {small_side, small_side}),
               c = program.array("c", {small_side, small_side});
    graph.parallel("matmul", {small_side, small_side}, [&](Kernel& k, const Index& i, const Index& j) {
        Float sum = 0;
        k.loop(small_side, [&](const Index& n) {
            const Float left = a(i, n);
            sum += left * b(n, j);
        });
        c(i, j) = sum;
    });
}

void stencil(Program& program, Graph& graph) {
    const auto in = program.array("in", {side + 2, side + 2}), out = program.array("out", {side, side});
    graph.parallel("stencil", {side, side}, [&](Kernel&, const Index& i, const Index& j) {
        Float sum = in(i, j + 1);
        sum += in(i + 1, j);
        sum += in(i + 1, j + 2);
        sum += in(i + 2, j + 1);
        out(i, j) = sum;
    });
}

void spmv(Program& program, Graph& graph) {
    const auto columns = program.array<std::int32_t>("columns", {rows, row_entries});
    const auto values = program.array("values", {rows, row_entries}), x = program.array("x", {rows}),
               y = program.array("y", {rows});
    std::uint32_t place = 0;
    for (std::int32_t& column : program.write(columns))
        column = static_cast<std::int32_t>((place++ * 2654435761U >> 8) % rows);
    graph.parallel("spmv", {rows}, [&](Kernel& k, const Index& i) {
        Float sum = 0;
        k.loop(row_entries, [&](const Index& j) {
            const Float gathered = x(columns(i, j));
            sum += gathered * values(i, j);
        });
        y(i) = sum;
    });
}

Workload workload(const char* name, void (*declare)(Program&, Graph&)) {
    return {name, "a loop of plain_misses.c", {}, [declare](Program& program, const Arguments&) {
                Graph graph;
                declare(program, graph);
                program.run(graph);
                return Outcome{};
            }};
}

}  // namespace

int main(int argc, char** argv) {
    return command_line(argc, argv,
                        {workload("matvec", matvec), workload("axpy", axpy), workload("transpose", transpose),
                         workload("matmul", matmul), workload("stencil", stencil), workload("spmv", spmv)});
}
