#pragma once

// RV32 code, as objdump lists it, turned into streams of instructions and timed on our cores and memory.

#include <map>
#include <string>
#include <vector>

#include "sim/lower/core_code.hpp"
#include "sim/machine/machine.hpp"

namespace spansim::test {

/// An instruction that a core ran. Addresses from `first_shared_address` on are in the banks.
struct ListedStep {
    Op op = Op::fxadd;
    std::uint8_t result = 0;
    std::array<std::uint8_t, 4> reads{};
    bool taken = false;
    std::uint32_t address = 0;
};

inline constexpr std::uint32_t first_shared_address = 0x100000;

class Rv32Listing {
public:
    explicit Rv32Listing(std::string_view text);

    /// What a call with two arguments runs before its return. Only integers are computed. A shared word that is
    /// loaded as an integer holds a hash of its place from `data`, mod 512.
    std::vector<ListedStep> call(const std::string& function, std::uint32_t a0, std::uint32_t a1,
                                 std::uint32_t data) const;

private:
    struct Line {
        std::string mnemonic;
        std::vector<std::uint8_t> registers;  ///< in the order written; 0 is `zero`
        std::int64_t constant = 0;
    };

    std::uint8_t register_number(std::string_view name);

    std::map<std::string, std::uint8_t, std::less<>> registers_{{"zero", 0}, {"a0", 1}, {"a1", 2}, {"sp", 3}};
    std::map<std::string, std::uint32_t> functions_;
    std::map<std::uint32_t, Line> lines_;
};

struct ClusterRun {
    Cycles cycles = 0;  ///< until the last core could issue its return
    std::uint64_t refused = 0;
};

/// All cores start in cycle 0.
ClusterRun run_streams(const std::vector<std::vector<ListedStep>>& streams, const Machine& machine);

}  // namespace spansim::test
