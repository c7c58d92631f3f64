#include "sim/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

constexpr std::uint64_t million = 1'000'000;
constexpr std::uint64_t most_bytes_apart = std::uint64_t{1} << 30;

/// A kind of value: how to describe, read and show it.
template <class T>
struct Kind {
    std::string expected;
    std::function<std::optional<T>(std::string_view)> read;
    std::function<SettingValue(const T&)> show;
};

Kind<std::uint64_t> whole(std::uint64_t least, std::uint64_t most, std::uint64_t step = 1,
                          decltype(&parse_whole) parse = parse_whole) {
    return {fmt::format("a {} from {} to {}", step == 1 ? "whole number" : fmt::format("multiple of {}", step),
                        least, with_commas(most)),
            [=](std::string_view text) -> std::optional<std::uint64_t> {
                const auto number = static_cast<std::uint64_t>(parse(text).value_or(-1));
                if (number < least || number > most || number % step != 0) return std::nullopt;
                return number;
            },
            [](std::uint64_t value) { return static_cast<std::int64_t>(value); }};
}

Kind<std::uint64_t> bytes(std::uint64_t least, std::uint64_t most, std::uint64_t step = 1) {
    auto kind = whole(least, most, step, parse_bytes);
    kind.expected += ", or a size in KiB, MiB or GiB";
    return kind;
}

Kind<std::uint64_t> zero_or(Kind<std::uint64_t> kind) {
    kind.expected = "0, or " + kind.expected;
    kind.read = [read = kind.read](std::string_view text) { return parse_whole(text) == 0 ? 0 : read(text); };
    return kind;
}

Kind<std::uint64_t> power_of_two(std::uint64_t least, std::uint64_t most) {
    auto kind = whole(least, most);
    kind.expected = fmt::format("a power of two from {} to {}", least, most);
    kind.read = [read = kind.read](std::string_view text) {
        const auto number = read(text);
        return std::has_single_bit(number.value_or(0)) ? number : std::nullopt;
    };
    return kind;
}

Kind<double> number(double least, std::uint64_t most) {
    return {fmt::format("a number from {} to {}", least, with_commas(most)),
            [=](std::string_view text) -> std::optional<double> {
                const auto value = parse_number(text);
                if (value && *value >= least && *value <= static_cast<double>(most)) return std::abs(*value);
                return std::nullopt;
            },
            [](double value) { return value; }};
}

Kind<std::optional<double>> or_none(const Kind<double>& kind) {
    using Value = std::optional<double>;
    return {kind.expected + ", or none",
            [read = kind.read](std::string_view text) -> std::optional<Value> {
                if (lower_case(text) == "none") return std::make_optional(Value{});
                if (const Value value = read(text)) return std::make_optional(value);
                return std::nullopt;
            },
            [](const Value& value) { return value ? SettingValue{*value} : SettingValue{}; }};
}

/// `names` are in the order of T's values.
template <class T, std::size_t Count>
Kind<T> one_of(const std::array<std::string_view, Count>& names) {
    std::string expected(names[0]);
    for (std::size_t i = 1; i < Count; ++i) expected += fmt::format("{} {}", i + 1 < Count ? "," : " or", names[i]);
    return {expected,
            [=](std::string_view text) -> std::optional<T> {
                const auto found = std::ranges::find(names, lower_case(text));
                if (found == names.end()) return std::nullopt;
                return static_cast<T>(found - names.begin());
            },
            [=](T value) { return std::string(names[static_cast<std::size_t>(value)]); }};
}

Kind<bool> flag() {
    auto kind = one_of<bool>(std::array<std::string_view, 2>{"false", "true"});
    kind.show = [](bool value) { return value; };
    return kind;
}

std::optional<DispatchRate> read_rate(std::string_view text) {
    if (const auto dispatches = whole(0, most_cores).read(text)) return DispatchRate{*dispatches, 1};
    const auto parts = split(text, "/");
    const double period = parts.size() == 2 && parts[0] == "1" ? parse_number(parts[1]).value_or(0)
                                                               : 1 / parse_number(text).value_or(-1);
    if (period >= 1 && period <= million && std::abs(period - std::round(period)) < 1e-9)
        return DispatchRate{1, static_cast<Cycles>(std::round(period))};
    return std::nullopt;
}

Kind<DispatchRate> rate() {
    return {fmt::format("{}, or 1/k for a whole k up to {}", whole(0, most_cores).expected, with_commas(million)),
            read_rate, [](const DispatchRate& value) -> SettingValue {
                if (value.period > 1) return fmt::format("1/{}", value.period);
                return static_cast<std::int64_t>(value.dispatches);
            }};
}

