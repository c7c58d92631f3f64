#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "isa/support/text.hpp"
#include "sim/settings.hpp"

namespace spansim {
namespace {

std::uint64_t banks_for(std::uint64_t cores, double banks_per_core) {
    constexpr double rounding_error = 1e-12;  // 1.1 banks for each of 50 cores are 55, not 56
    const auto banks =
        static_cast<std::uint64_t>(std::ceil(static_cast<double>(cores) * banks_per_core * (1 - rounding_error)));
    if (banks > most_banks)
        throw InputError(fmt::format("memory.banks_per_core: {} for {} cores makes {} banks, expected at most {}",
                                     banks_per_core, with_commas(cores), with_commas(banks),
                                     with_commas(most_banks)));
    return banks;
}

void check_network(const MemorySettings& memory, std::uint64_t cores) {
    if (memory.banks == 0 || memory.network == Network::crossbar) return;
    const std::string_view network = network_names[static_cast<std::size_t>(memory.network)];
    if (!std::has_single_bit(memory.banks))
        throw InputError(
            fmt::format("memory.banks: found {}, expected a power of two, because memory.network = {} "
                        "routes on the bits of a bank's number",
                        memory.banks, network));
    if (memory.banks < cores)
        throw InputError(
            fmt::format("memory.banks: found {}, expected at least the {} cores, because "
                        "memory.network = {} has only as many inputs as banks",
                        memory.banks, cores, network));
}

}  // namespace

Machine resolved(Machine machine) {
    PerOp<Cycles>& latency = machine.core.latency;
    if (latency[Op::fpfma] == 0) latency[Op::fpfma] = latency[Op::fpmult] + latency[Op::fpadd];
    if (machine.core.branch_not_taken == 0) machine.core.branch_not_taken = latency[Op::branch];
    for (const OpInfo& entry : op_table) {
        const bool iterative = entry.op == Op::fpdiv || entry.op == Op::fxdiv || entry.op == Op::fpsqrt;
        Cycles& interval = machine.core.interval[entry.op];
        if (interval == 0) interval = iterative ? machine.core.latency[entry.op] : 1;
    }
    if (machine.memory.banks_per_core != 0)
        machine.memory.banks = banks_for(machine.cores, machine.memory.banks_per_core);
    check_network(machine.memory, machine.cores);
    return machine;
}

}  // namespace spansim
