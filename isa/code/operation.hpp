#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "isa/support/checked.hpp"

namespace spansim {

/// What an instruction is charged as. A machine gives each of these a latency.
enum class Op : std::uint8_t {
    fpmult,
    fpadd,
    fpdiv,
    load,
    store,
    fxmult,
    fxadd,
    branch,
    fpmove,
    fxdiv,
    fpsqrt,
    convert,
    fpfma  ///< No kernel has one: only a core with core.fma makes them, from a multiply and an add.
};

struct OpInfo {
    Op op;
    std::string_view name;
    std::string_view description;
    int flops;  ///< the floating-point operations that it counts as
};

/// In the order of `Op`.
inline constexpr std::array op_table{
    OpInfo{Op::fpmult, "fpmult", "float multiply", 1},
    OpInfo{Op::fpadd, "fpadd", "float add, subtract, compare, max or min", 1},
    OpInfo{Op::fpdiv, "fpdiv", "float divide", 1},
    OpInfo{Op::load, "load", "load from memory", 0},
    OpInfo{Op::store, "store", "store to memory", 0},
    OpInfo{Op::fxmult, "fxmult", "integer multiply", 0},
    OpInfo{Op::fxadd, "fxadd", "integer add, subtract, compare, select, move, logic or shift", 0},
    OpInfo{Op::branch, "branch", "branch, taken or not", 0},
    OpInfo{Op::fpmove, "fpmove", "float move, constant, select, negate or abs", 0},
    OpInfo{Op::fxdiv, "fxdiv", "integer divide or remainder", 0},
    OpInfo{Op::fpsqrt, "fpsqrt", "float square root", 1},
    OpInfo{Op::convert, "convert", "conversion between integer and float", 0},
    OpInfo{Op::fpfma, "fpfma", "fused float multiply-add, under core.fma", 2},
};

constexpr const OpInfo& info(Op op) { return op_table[static_cast<std::size_t>(op)]; }

constexpr std::optional<Op> op_named(std::string_view name) {
    for (const auto& entry : op_table)
        if (entry.name == name) return entry.op;
    return std::nullopt;
}

/// One value for each operation.
template <class T>
struct PerOp {
    std::array<T, op_table.size()> values{};

    constexpr T& operator[](Op op) { return values[static_cast<std::size_t>(op)]; }
    constexpr const T& operator[](Op op) const { return values[static_cast<std::size_t>(op)]; }
    bool operator==(const PerOp&) const = default;
};

using OpCounts = PerOp<std::uint64_t>;

/// sum += counts x times
inline void add_counts(OpCounts& sum, const OpCounts& counts, std::uint64_t times = 1) {
    for (const auto& entry : op_table)
        sum[entry.op] = checked_add(sum[entry.op], checked_multiply(counts[entry.op], times));
}

inline std::uint64_t total(const OpCounts& counts) {
    std::uint64_t sum = 0;
    for (const auto count : counts.values) sum = checked_add(sum, count);
    return sum;
}

/// What starts every loop iteration and every instance of a duplicable task: increment, compare, branch.
inline constexpr std::array loop_overhead{Op::fxadd, Op::fxadd, Op::branch};

}  // namespace spansim