/// `field` gives the value's place in a machine.
template <class T, class Field>
Setting entry(const std::string& key, std::string help, const Kind<T>& kind, Field field) {
    return {key, std::move(help), kind.expected, [=](const Machine& machine) { return kind.show(field(machine)); },
            [=](Machine& machine, std::string_view text) {
                const std::optional<T> value = kind.read(trim(text));
                if (!value)
                    throw InputError(
                        fmt::format("{}: found {}, expected {}", key, quoted_excerpt(text), kind.expected));
                field(machine) = *value;
            }};
}

/// A stated number of banks replaces one that follows the cores.
Setting replacing_banks_per_core(Setting banks) {
    banks.set = [set = banks.set](Machine& machine, std::string_view text) {
        set(machine, text);
        machine.memory.banks_per_core = 0;
    };
    return banks;
}

// clang-format off
#define FIELD(path) ([](auto& machine) -> auto& { return machine.path; })

/// Keys of one section stand together, after those of none.
std::vector<Setting> make_table() {
    std::vector<Setting> table;
    const auto add = [&](const std::string& key, const std::string& help, const auto& kind, auto field) {
        table.push_back(entry(key, help, kind, field));
    };
    const auto add_for_each_op = [&](std::string_view section, std::string_view help, const auto& kind, auto field) {
        for (const OpInfo& op : op_table)
            add(fmt::format("{}.{}", section, op.name), fmt::format("{}: {}", help, op.description), kind,
                [field, id = op.op](auto& machine) -> auto& { return field(machine)[id]; });
    };
    const auto amount = or_none(number(0, million * million));

    add("cores", "simulated cores", whole(1, most_cores), FIELD(cores));
    add("clock_mhz", "the clock, which turns cycles into seconds", or_none(number(0.001, million)), FIELD(clock_mhz));

    add_for_each_op("latency", "cycles from issue to result", whole(1, million), FIELD(core.latency));
    table.pop_back();  // fpfma, the last operation, is the only one whose latency has a default
    add("latency.fpfma", "cycles from issue to result: fused multiply-add (0: those of fpmult and fpadd together)",
        whole(0, million), FIELD(core.latency[Op::fpfma]));
    add("latency.branch_not_taken", "cycles of a branch that is not taken (0: as latency.branch)",
        whole(0, million), FIELD(core.branch_not_taken));
    add_for_each_op("interval", "cycles between issues to its unit (0: the default)",
                    whole(0, million), FIELD(core.interval));

    add("core.pipeline", "whether a core runs one instruction at a time or overlaps them",
        one_of<Pipeline>(pipeline_names), FIELD(core.pipeline));
    add("core.unroll", "iterations of an innermost counted loop that share one loop overhead",
        whole(1, 64), FIELD(core.unroll));
    add("core.ordered_writeback", "whether an instruction waits so as not to end before an earlier one",
        flag(), FIELD(core.ordered_writeback));
    add("core.loops", "what a loop costs: a compare and a branch, a branch that compares, or only its set-up",
        one_of<Loops>(loops_names), FIELD(core.loops));
    add("core.addressing", "what moving a pointer costs: nothing, an add, or nothing because the access does the add",
        one_of<Addressing>(addressing_names), FIELD(core.addressing));
    add("core.fma", "whether a multiply joins the add or subtract that is its only use", flag(), FIELD(core.fma));
    add("core.simd", "bytes in a vector register (0: no vectors)", zero_or(power_of_two(4, 128)), FIELD(core.simd));
    add("core.registers", "float registers, and as many integer ones (0: no limit)",
        zero_or(whole(4, 1024)), FIELD(core.registers));
    add("core.reorder", "whether the compiler schedules each straight run of instructions", flag(), FIELD(core.reorder));
    add("core.one_fpu", "whether all float operations share one unit", flag(), FIELD(core.one_fpu));

    add("scheduler.policy", "which ready task goes first, and to which core",
        one_of<Policy>(policy_names), FIELD(scheduler.policy));
    add("scheduler.grain", "the most instances in one dispatch", whole(1, 1000 * million), FIELD(scheduler.grain));
    add("scheduler.latency", "cycles for which a core is held before each dispatch starts",
        whole(0, million), FIELD(scheduler.latency));
    add("scheduler.rate", "dispatches a cycle (0: no limit)", rate(), FIELD(scheduler.rate));
    add("scheduler.barrier", "cycles from a task's end until its successors are ready",
        whole(0, million), FIELD(scheduler.barrier));

    table.push_back(replacing_banks_per_core(
        entry("memory.banks", "banks of the shared memory (0: ideal memory)", whole(0, most_banks), FIELD(memory.banks))));
    add("memory.banks_per_core", "unless 0, the banks are this many times the cores, rounded up",
        number(0, 1024), FIELD(memory.banks_per_core));
    add("memory.interleave", "consecutive bytes in one bank", bytes(4, most_bytes_apart, 4), FIELD(memory.interleave));
    add("memory.padding", "bytes between arrays", bytes(0, most_bytes_apart), FIELD(memory.padding));
    add("memory.size", "bytes on the chip; a job that needs more lies off chip (0: no limit)",
        bytes(0, std::uint64_t{1} << 50), FIELD(memory.size));
    add("memory.line", "bytes that move on or off the chip together", bytes(4, 65536, 4), FIELD(memory.line));
    add("memory.ways", "lines in a set (0: all lines form a single set)", whole(0, 65536), FIELD(memory.ways));
    add("memory.multicast", "whether reads of one word are granted together", flag(), FIELD(memory.multicast));
    add("memory.network", "what joins cores to banks", one_of<Network>(network_names), FIELD(memory.network));
    add("memory.arbiter", "how a bank chooses among the cores that ask for it",
        one_of<Arbitration>(arbitration_names), FIELD(memory.arbiter));

    add("offchip.bandwidth", "bytes a cycle to and from off-chip memory", number(0.001, million), FIELD(offchip.bandwidth));
    add("offchip.latency", "cycles from a line's transfer until it can be used", whole(0, million), FIELD(offchip.latency));
    add("offchip.lookahead", "lines that a core keeps on their way ahead of their use",
        whole(0, 4096), FIELD(offchip.lookahead));

    add_for_each_op("energy", "picojoules an operation", amount, FIELD(energy.op));
    add("energy.access", "picojoules that memory spends on a load or store", amount, FIELD(energy.access));
    add("energy.idle", "picojoules an idle core-cycle", amount, FIELD(energy.idle));
    add("energy.stall", "picojoules a stalled, waiting or held core-cycle (none: as energy.idle)",
        amount, FIELD(energy.stall));
    add("energy.offchip", "picojoules a byte to or from off-chip memory", amount, FIELD(energy.offchip));
    add("energy.leakage", "picojoules a cycle for each square millimetre", amount, FIELD(energy.leakage));

    add("area.core", "square millimetres a core", amount, FIELD(area.core));
    add("area.bank", "square millimetres a bank", amount, FIELD(area.bank));
    add("area.memory", "square millimetres a MiB of memory.size", amount, FIELD(area.memory));
    return table;
}

