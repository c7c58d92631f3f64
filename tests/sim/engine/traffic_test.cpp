#include "sim/engine/traffic.hpp"

#include <cmath>

#include "isa/support/text.hpp"
#include "sim/settings.hpp"
#include "tests/support/support.hpp"

namespace spansim {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;
using Row = std::vector<std::string>;

Result traffic(const Pairs& machine_settings, const Pairs& options) {
    Machine machine = load_machine("course");
    for (const auto& [key, value] : machine_settings) setting(key).set(machine, value);
    Arguments arguments(traffic_options());
    for (const auto& [name, value] : options) arguments.set(name, value);
    return run_traffic(resolved(machine), arguments);
}

double grant_probability(const Result& result) { return std::get<double>(result.results.at(0).value); }
double grants_per_cycle(const Result& result) { return std::get<double>(result.results.at(1).value); }
double error(double found, const std::string& expected) { return std::abs(found / std::stod(expected) - 1); }

/// The rows after the header; none if the file is absent.
std::vector<Row> reference_rows(const std::string& name) {
    std::vector<Row> rows;
    if (const auto path = test::outside_data("banks/" + name)) {
        const std::string text = read_text(*path, 1 << 20);
        LineReader lines(text);
        lines.next();
        while (const auto line = lines.next()) {
            const auto fields = split(*line, ",");
            rows.emplace_back(fields.begin(), fields.end());
        }
    }
    return rows;
}

TEST_CASE("strided traffic takes the cycles worked by hand") {
    const auto tp = [](const std::string& stride, const std::string& key, const std::string& value) {
        return traffic({{"cores", "8"}, {"memory.banks", "8"}, {key, value}},
                       {{"pattern", "stride"}, {"stride", stride}, {"requests", "100"}})
            .tp;
    };
    CHECK(tp("1", "memory.multicast", "true") == 100);   // a bank each
    CHECK(tp("2", "memory.multicast", "true") == 200);   // two cores a bank
    CHECK(tp("8", "memory.multicast", "true") == 800);   // one bank
    CHECK(tp("0", "memory.multicast", "true") == 100);   // one word
    CHECK(tp("0", "memory.multicast", "false") == 800);  // one word, a core at a time
    CHECK(tp("2", "memory.interleave", "8") == 100);     // two words a bank
    CHECK(tp("0", "memory.network", "butterfly2") == 100);
    CHECK(tp("8", "memory.network", "butterfly4") == 800);
}

TEST_CASE("a lone core thinks between its requests, and ends a cycle after the last") {
    const Result result = traffic({{"memory.banks", "3"}}, {{"think", "40"}, {"requests", "10"}});
    CHECK(result.tp == 9 * 41 + 1);
    CHECK(result.t1 == result.tp);
    CHECK(grant_probability(result) == 1);
    CHECK(grants_per_cycle(traffic({{"memory.banks", "3"}}, {{"rate", "0.2"}, {"requests", "50000"}})) ==
          doctest::Approx(0.2).epsilon(0.003));
}

TEST_CASE("two saturating cores keep 2 - 1/m of m banks busy") {
    for (const int banks : {1, 2, 3, 7}) {
        const Result result =
            traffic({{"cores", "2"}, {"memory.banks", std::to_string(banks)}}, {{"requests", "50000"}});
        CHECK(grants_per_cycle(result) == doctest::Approx(2 - 1.0 / banks).epsilon(0.004));
    }
}

TEST_CASE("traffic refuses what it cannot run, and says why") {
    const auto refusal = [](const Pairs& machine, const Pairs& options) {
        return test::message_of<InputError>([&] { traffic(machine, options); });
    };
    const Pairs banked{{"cores", "64"}, {"memory.banks", "4"}};
    CHECK_CONTAINS(refusal({}, {}), "memory.banks");
    CHECK_CONTAINS(refusal(banked, {{"think", "1"}, {"rate", "0.5"}}), "both --think and --rate");
    CHECK_CONTAINS(traffic(banked, {{"stride", "2"}}).notes.at(0), "--pattern stride");
    CHECK_CONTAINS(refusal(banked, {{"requests", "100000000"}}), "at most 4,000,000,000");
    CHECK_CONTAINS(refusal({{"cores", "4097"}, {"memory.banks", "4"}}, {}), "at most 4,096");
}

TEST_CASE("grant probabilities agree with the RTL's") {
    const auto rows = reference_rows("rtl-grants.csv");
    double mean = 0;
    for (const Row& row : rows) {
        const Result result =
            traffic({{"memory.network", row[0]}, {"cores", row[1]}, {"memory.banks", row[2]}},
                    {{"rate", row[3]}, {"requests", std::to_string(200'000 / std::stoi(row[1]))}});
        const double off = error(grant_probability(result), row[4]);
        CHECK_MESSAGE(off < 0.025, row[0], " ", row[1], " ", row[2], " ", row[3]);
        mean += off / static_cast<double>(rows.size());
    }
    CHECK(mean < 0.01);
}

TEST_CASE("cycle counts agree with the RTL's") {
    for (const Row& row : reference_rows("rtl-cycles.csv")) {
        const Result result =
            traffic({{"cores", row[0]}, {"memory.banks", row[1]}}, {{"think", row[2]}, {"requests", row[3]}});
        CHECK_MESSAGE(error(static_cast<double>(result.tp), row[4]) < 0.02, row[0], " ", row[1], " ", row[2]);
    }
}

TEST_CASE("busy banks agree with the Markov chain's") {
    for (const Row& row : reference_rows("markov.csv")) {
        const Result result = traffic({{"cores", row[0]}, {"memory.banks", row[1]}}, {{"requests", "40000"}});
        CHECK_MESSAGE(error(grants_per_cycle(result), row[2]) < 0.01, row[0], " ", row[1]);
    }
}

}  // namespace
}  // namespace spansim
