#include "sim/memory/arbiter.hpp"

#include <fmt/format.h>

#include <bit>

#include "isa/support/text.hpp"

namespace spansim {

Arbiter::Arbiter(const Machine& machine) : map_{machine.memory.interleave, machine.memory.banks} {
    const std::uint64_t banks = map_.banks;
    if (machine.cores > most_arbitrated_cores)
        throw InputError(fmt::format("cores: found {}, expected at most {} with banked memory",
                                     with_commas(machine.cores), with_commas(most_arbitrated_cores)));
    if (banks > most_arbitrated_banks)
        throw InputError(fmt::format("memory.banks: found {}, expected at most {}", with_commas(banks),
                                     with_commas(most_arbitrated_banks)));
    map_.shift = std::countr_zero(map_.interleave * Request::one_byte);
    map_.powers_of_two = std::has_single_bit(banks) && std::has_single_bit(map_.interleave);
    asked_banks_.resize(machine.cores);
    if (machine.memory.network != Network::crossbar) {
        const auto bits = static_cast<std::uint32_t>(std::countr_zero(banks));
        const std::uint32_t digit = machine.memory.network == Network::butterfly4 ? 2 : 1;
        for (std::uint32_t done = 0; done < bits;) {
            const std::uint32_t width = (bits - done) % digit == 0 ? digit : 1;
            const std::uint32_t inputs_behind = 1U << (done + width);
            // A switch with only one core behind it refuses nothing.
            if (inputs_behind > banks / machine.cores) stages_.push_back({done, inputs_behind - 1});
            done += width;
        }
        for (std::uint64_t core = 0; core < machine.cores; ++core)
            inputs_.push_back(static_cast<std::uint32_t>(core * banks / machine.cores));
        carriers_.assign(blocked + 1, blocked);
        travellers_.resize(machine.cores);
    }
    outputs_.resize(banks * std::max<std::size_t>(stages_.size(), 1));
}

void Arbiter::reset() { std::fill(outputs_.begin(), outputs_.end(), Output{}); }

void Arbiter::cross_butterfly(std::span<const Request> requests) {
    Traveller* const travellers = travellers_.data();
    std::uint32_t* const carriers = carriers_.data();
    const std::uint64_t round = round_;
    std::size_t count = requests.size();
    for (std::uint32_t i = 0; i < count; ++i)
        travellers[i] = {inputs_[requests[i].core()], asked_banks_[i] = map_(requests[i]), i};

    Output* links = outputs_.data();
    for (const Stage stage : stages_) {
        const auto link_of = [&](const Traveller& traveller) -> Output& {
            return links[(traveller.input & ~stage.routed) | (traveller.bank & stage.routed)];
        };
        for (const Traveller& traveller : std::span(travellers, count))
            link_of(traveller).claim(round + traveller.request, traveller.input >> stage.port_shift);

        // Who wins is as good as random, so this loop is written without branches.
        std::size_t passed = 0;
        for (const Traveller traveller : std::span(travellers, count)) {
            Output& link = link_of(traveller);
            const std::uint32_t winner = link.winner();
            link.last_port = inputs_[requests[winner].core()] >> stage.port_shift;
            const std::uint32_t joins = requests[traveller.request].goes_with(requests[winner]) ? 1 : 0;
            carriers[traveller.request] = blocked - joins * (blocked - winner);
            travellers[passed] = traveller;
            passed += winner == traveller.request ? 1 : 0;
        }
        count = passed;
        links += map_.banks;
    }
}

}  // namespace spansim
