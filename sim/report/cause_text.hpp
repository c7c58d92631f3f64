#pragma once

// A result's causes in words. All of it is plain text that may hold users' names.

#include <span>
#include <string>
#include <string_view>

#include "sim/result.hpp"

namespace spansim {

/// The cause that costs most, the step that it costs most, what the run would gain without it, and what to try.
/// The result must have its causes.
std::string limit_sentence(const Result& result);

/// The causes that cost at least 1% of TP, the greatest first.
std::span<const CauseCost> notable_causes(const Result& result);

/// The name that JSON uses, such as "too_few".
std::string_view cause_key(Cause cause);

/// Such as "too few instances" or "the scheduler's rate".
std::string cause_name(const Result& result, const CauseCost& cost);

/// What removes the cause, such as "with a free scheduler".
std::string removal_text(const CauseCost& cost);

/// Whether the saving is that of an exact timing.
inline bool is_exact(const Result& result, const CauseCost& cost) { return cost.timed && !result.estimated; }

/// The result's TP over another, such as "1.024x".
std::string gain_text(const Result& result, Cycles other_tp);

/// The step that the cause costs most; null if the result has no steps.
const StepResult* worst_step(const Result& result, const CauseCost& cost);

/// What most of the time of the steps at these positions goes to, such as "off-chip bandwidth (83.0% of its time)".
std::string main_cause(const Result& result, std::span<const std::size_t> steps);

}  // namespace spansim