#undef FIELD
// clang-format on

}  // namespace

std::span<const Setting> settings() {
    static const std::vector<Setting> table = make_table();
    return table;
}

const Setting* find_setting(std::string_view key) {
    const auto found = std::ranges::find(settings(), lower_case(trim(key)), &Setting::key);
    return found == settings().end() ? nullptr : &*found;
}

const Setting& setting(std::string_view key) {
    if (const Setting* found = find_setting(key)) return *found;
    std::vector<std::string> keys;
    for (const Setting& known : settings()) keys.push_back(known.key);
    const std::string near = suggestion(key, keys);
    throw InputError(fmt::format("unknown setting {}{}", quoted_excerpt(key),
                                 near.empty() ? "; expected one that 'show machine' lists" : near));
}

std::string why_inert(const Setting& setting, const Machine& machine) {
    const std::string_view key = setting.key;
    if (machine.core.pipeline == Pipeline::serial &&
        (key.starts_with("interval.") || key == "core.ordered_writeback" || key == "core.reorder" ||
         key == "core.one_fpu"))
        return "a serial core runs one instruction at a time; set core.pipeline=inorder";
    if (machine.memory.banks == 0 && machine.memory.banks_per_core == 0 &&
        (key == "memory.interleave" || key == "memory.multicast" || key == "memory.network" ||
         key == "memory.arbiter" || key == "area.bank"))
        return "ideal memory has no banks; set memory.banks";
    if (!machine.core.fma && key.ends_with(".fpfma")) return "no multiply is fused with an add; set core.fma=true";
    if (machine.memory.size == 0 && (key.starts_with("offchip.") || key == "memory.line" || key == "memory.ways" ||
                                     key == "energy.offchip" || key == "area.memory"))
        return "the memory on the chip has no stated size; set memory.size";
    if (machine.scheduler.policy == Policy::static_blocks && key == "scheduler.grain")
        return "the static policy gives each core its whole share as one dispatch";
    return "";
}

}  // namespace spansim
