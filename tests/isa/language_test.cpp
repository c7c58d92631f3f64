#include <algorithm>
#include <numeric>
#include <utility>

#include "isa/program.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

using Numbers = std::vector<std::int32_t>;
using NumberArray = Array<std::int32_t>;

struct SerialRun {
    Numbers numbers;
    OpCounts ops;
};

/// Runs a regular task on an array that starts as `numbers`.
SerialRun run_on(const Numbers& numbers, const std::function<void(Kernel&, const NumberArray&)>& body) {
    Program program;
    const auto array = program.array<std::int32_t>("numbers", {std::ssize(numbers)});
    std::ranges::copy(numbers, program.write(array).begin());
    Graph graph;
    graph.serial("task", [&](Kernel& k) { body(k, array); });
    program.run(graph);
    return {{program.read(array).begin(), program.read(array).end()},
            program.recorder().recording().profiles.at(0).ops};
}

}  // namespace

TEST_CASE("variables that C++ swaps or moves keep their own values") {
    CHECK(run_on({1, 2}, [](Kernel&, const NumberArray& v) {
              Int a = v(0), b = v(1);
              std::swap(a, b);
              v(0) = a;
              v(1) = b;
          }).numbers == Numbers{2, 1});
    // Euclid's algorithm swaps in a loop.
    CHECK(run_on({1071, 462}, [](Kernel& k, const NumberArray& v) {
              Int a = v(0), b = v(1);
              k.loop_while(
                  9, [&] { return b != 0; },
                  [&](const Index&) {
                      a %= b;
                      std::swap(a, b);
                  });
              v(0) = a;
          }).numbers[0] == 21);
    // A variable from outside a loop is moved from in every iteration.
    CHECK(run_on({5, 0}, [](Kernel& k, const NumberArray& v) {
              Int outer = v(0);
              k.loop(3, [&](const Index&) {
                  Int inner = std::move(outer);
                  inner += 1;
                  v(1) += inner;
              });
          }).numbers[1] == 18);
}

TEST_CASE("arrays and vectors of variables cost no moves of their own") {
    const SerialRun run = run_on({1, 2, 3, 4, 5}, [](Kernel&, const NumberArray& v) {
        Int fixed[5];
        std::vector<Int> growing;
        for (int at = 0; at < 5; ++at) fixed[at] = v(at);
        for (int at = 0; at < 5; ++at) growing.emplace_back(v(4 - at));  // NOLINT(performance-*): it is to grow.
        for (int at = 0; at < 5; ++at) v(at) = fixed[at] * growing[at];
    });
    CHECK(run.numbers == Numbers{5, 8, 9, 8, 5});
    CHECK(run.ops[Op::fxadd] == 0);
}

TEST_CASE("a variable with no initial value is zero at each iteration") {
    CHECK(run_on({7, 7}, [](Kernel& k, const NumberArray& v) {
              k.loop(2, [&](const Index& i) {
                  Int n;
                  k.when(i == 0, [&] { n = 3; });
                  v(i) = n;
              });
          }).numbers == Numbers{3, 0});
}

TEST_CASE("increments, and the least and greatest of integers") {
    const SerialRun run = run_on({4, -9, 0, 0, 0, 0}, [](Kernel&, const NumberArray& v) {
        Int n = v(0);
        n++;
        v(2) = n++;
        v(3) = --n;
        v(4) = min(n, v(1));
        v(5) = max(-n, v(1));
        v(0)++;
    });
    CHECK(run.numbers == Numbers{5, -9, 5, 5, -9, -5});
    CHECK(run.ops[Op::fxadd] == 8);  // Four increments, the old value that is used, min, max and the negation.
}

TEST_CASE("integers have abs, ~ and select, and their elements have every compound assignment") {
    CHECK(run_on({-7, 7, 17, 12, 12, 12, 3, -12}, [](Kernel&, const NumberArray& v) {
              const Int n = v(0);
              v(0) = select(n < 0, abs(n), 0) + abs(v(1));
              v(1) = ~n;
              v(2) %= 5;
              v(3) &= 10;
              v(4) |= 10;
              v(5) ^= 10;
              v(6) <<= 2;
              v(7) >>= 2;
          }).numbers == Numbers{14, 6, 2, 8, 14, 6, 12, -3});
}

TEST_CASE("a loop with a step visits what C++'s does, with constant and computed bounds") {
    for (const int step : {-4, -3, -1, 1, 2, 3})
        for (const auto& bounds : {std::pair{0, 10}, {10, 0}, {-5, 7}, {7, -5}, {3, 3}, {2, 3}}) {
            const int begin = bounds.first, end = bounds.second;
            int wanted = 0;
            for (int i = begin; step > 0 ? i < end : i > end; i += step) wanted = wanted * 3 + i + 6;
            const auto run = run_on({begin, end, 0, 0, 0}, [&](Kernel& k, const NumberArray& v) {
                const auto into = [&](int at) { return [&v, at](const Index& i) { v(at) = v(at) * 3 + i + 6; }; };
                k.loop(begin, end, step, into(2));
                k.loop(begin, v(1), step, into(3));
                k.loop(v(0), v(1), step, into(4));
            });
            CHECK(run.numbers == Numbers{begin, end, wanted, wanted, wanted});
        }
}

TEST_CASE("signed bytes load with their sign, and rounding ties go to the even number") {
    for (const bool reference : {false, true}) {
        Program program({.reference = reference});
        const auto halves = program.array("halves", {6});
        const auto bytes = program.array<std::int8_t>("bytes", {6});
        const auto squares = program.array<std::int32_t>("squares", {6});
        std::ranges::copy(std::array{-300.F, -2.5F, -0.5F, 1.5F, 2.51F, 1e20F}, program.write(halves).begin());
        Graph graph;
        graph.parallel("quantise", {6}, [&](Kernel&, const Index& i) {
            bytes(i) = max(min(to_nearest_int(halves(i)), 127), -128);
            squares(i) = bytes(i) * 100;
        });
        program.run(graph);
        CHECK(std::ranges::equal(program.read(squares), std::array{-12800, -200, 0, 200, 300, 12700}));
    }
}
