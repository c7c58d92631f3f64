#include <algorithm>
#include <cmath>

#include "isa/code/listing.hpp"
#include "isa/program.hpp"
#include "isa/support/random.hpp"
#include "tests/support/support.hpp"

using namespace spansim;

namespace {

/// All that the program ran.
OpCounts counts_of(Program& program) {
    const Recording& recording = program.recorder().recording();
    OpCounts counts;
    for (const auto& [id, times] : recording.sequence)
        for (TaskId task = 0; task < recording.graphs[id].size(); ++task)
            for (const InstanceRange& run : recording.graphs[id].ranges(task))
                add_counts(counts, recording.profiles[run.profile].ops, run.count * times);
    return counts;
}

OpCounts counts(std::initializer_list<std::pair<Op, std::uint64_t>> entries) {
    OpCounts result;
    for (const auto& [op, count] : entries) result[op] = count;
    return result;
}

std::vector<float> mapped(FloatExpression (*function)(FloatExpression), const std::vector<float>& arguments) {
    Program program;
    const auto values = program.array("values", {std::ssize(arguments)});
    std::ranges::copy(arguments, program.write(values).begin());
    Graph graph;
    graph.parallel("map", {std::ssize(arguments)},
                   [&](Kernel&, const Index& i) { values(i) = function(values(i)); });
    program.run(graph);
    return {program.read(values).begin(), program.read(values).end()};
}

double worst_ulps(FloatExpression (*function)(FloatExpression), double (*exact)(double),
                  const std::vector<float>& arguments) {
    const auto results = mapped(function, arguments);
    double worst = 0;
    for (std::size_t at = 0; at < results.size(); ++at) {
        const double wanted = exact(arguments[at]);
        REQUIRE(std::isfinite(results[at]));
        if (wanted != 0)
            worst = std::max(worst, std::abs(results[at] - wanted) / std::ldexp(1.0, std::ilogb(wanted) - 23));
    }
    return worst;
}

}  // namespace

TEST_CASE("the tables are in the order of their enums") {
    for (const auto& entry : op_table) CHECK(&info(entry.op) == &entry);
    for (const auto& entry : meaning::table) CHECK(&info(entry.opcode) == &entry);
}

TEST_CASE("a dot product is charged as the course charges it, and listed left to right") {
    Program program;
    const auto w = program.array("w", {5, 7}), x = program.array("x", {7}), y = program.array("y", {5});
    Graph graph;
    graph.parallel("dot", {5}, [&](Kernel& k, const Index& i) {
        Float sum = 0;
        k.loop(7, [&](const Index& j) { sum += w(i, j) * x(j); });
        y(i) = sum;
    });
    program.run(graph);
    CHECK(counts_of(program) == counts({{Op::fxadd, 2 * (5 + 35)},
                                        {Op::branch, 5 + 35},
                                        {Op::fpmove, 5},
                                        {Op::load, 70},
                                        {Op::fpmult, 35},
                                        {Op::fpadd, 35},
                                        {Op::store, 5}}));
    const Recording& recording = program.recorder().recording();
    std::string text;
    for (const auto& line : listing(recording.kernels[0], recording.arrays))
        text += std::string(line.depth, ' ') + line.text + "\n";
    CHECK(text ==
          "for each instance i0 < 5\n r0 = fmove 0\n for 0 <= j0 < 7\n  r1 = load w[7*i0 + j0]\n  r2 = load x[j0]\n"
          "  r3 = fmul r1, r2\n  r0 = fadd r0, r3\n store y[i0], r0\n");
}

TEST_CASE("arithmetic outside affine subscripts is charged") {
    Program program;
    const auto table = program.array("table", {4, 3});
    const auto rows = program.array<std::int32_t>("rows", {2});
    const auto bytes = program.array<std::uint8_t>("bytes", {1});
    program.write(rows)[1] = 2;
    program.write(table)[7] = 1.5F;
    program.write(bytes)[0] = 200;
    Graph graph;
    graph.serial("gather", [&](Kernel&) { table(0, 0) = table(rows(1), 1) + to_float(bytes(0)); });
    program.run(graph);
    CHECK(program.read(table)[0] == 201.5F);
    CHECK(counts_of(program) ==
          counts({{Op::load, 3}, {Op::fxmult, 1}, {Op::convert, 1}, {Op::fpadd, 1}, {Op::store, 1}}));
}

TEST_CASE("loops and branches on data are counted for each instance") {
    Program program;
    const auto numbers = program.array<std::int32_t>("numbers", {3});
    std::ranges::copy(std::array{1, 6, 8}, program.write(numbers).begin());
    Graph graph;
    graph.parallel("collatz", {3}, [&](Kernel& k, const Index& i) {
        Int n = numbers(i), steps = 0;
        k.loop_while(
            100, [&] { return n != 1; },
            [&](const Index&) {
                k.when(
                    n & 1, [&] { n = n * 3 + 1; }, [&] { n = n >> 1; });
                steps += 1;
            });
        numbers(i) = steps;
    });
    program.run(graph);
    CHECK(std::ranges::equal(program.read(numbers), std::array{0, 8, 3}));
    // 11 whole iterations, 2 of them odd, and one for each instance that leaves at the test.
    CHECK(counts_of(program) == counts({{Op::load, 3},
                                        {Op::store, 3},
                                        {Op::fxmult, 2},
                                        {Op::fxadd, 3 * 3 + 14 * 3 + 11 * 3},
                                        {Op::branch, 3 + 14 * 2 + 11}}));
}

