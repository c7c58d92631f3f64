// `traffic` against oracles that need no outside data: a plain model of a crossbar, and a Markov chain.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "isa/support/random.hpp"
#include "tests/cli/cli.hpp"

namespace spansim::test {
namespace {

nlohmann::json traffic_json(int cores, int banks, const std::string& options) {
    return nlohmann::json::parse(output_of(
        fmt::format("spansim run traffic -p {} --set memory.banks={} --set memory.multicast=false {} --json", cores,
                    banks, options)));
}

struct CrossbarCounts {
    double cycles = 0, asked = 0, granted = 0;
};

/// Each bank grants one core a cycle, in turn. A refused core asks again; a granted one rests for `think` cycles,
/// and then asks in each cycle with chance `rate`.
CrossbarCounts plain_crossbar(int cores, int banks, int requests, int think, double rate) {
    struct Core {
        int left, bank = -1, rests = 0;
    };
    Random random(11);
    std::vector<Core> all(cores, {requests});
    std::vector<int> turn(banks);
    CrossbarCounts counts;
    for (; counts.granted < cores * requests; ++counts.cycles) {
        for (Core& core : all) {
            if (core.left > 0 && core.bank < 0 && core.rests-- <= 0 && random.uniform() < rate)
                core.bank = static_cast<int>(random.below(banks));
            counts.asked += core.bank >= 0 ? 1 : 0;
        }
        for (int bank = 0; bank < banks; ++bank) {
            for (int step = 0; step < cores; ++step) {
                Core& core = all[(turn[bank] + step) % cores];
                if (core.bank != bank) continue;
                core = {core.left - 1, -1, think};
                turn[bank] = (turn[bank] + step + 1) % cores;
                ++counts.granted;
                break;
            }
        }
    }
    return counts;
}

/// The mean number of busy banks under cores that ask without rest. A state is the length of each bank's queue.
double markov_busy_banks(int cores, int banks) {
    using Chances = std::map<std::vector<int>, double>;
    const auto busy = [](const std::vector<int>& queues) {
        return std::ssize(queues) - std::ranges::count(queues, 0);
    };
    // Sends cores to random banks, one at a time, until all are queued.
    const auto refilled = [&](Chances now) {
        for (int round = 0; round < cores; ++round) {
            Chances next;
            for (const auto& [queues, chance] : now) {
                const bool is_full = std::accumulate(queues.begin(), queues.end(), 0) == cores;
                for (int bank = 0; bank < banks; ++bank) {
                    std::vector<int> longer = queues;
                    longer[bank] += is_full ? 0 : 1;
                    std::ranges::sort(longer);
                    next[longer] += chance / banks;
                }
            }
            now = std::move(next);
        }
        return now;
    };
    Chances states = refilled({{std::vector<int>(banks), 1.0}});
    for (int cycle = 0; cycle < 30; ++cycle) {
        Chances served;
        for (const auto& [queues, chance] : states) {
            std::vector<int> shorter = queues;
            for (int& length : shorter) length = std::max(length - 1, 0);
            served[shorter] += chance;
        }
        states = refilled(served);
    }
    double mean = 0;
    for (const auto& [queues, chance] : states) mean += chance * static_cast<double>(busy(queues));
    return mean;
}

TEST_CASE("traffic's grant probabilities agree with a plain crossbar's") {
    for (const double rate : {0.25, 0.5, 1.0}) {
        const CrossbarCounts expected = plain_crossbar(8, 8, 5000, 0, rate);
        const double found =
            traffic_json(8, 8, fmt::format("--requests 5000 --rate {}", rate))["results"]["grant_probability"];
        CHECK(std::abs(found * expected.asked / expected.granted - 1) < 0.02);
    }
}

TEST_CASE("traffic's cycle counts agree with a plain crossbar's") {
    for (const int think : {0, 1, 3}) {
        const double found = traffic_json(12, 5, fmt::format("--requests 4000 --think {}", think))["tp"];
        CHECK(std::abs(found / plain_crossbar(12, 5, 4000, think, 1).cycles - 1) < 0.02);
    }
}

TEST_CASE("traffic's busy banks agree with a Markov chain's") {
    CHECK(markov_busy_banks(2, 4) == doctest::Approx(2 - 1.0 / 4));
    for (const auto& [cores, banks] : {std::pair{3, 3}, {4, 6}, {6, 4}}) {
        const double found = traffic_json(cores, banks, "--requests 40000")["results"]["grants_per_cycle"];
        CHECK(std::abs(found / markov_busy_banks(cores, banks) - 1) < 0.01);
    }
}

}  // namespace
}  // namespace spansim::test
