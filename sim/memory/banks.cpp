// The banks and the network before them. Bank conflicts are decided here.

#include <algorithm>

#include "sim/memory/arbiter.hpp"
#include "sim/memory/divisor.hpp"
#include "sim/memory/memory.hpp"

namespace spansim {
namespace {

/// A column of switches. A request leaves it on the link whose number is its input's, with the bits of `routed`
/// taken from its bank's. The last stage's links are the banks, and a crossbar is that stage alone.
struct SwitchStage {
    std::uint32_t routed = ~0U;
    std::uint32_t port_shift = 0, port_mask = ~0U;  ///< these take a switch's port out of an input's number
    std::uint32_t first_link = 0;                   ///< among the links of all stages
};

/// A stage that has only one core behind each switch refuses nothing, and is left out.
std::vector<SwitchStage> butterfly_stages(const Machine& machine) {
    const auto banks = static_cast<std::uint32_t>(machine.memory.banks);
    const auto bits = static_cast<std::uint32_t>(std::countr_zero(banks));
    const std::uint32_t digit = machine.memory.network == Network::butterfly4 ? 2 : 1;
    std::vector<SwitchStage> stages;
    for (std::uint32_t done = 0; done < bits;) {
        const std::uint32_t width = (bits - done) % digit == 0 ? digit : 1;
        const std::uint32_t inputs_behind = 1U << (done + width);
        if (inputs_behind > banks / machine.cores)
            stages.push_back(
                {inputs_behind - 1, done, (1U << width) - 1, static_cast<std::uint32_t>(stages.size() * banks)});
        done += width;
    }
    return stages;
}

/// Each link passes one request a cycle. Under multicast, a read that loses to a read of the same word goes with
/// it.
class Banks final : public Memory {
public:
    Banks(const Machine& machine, MemoryCounts& counts)
        : settings_(machine.memory), interleave_(settings_.interleave), banks_(settings_.banks), counts_(counts) {
        const bool is_butterfly = settings_.network != Network::crossbar && machine.cores > 1;
        stages_ = is_butterfly ? butterfly_stages(machine) : std::vector<SwitchStage>(1);
        for (std::uint64_t core = 0; core < machine.cores; ++core)
            inputs_.push_back(
                static_cast<std::uint32_t>(is_butterfly ? core * settings_.banks / machine.cores : core));
        links_.resize(stages_.size() * settings_.banks);
    }

    void serve(Cycles /*now*/, std::span<const Request> requests, std::span<Cycles> waits) override {
        if (++round_ == 0) {
            for (Arbiter& link : links_) link.forget_round();
            round_ = 1;
        }
        if (routes_.size() < requests.size()) {
            routes_.resize(requests.size());
            losses_.resize(requests.size());
        }
        const std::span losses = settings_.arbiter == Arbitration::tree
                                     ? cross_network<Arbitration::tree>(requests, waits)
                                     : cross_network<Arbitration::round_robin>(requests, waits);
        // A read that went with another shares that one's fate in the later stages, so those are settled first.
        for (auto loss = losses.rbegin(); loss != losses.rend(); ++loss) {
            const Request& loser = requests[loss->request];
            const std::uint32_t winner = links_[loss->link].winner();
            const Cycles refused = goes_with(loser, requests[winner]) ? waits[winner] : 1;
            waits[loss->request] = refused;
            if (refused == 0) continue;
            ++counts_.by_bank[bank_of(loser, interleave_, banks_)].refused;
            ++counts_.by_array[loser.array].refused;
        }
    }

    std::optional<MemoryState> state() const override {
        MemoryState state{settings_.banks * settings_.interleave, settings_.multicast, {}};
        state.words.reserve(links_.size());
        for (const Arbiter& link : links_) state.words.push_back(link.pointer());
        return state;
    }

private:
    struct Route {
        std::uint32_t input, bank, request;
    };
    struct Loss {
        std::uint32_t request, link;
    };

    static std::uint32_t bank_of(const Request& request, const Divisor& interleave, const Divisor& banks) {
        return static_cast<std::uint32_t>(banks.remainder(interleave.quotient(request.address)));
    }

    bool goes_with(const Request& loser, const Request& winner) const {
        return settings_.multicast && loser.address / sizeof(Word) == winner.address / sizeof(Word) &&
               !loser.writes && !winner.writes;
    }

    /// Gives the requests that lost a link, stage by stage. It leaves `waits` at 0 for the others.
    template <Arbitration Rule>
    std::span<const Loss> cross_network(std::span<const Request> requests, std::span<Cycles> waits) {
        // These are copies, which the compiler can keep in registers across the stores below.
        const Divisor interleave = interleave_, banks = banks_;
        const std::uint32_t round = round_;
        const std::uint32_t* const inputs = inputs_.data();
        RequestCounts* const by_bank = counts_.by_bank.data();
        RequestCounts* const by_array = counts_.by_array.data();
        Arbiter* const links = links_.data();
        Route* const routes = routes_.data();
        Loss* end_of_losses = losses_.data();

        const auto claim = [&](const SwitchStage stage, const Route route) {
            const std::uint32_t link =
                stage.first_link + ((route.input & ~stage.routed) | (route.bank & stage.routed));
            const auto port = static_cast<std::uint16_t>(route.input >> stage.port_shift & stage.port_mask);
            const std::uint32_t loser = links[link].claim(Rule, round, port, route.request);
            if (loser != no_id) *end_of_losses++ = {loser, link};
        };
        const auto enter = [&](std::uint32_t i, std::uint32_t input) {
            const std::uint32_t bank = bank_of(requests[i], interleave, banks);
            ++by_bank[bank].asked;
            ++by_array[requests[i].array].asked;
            waits[i] = 0;
            return Route{input, bank, i};
        };
        if (settings_.network == Network::crossbar) {
            for (std::uint32_t i = 0; i < requests.size(); ++i) claim({}, enter(i, requests[i].core));
            return {losses_.data(), end_of_losses};
        }

        for (std::uint32_t i = 0; i < requests.size(); ++i) routes[i] = enter(i, inputs[requests[i].core]);
        std::size_t count = requests.size();
        for (const SwitchStage stage : stages_) {
            const Loss* const first_loss = end_of_losses;
            for (const Route route : std::span(routes, count)) claim(stage, route);
            if (first_loss == end_of_losses) continue;
            for (const Loss* loss = first_loss; loss != end_of_losses; ++loss) waits[loss->request] = 1;
            std::size_t passed = 0;
            for (const Route route : std::span(routes, count)) {
                routes[passed] = route;
                passed += 1 - waits[route.request];
            }
            count = passed;
        }
        return {losses_.data(), end_of_losses};
    }

    MemorySettings settings_;
    Divisor interleave_, banks_;
    MemoryCounts& counts_;
    std::vector<SwitchStage> stages_;
    std::vector<std::uint32_t> inputs_;  ///< by core
    std::vector<Arbiter> links_;
    std::uint32_t round_ = 0;
    std::vector<Route> routes_;
    std::vector<Loss> losses_;
};

}  // namespace

std::unique_ptr<Memory> make_banks(const Machine& machine, MemoryCounts& counts) {
    return std::make_unique<Banks>(machine, counts);
}

}  // namespace spansim
