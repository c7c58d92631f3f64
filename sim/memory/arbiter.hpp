#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/machine/machine.hpp"
#include "sim/memory/request.hpp"

namespace spansim {

/// The network and the banks: which of one cycle's requests are granted. Each bank and switch output passes the
/// first request at or after its round-robin pointer, and moves the pointer past it. The order of the requests
/// changes nothing.
class Arbiter {
public:
    /// For a resolved machine with banks. Throws InputError if it has too many cores or banks.
    explicit Arbiter(const Machine& machine);

    /// Puts every pointer back at 0.
    void reset();

    /// Calls one of `granted` and `refused` with each request and its bank.
    template <class Granted, class Refused>
    [[gnu::always_inline]] void arbitrate(std::span<const Request> requests, const Granted& granted,
                                          const Refused& refused) {
        next_round();
        if (stages_.empty()) return cross_crossbar(requests, granted, refused);
        cross_butterfly(requests);
        for (std::uint32_t i = 0; i < requests.size(); ++i) {
            std::uint32_t carrier = carriers_[i];
            while (carriers_[carrier] != carrier) carrier = carriers_[carrier];
            if (carrier != blocked)
                granted(requests[i], asked_banks_[i]);
            else
                refused(requests[i], asked_banks_[i]);
        }
    }

private:
    /// A bank or a switch output. A claim packs (round, nearness to the pointer, request), so the greatest wins
    /// and those of past rounds need no clearing.
    struct Output {
        std::uint64_t best_claim = 0;
        std::uint32_t last_port = ~std::uint32_t{0};  ///< the pointer is just past it

        void claim(std::uint64_t round_and_request, std::uint32_t port) {
            const std::uint32_t nearness = (last_port - port) << 16;
            best_claim = std::max(best_claim, round_and_request | nearness);
        }
        std::uint32_t winner() const { return best_claim & 0xffff; }
    };

    /// (address / interleave) mod banks, with no division where both are powers of two.
    struct BankMap {
        std::uint64_t interleave, banks;
        int shift = 0;
        bool powers_of_two = false;

        std::uint32_t by_shifting(Request request) const { return request.bits >> shift & (banks - 1); }
        std::uint32_t operator()(Request request) const {
            return powers_of_two ? by_shifting(request) : request.address() / interleave % banks;
        }
    };

    /// A column of switches. The link out of it is a request's input with the bits of `routed` taken from its bank.
    struct Stage {
        std::uint32_t port_shift = 0;
        std::uint32_t routed = 0;
    };

    static constexpr std::uint32_t blocked = most_arbitrated_cores;
    static constexpr std::uint64_t one_round = std::uint64_t{1} << 32;

    void next_round() {
        round_ += one_round;
        if (round_ == 0)
            for (Output& output : outputs_) output.best_claim = 0;
    }

    template <class Granted, class Refused>
    [[gnu::always_inline]] void cross_crossbar(std::span<const Request> requests, const Granted& granted,
                                               const Refused& refused) {
        Output* const outputs = outputs_.data();
        std::uint32_t* const asked_banks = asked_banks_.data();
        const auto claim_all = [&](const auto bank_of) {
            const std::uint64_t round = round_;
            // Cores in step ask for one bank in turn. A copy in registers spares each the wait for the last's
            // store.
            std::uint32_t held_bank = 0;
            Output held = outputs[held_bank];
            for (std::size_t i = 0; i < requests.size(); ++i) {
                const Request request = requests[i];
                if (const std::uint32_t bank = asked_banks[i] = bank_of(request); bank != held_bank) {
                    outputs[held_bank].best_claim = held.best_claim;
                    held = outputs[held_bank = bank];
                }
                held.claim(round + i, request.core());
            }
            outputs[held_bank].best_claim = held.best_claim;
        };
        if (map_.powers_of_two)
            claim_all([map = map_](Request request) { return map.by_shifting(request); });
        else
            claim_all(map_);

        for (std::size_t i = 0; i < requests.size(); ++i) {
            const Request request = requests[i];
            const std::uint32_t bank = asked_banks[i];
            const Request winner = requests[outputs[bank].winner()];
            if (request.goes_with(winner)) [[likely]] {
                outputs[bank].last_port = winner.core();
                granted(request, bank);
            } else {
                refused(request, bank);
            }
        }
    }

    /// Leaves in `carriers_`, for each request: itself if it reached its bank, the one that it joined, or
    /// `blocked`.
    void cross_butterfly(std::span<const Request> requests);

    struct Traveller {
        std::uint32_t input, bank, request;
    };

    BankMap map_;
    std::uint64_t round_ = 0;
    std::vector<Output> outputs_;                        ///< by stage, then link
    std::vector<Stage> stages_;                          ///< none for a crossbar
    std::vector<std::uint32_t> inputs_;                  ///< by core
    std::vector<std::uint32_t> asked_banks_, carriers_;  ///< by request
    std::vector<Traveller> travellers_;
};

}  // namespace spansim
