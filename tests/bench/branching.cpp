// Kernels that loop or branch on data, beside the same loops in plain C. For each it prints a name, C's seconds and
// spansim's, which include the recording of every instance's path. Each is the least of several runs.
//
//     branching THREADS

#include <tbb/task_arena.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "isa/program.hpp"
#include "isa/support/random.hpp"

extern "C" {
void plain_escape_times(int side, int limit, int* times);
void plain_sparse_product(int rows, const int* starts, const int* columns, const float* values, const float* x,
                          float* y);
void plain_binary_searches(int size, const int* sorted, int count, const int* keys, int* places);
}

using namespace spansim;

namespace {

double least_seconds(const std::function<void()>& action) {
    std::chrono::duration<double> least = std::chrono::hours(1);
    for (int run = 0; run < 9; ++run) {
        const auto start = std::chrono::steady_clock::now();
        action();
        least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
    }
    return least.count();
}

template <class T>
void compare(const char* name, Program& program, const Graph& graph, const Array<T>& output,
             const std::function<void(T*)>& plain) {
    std::vector<T> wanted(program.read(output).size());
    const double in_c = least_seconds([&] { plain(wanted.data()); }),
                 simulated = least_seconds([&] { program.run(graph); });
    if (!std::ranges::equal(program.read(output), wanted))
        throw ProgramFault(std::string(name) + " differs from C");
    std::printf("%s %.5f %.5f\n", name, in_c, simulated);
}

void escape_times(int side, int limit) {
    Program program;
    const auto times = program.array<std::int32_t>("times", {side, side});
    const float pixel = 3.0F / static_cast<float>(side);
    Graph graph;
    graph.parallel("escape", {side, side}, [&](Kernel& k, const Index& row, const Index& column) {
        const Float real = to_float(column) * pixel - 2, imaginary = to_float(row) * pixel - 1.5F;
        Float x, y;
        Int n;
        k.loop_while(
            limit, [&] { return x * x + y * y <= 4; },
            [&](const Index&) {
                const Float next = x * x - y * y + real;
                y = 2 * x * y + imaginary;
                x = next;
                ++n;
            });
        times(row, column) = n;
    });
    compare<std::int32_t>("escape-time", program, graph, times,
                          [&](int* out) { plain_escape_times(side, limit, out); });
}

void sparse_product(const char* name, int rows, const std::function<std::int64_t(Random&)>& row_length) {
    Program program;
    Random random(1);
    const auto starts = program.array<std::int32_t>("starts", {rows + 1});
    std::int32_t entries = 0;
    for (auto& start : program.write(starts).subspan(1))
        start = entries += static_cast<std::int32_t>(row_length(random));
    const auto columns = program.array<std::int32_t>("columns", {entries});
    const auto values = program.array("values", {entries}), x = program.array("x", {rows}),
               y = program.array("y", {rows});
    for (auto& column : program.write(columns)) column = static_cast<std::int32_t>(random.below(rows));
    for (const auto& floats : {values, x})
        std::ranges::generate(program.write(floats), [&] { return random.uniform(); });
    Graph graph;
    graph.parallel("rows", {rows}, [&](Kernel& k, const Index& row) {
        Float sum = 0;
        k.loop(starts(row), starts(row + 1), [&](const Index& entry) { sum += values(entry) * x(columns(entry)); });
        y(row) = sum;
    });
    compare<float>(name, program, graph, y, [&](float* out) {
        plain_sparse_product(rows, program.read(starts).data(), program.read(columns).data(),
                             program.read(values).data(), program.read(x).data(), out);
    });
}

void binary_searches(int size, int count) {
    Program program;
    Random random(1);
    const auto sorted = program.array<std::int32_t>("sorted", {size}),
               keys = program.array<std::int32_t>("keys", {count}),
               places = program.array<std::int32_t>("places", {count});
    for (const auto& numbers : {sorted, keys})
        for (auto& number : program.write(numbers)) number = static_cast<std::int32_t>(random.below(1 << 30));
    std::ranges::sort(program.write(sorted));
    Graph graph;
    graph.parallel("search", {count}, [&](Kernel& k, const Index& key) {
        Int low = 0, high = size;
        k.loop_while(
            32, [&] { return low < high; },
            [&](const Index&) {
                const Int middle = (low + high) >> 1;
                k.when(
                    sorted(middle) < keys(key), [&] { low = middle + 1; }, [&] { high = middle; });
            });
        places(key) = low;
    });
    compare<std::int32_t>("binary-search", program, graph, places, [&](int* out) {
        plain_binary_searches(size, program.read(sorted).data(), count, program.read(keys).data(), out);
    });
}

}  // namespace

int main(int argc, char** argv) {
    tbb::task_arena(argc > 1 ? std::stoi(argv[1]) : 1).execute([] {
        escape_times(700, 300);
        sparse_product("sparse-short-rows", 300'000, [](Random& random) { return random.between(1, 20); });
        sparse_product("sparse-long-rows", 30'000, [](Random& random) { return random.between(50, 150); });
        sparse_product("sparse-power-law", 300'000,
                       [](Random& random) { return 100'000 / random.between(1, 100'000); });
        binary_searches(5000, 300'000);
    });
}
