#include "sim/engine/traffic.hpp"

#include <fmt/format.h>

#include "isa/support/progress.hpp"
#include "isa/support/random.hpp"
#include "isa/support/text.hpp"
#include "sim/engine/calendar.hpp"
#include "sim/memory/memory.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t most_requests = 4'000'000'000;
/// There are so many that multicast has no part in them.
constexpr std::uint64_t random_words = std::uint64_t{1} << 49;

/// What the cores ask for, and when.
class TrafficPattern {
public:
    TrafficPattern(const Machine& machine, const Arguments& arguments)
        : cores_(machine.cores),
          think_(static_cast<Cycles>(arguments.integer("think"))),
          random_(static_cast<std::uint64_t>(arguments.integer("seed"))) {
        if (arguments.given("think") && arguments.given("rate"))
            throw InputError("found both --think and --rate, expected at most one of them");
        is_strided_ = arguments.text("pattern") == "stride";
        stride_ = static_cast<std::uint64_t>(arguments.integer("stride"));
        if (arguments.has("rate")) rate_ = static_cast<float>(arguments.number("rate"));
    }

    std::uint64_t address(std::uint32_t core, std::uint64_t request) {
        return 4 * (is_strided_ ? (request * cores_ + core) * stride_ : random_.below(random_words));
    }

    /// The cycles that a core lets pass before its first request, and after a grant.
    Cycles first_pause() {
        Cycles pause = 0;
        while (rate_ < 1 && random_.uniform() >= rate_) ++pause;
        return pause;
    }
    Cycles pause() { return think_ + first_pause(); }

private:
    std::uint64_t cores_;
    Cycles think_;
    Random random_;
    bool is_strided_ = false;
    std::uint64_t stride_ = 0;
    float rate_ = 1;
};

}  // namespace

std::vector<Option> traffic_options() {
    return {
        Option::choice("pattern", "the words that the cores read", "random", {"random", "stride"}),
        Option::integer("stride", "request k of core c is for word (k x cores + c) x this", 1, 0, 131'072),
        Option::integer("requests", "requests of each core", 4096, 1, 100'000'000),
        Option::integer("think", "cycles that a core waits after a grant", 0, 0, 1'000'000),
        Option::number("rate", "in place of --think, the chance that a free core asks in a cycle", {}, 0.001, 1),
        Option::integer("seed", "for random words and --rate", 1, 0, std::numeric_limits<std::int32_t>::max())};
}

Result run_traffic(const Machine& machine, const Arguments& arguments) {
    if (machine.memory.banks == 0)
        throw InputError(
            "memory.banks: found 0, which is ideal memory, expected banks for traffic to contend for; "
            "add, say, --set memory.banks=16");
    TrafficPattern pattern(machine, arguments);
    MemoryCounts counts = no_counts(machine, 1, false);
    const std::unique_ptr<Memory> memory = make_memory(machine, nullptr, counts);
    const auto each = static_cast<std::uint64_t>(arguments.integer("requests"));
    const std::uint64_t grants = each * machine.cores;
    if (grants > most_requests)
        throw InputError(fmt::format("--requests: {} for each of {} cores makes {}, expected at most {}",
                                     with_commas(each), with_commas(machine.cores), with_commas(grants),
                                     with_commas(most_requests)));

    Calendar<Request> calendar(machine.cores);
    std::vector<std::uint64_t> issued(machine.cores);
    std::vector<Cycles> unstalled(machine.cores, 1);  // by core, its cycles if nothing is refused
    Cycles now = 0;
    const auto ask = [&](std::uint32_t core, Cycles delay) {
        const std::uint64_t address = pattern.address(core, issued[core]++);
        unstalled[core] += delay;
        calendar.add(now, delay, {address, 0, static_cast<std::uint16_t>(core), sizeof(Word) - 1});
    };
    for (std::uint32_t core = 0; core < machine.cores; ++core) ask(core, pattern.first_pause());

    constexpr std::uint64_t progress_step = 1 << 14;
    Progress progress("traffic", grants);
    std::uint64_t granted = 0;
    std::uint64_t refused = 0;
    Cycles occupied = 0;
    std::vector<Cycles> waits(machine.cores);
    for (; granted < grants; ++now) {
        now = calendar.next(now);
        const std::span<const Request> due = calendar.take(now);
        memory->serve(now, due, std::span(waits).first(due.size()));
        for (std::size_t i = 0; i < due.size(); ++i) {
            if (waits[i] != 0) {
                ++refused;
                calendar.add(now, 1, due[i]);
                continue;
            }
            if (++granted % progress_step == 0) progress.advance(progress_step);
            if (issued[due[i].core] < each)
                ask(due[i].core, 1 + pattern.pause());
            else
                occupied += now + 1;
        }
    }

    Result result;
    result.workload = "traffic";
    result.machine = machine;
    result.tp = now;
    result.t1 = result.work = occupied - refused;
    result.ops[Op::load] = result.cycles.issuing = grants;
    result.cycles.waiting = result.work - grants;
    result.cycles.memory = refused;
    result.cycles.imbalance = checked_multiply(machine.cores, now) - occupied;
    result.span = std::ranges::max(unstalled);
    if (arguments.given("stride") && arguments.text("pattern") != "stride")
        result.notes.emplace_back("--stride has an effect only with --pattern stride.");
    result.results = {{"grant_probability", static_cast<double>(grants) / static_cast<double>(grants + refused)},
                      {"grants_per_cycle", static_cast<double>(grants) / static_cast<double>(now)}};
    return result;
}

}  // namespace spansim
