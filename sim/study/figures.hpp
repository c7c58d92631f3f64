#pragma once

// The one table of scalar figures. JSON, CSV, --pareto, the reports and the manual all follow from it.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sim/result.hpp"

namespace spansim {

/// monostate: the result has no such figure, as with `seconds` on a machine without a clock.
using FigureValue = std::variant<std::monostate, bool, std::uint64_t, double>;

enum class Better : std::uint8_t { lower, higher };

enum class Style : std::uint8_t { count, amount, ratio, share, yes_no, bytes, seconds, picojoules, watts };

struct ScalarFigure {
    std::string_view name;
    std::string_view label;
    Style style;
    std::string_view explanation;
    Better better;
    FigureValue (*value)(const Result&);
    /// One of the four that add up to cores x tp. JSON holds them under "cycles".
    bool in_account = false;

    /// For people to read; empty if the result has no such figure.
    std::string text(const Result& result) const;
};

/// In the order of CSV's columns.
std::span<const ScalarFigure> figures();

/// Null if there is none.
const ScalarFigure* find_figure(std::string_view name);

/// True is 1.
std::optional<double> as_number(const FigureValue& value);

/// One of the workload's own results; of a list, such as the loss by epoch, the last entry.
std::optional<double> as_number(const Figure& figure);

/// The figure, numeric setting (such as "cores") or result of the workload that has this name, if any.
std::optional<double> number_named(const Result& result, std::string_view name);

/// Four significant digits, or a whole number with commas from 1,000 up.
std::string amount(double number);
/// Two decimals, or two significant digits for a ratio under 0.1.
std::string ratio_text(double ratio);
/// 0.977 as "97.7%". Only 0 is "0.0%", and only 1 is "100.0%".
std::string percent(double share);
/// Such as "2.998 MiB".
std::string byte_size(std::uint64_t bytes);

/// part / whole, and 0 where the whole is 0.
double fraction(std::uint64_t part, std::uint64_t whole);

/// Whether T1 itself pays for the scheduler or for memory, so that the speed-up over T1 hides that loss.
inline bool t1_has_overhead(const Result& result) { return result.t1 != result.work; }

/// Whether the machine's memory can hold up this job's cores.
inline bool can_stall(const Result& result) { return result.machine.memory.banks != 0 || result.uses_offchip; }

/// The share of running instances' cycles that memory stalls take.
double stalled(const CycleAccount& cycles);

/// The share of the run for which the channel to off-chip memory was busy.
double bandwidth_used(const Result& result);

/// The cycles for which a step's off-chip traffic holds the channel.
double channel_cycles(const StepResult& step, const Machine& machine);

/// The part of the run's TP that a step accounts for: its core-cycles over the cores. Those of all steps add up to
/// TP, which the steps' own `tp` do not where steps overlap.
double tp_share(const StepResult& step, std::uint64_t cores);

/// A step's T1 over its share of TP, and 1 where no cycle passed.
double speedup(const StepResult& step, std::uint64_t cores);

/// What steps can be totalled by. A step with an empty label belongs to no total.
using StepLabel = std::string_view (*)(const Step&);
inline std::string_view step_name(const Step& step) { return step.name; }
inline std::string_view step_phase(const Step& step) { return phase_names[static_cast<std::size_t>(step.phase)]; }
inline std::string_view step_group(const Step& step) { return step.group; }

/// The sum of `steps`, as a step of this name. Steps may overlap, so its `tp` is its `tp_share`, rounded up.
StepResult total_of(std::string name, std::span<const StepResult* const> steps, std::uint64_t cores);

/// The sum for each label, in order of first appearance.
std::vector<StepResult> totals_by(const Result& result, StepLabel label);

/// The positions of the `most` steps with the greatest shares of TP, the greatest first.
std::vector<std::size_t> costliest(std::span<const StepResult> steps, std::size_t most);

}  // namespace spansim