TEST_CASE("a triangular loop is counted without values") {
    Program program({.values = Runs::none});
    const auto huge = program.array("huge", {1'000'000, 1'000'000});
    Graph graph;
    graph.parallel("triangle", {100},
                   [&](Kernel& k, const Index& i) { k.loop(i, [&](const Index& j) { huge(i, j) = 1; }); });
    program.repeat(graph, 1'000'000'000);
    CHECK(counts_of(program)[Op::store] == 4950'000'000'000);
}

TEST_CASE("integer division and conversion never trap") {
    const auto compute = [](Opcode opcode, auto a, std::int32_t b = 0) {
        return meaning::i(info(opcode).compute(meaning::w(a), meaning::w(b), 0));
    };
    constexpr auto lowest = std::numeric_limits<std::int32_t>::min();
    CHECK(compute(Opcode::idiv, 7, 0) == -1);
    CHECK(compute(Opcode::irem, 7, 0) == 7);
    CHECK(compute(Opcode::idiv, lowest, -1) == lowest);
    CHECK(compute(Opcode::irem, -7, 2) == -1);
    CHECK(compute(Opcode::to_int, -2.9F) == -2);
    CHECK(compute(Opcode::to_int, 1e20F) == std::numeric_limits<std::int32_t>::max());
    CHECK(compute(Opcode::to_int, -1e20F) == lowest);
    CHECK(compute(Opcode::to_int, NAN) == 0);
}

TEST_CASE("exp, log and log1p agree with double precision to 2 units in the last place") {
    Random random(1);
    std::vector<float> exponents, positives, small;
    for (int draw = 0; draw < 50'000; ++draw) {
        const auto wide = static_cast<int>(random.between(-126, 126)),
                   low = static_cast<int>(random.between(-30, 1));
        exponents.push_back(draw % 2 == 0 ? random.uniform() * 176 - 87.3F : random.normal());
        positives.push_back(std::ldexp(1 + random.uniform(), draw % 2 == 0 ? wide : wide % 2));
        small.push_back(std::ldexp(random.uniform() - 0.49F, low));
    }
    CHECK(worst_ulps(spansim::exp, std::exp, exponents) <= 2);
    CHECK(worst_ulps(spansim::log, std::log, positives) <= 2);
    CHECK(worst_ulps(spansim::log1p, std::log1p, small) <= 2);
    CHECK(mapped(spansim::exp, {0, -1e4F, -INFINITY, 1e4F}) == std::vector<float>{1, 0, 0, INFINITY});
    for (const auto function : {spansim::exp, spansim::log, spansim::log1p})
        CHECK(std::isnan(mapped(function, {NAN})[0]));
}

TEST_CASE("tanh, erf and sigmoid agree with double precision to 4 units in the last place") {
    Random random(1);
    std::vector<float> arguments(100'000);
    for (float& x : arguments) x = random.normal();
    for (std::size_t at = 0; at < arguments.size(); at += 2)
        arguments[at] *= std::ldexp(1.0F, 4 - static_cast<int>(at % 29));
    CHECK(worst_ulps(spansim::tanh, std::tanh, arguments) <= 4);
    CHECK(worst_ulps(spansim::erf, std::erf, arguments) <= 4);
    CHECK(worst_ulps(
              spansim::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, arguments) <= 4);
    for (const auto function : {spansim::tanh, spansim::erf})
        CHECK(mapped(function, {-INFINITY, -1e30F, 0, 50, INFINITY}) == std::vector<float>{-1, -1, 0, 1, 1});
    CHECK(mapped(spansim::sigmoid, {-INFINITY, 0, INFINITY}) == std::vector<float>{0, 0.5F, 1});
    for (const auto function : {spansim::tanh, spansim::erf, spansim::sigmoid})
        CHECK(std::isnan(mapped(function, {NAN})[0]));
}

TEST_CASE("rint, floor and ceil equal the C library's") {
    const std::vector<float> arguments{-1e30F, -8388609, -8388607.5F, -2.5F, -1.5F, -1,
                                       -0.3F,  0,        0.5F,        0.51F, 3.5F,  INFINITY};
    const auto nearest = mapped(spansim::rint, arguments), below = mapped(spansim::floor, arguments),
               above = mapped(spansim::ceil, arguments);
    for (std::size_t at = 0; at < arguments.size(); ++at) {
        CHECK(nearest[at] == std::rint(arguments[at]));
        CHECK(below[at] == std::floor(arguments[at]));
        CHECK(above[at] == std::ceil(arguments[at]));
    }
}

TEST_CASE("misuse of the builder is named") {
    Program program;
    const auto a = program.array("a", {4, 4});
    const auto recorded = [](const std::function<void(Kernel&)>& body) {
        return test::message_of<InputError>([&] { Graph().serial("bad", body); });
    };
    CHECK_CONTAINS(recorded([&](Kernel&) { a(1) = 0; }), "1 subscripts to an array with 2 axes");
    CHECK_CONTAINS(recorded([&](Kernel& k) {
                       Index escaped = 0;
                       k.loop(4, [&](const Index& i) { escaped = i; });
                       a(escaped, 0) = 0;
                   }),
                   "outside its loop");
    CHECK_CONTAINS(recorded([&](Kernel& k) {
                       std::vector<Float> escaped;
                       k.when(a(0, 0) > 0, [&] { escaped.emplace_back(1); });
                       a(0, 0) = escaped[0];
                   }),
                   "declare it before");
    CHECK_CONTAINS(test::message_of<InputError>([&] { a(0, 0) = 1; }), "outside a kernel");
    CHECK_CONTAINS(test::message_of<InputError>([&] { program.array("b", {1 << 30, 1 << 30}); }), "2^48");
}
