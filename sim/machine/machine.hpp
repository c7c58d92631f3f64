#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "isa/record/recording.hpp"

namespace spansim {

inline constexpr std::uint64_t most_cores = std::uint64_t{1} << 20;
inline constexpr std::uint64_t most_banks = 4 * most_cores;

enum class Pipeline : std::uint8_t { serial, inorder };
inline constexpr std::array<std::string_view, 2> pipeline_names{"serial", "inorder"};

enum class Network : std::uint8_t { crossbar, butterfly2, butterfly4 };
inline constexpr std::array<std::string_view, 3> network_names{"crossbar", "butterfly2", "butterfly4"};

enum class Loops : std::uint8_t { compare, fused, hardware };
inline constexpr std::array<std::string_view, 3> loops_names{"compare", "fused", "hardware"};

enum class Addressing : std::uint8_t { free, offset, post_increment };
inline constexpr std::array<std::string_view, 3> addressing_names{"free", "offset", "post-increment"};

enum class Arbitration : std::uint8_t { round_robin, tree };
inline constexpr std::array<std::string_view, 2> arbitration_names{"round-robin", "tree"};

struct CoreSettings {
    PerOp<Cycles> latency;        ///< 0 for fpfma: the default, which is that of fpmult plus that of fpadd
    Cycles branch_not_taken = 0;  ///< 0: the default, which is the latency of a taken branch
    PerOp<Cycles> interval;       ///< 0: the default, which is 1, or the whole latency for divides and square root
    Pipeline pipeline = Pipeline::serial;
    std::uint64_t unroll = 1;
    bool ordered_writeback = false;
    Loops loops = Loops::compare;
    Addressing addressing = Addressing::free;
    bool fma = false;
    std::uint64_t simd = 0;       ///< bytes in a vector register; 0: no vectors
    std::uint64_t registers = 0;  ///< float registers, and as many integer ones; 0: no limit
    bool reorder = true;
    bool one_fpu = false;

    bool operator==(const CoreSettings&) const = default;
};

/// At most `dispatches` in a cycle, in cycles at least `period` apart. One of the two is 1; 0 dispatches is no
/// limit.
struct DispatchRate {
    std::uint64_t dispatches = 0;
    Cycles period = 1;

    bool operator==(const DispatchRate&) const = default;
};

struct SchedulerSettings {
    Policy policy = Policy::list;
    std::uint64_t grain = 1;
    Cycles latency = 0;
    DispatchRate rate;
    Cycles barrier = 0;  ///< from a task's end until its successors are ready
    bool free_locks =
        false;  ///< no core waits for a lock; not a setting, but a way to find what that waiting costs

    bool operator==(const SchedulerSettings&) const = default;
};

struct MemorySettings {
    std::uint64_t banks = 0;    ///< 0: ideal memory
    double banks_per_core = 0;  ///< if not 0, resolving the machine sets `banks` from it
    std::uint64_t interleave = 4;
    std::uint64_t padding = 0;
    std::uint64_t size = 0;  ///< bytes on the chip; 0: no limit
    std::uint64_t line = 64;
    std::uint64_t ways = 8;  ///< lines in a set; 0: a single set
    bool multicast = true;
    Network network = Network::crossbar;
    Arbitration arbiter = Arbitration::round_robin;

    bool operator==(const MemorySettings&) const = default;
};

struct OffchipSettings {
    double bandwidth = 8;  ///< bytes a cycle
    Cycles latency = 100;
    std::uint64_t lookahead = 0;  ///< lines that a core keeps on their way ahead of their use

    bool operator==(const OffchipSettings&) const = default;
};

/// Picojoules.
struct EnergySettings {
    PerOp<std::optional<double>> op;
    std::optional<double> access;
    std::optional<double> idle;
    std::optional<double> stall;    ///< none: as `idle`
    std::optional<double> offchip;  ///< for each byte
    std::optional<double> leakage;  ///< for each cycle and square millimetre
};

struct AreaSettings {
    std::optional<double> core;
    std::optional<double> bank;
    std::optional<double> memory;  ///< for each MiB
};

struct Machine {
    std::string name;
    std::uint64_t cores = 1;
    CoreSettings core;
    SchedulerSettings scheduler;
    MemorySettings memory;
    OffchipSettings offchip;
    std::optional<double> clock_mhz;
    EnergySettings energy;
    AreaSettings area;
};

/// Whether a run's time on this machine can depend on the addresses that it touches.
inline bool needs_addresses(const Machine& machine) {
    return machine.memory.banks != 0 || machine.memory.size != 0;
}

}  // namespace spansim
