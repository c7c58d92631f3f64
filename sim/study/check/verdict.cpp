#include "sim/study/check/verdict.hpp"

#include <fmt/format.h>

#include <cmath>

#include "isa/support/shell.hpp"
#include "isa/support/text.hpp"

namespace spansim {
namespace {

/// Settings that act only on fused multiply-adds or off-chip memory. A release that lacked them had neither.
bool is_new_and_inert(const std::string& key, const Record& before) {
    return !before.machine.contains(key) &&
           (key == "latency.fpfma" || key == "memory.line" || key == "memory.ways" || key.starts_with("offchip."));
}

/// The options that would undo what a new release did to a case's machine: a revised preset or default, or
/// off-chip memory where the record's release had none.
std::string options_to_restore(const Comparison& comparison, const Record& before, const Record& now) {
    std::string options;
    for (const ChangedSetting& change : comparison.machine_changes)
        if (find_setting(change.key) != nullptr && !is_new_and_inert(change.key, before))
            options += " --set " +
                       for_shell(change.key + "=" + (change.before.empty() ? "none" : as_typed(change.before)));
    if (!before.costs && now.costs && !now.costs->fits) options += " --set memory.size=0";
    return options;
}

/// Says what changed since the record, so that a new tool, machine or command is not taken for a new program.
std::vector<std::string> likely_causes(const Comparison& comparison, const LockedCase& before,
                                       const LockedCase& now) {
    auto causes = comparison.setting_lines();
    if (before.run != now.run)
        causes.push_back(fmt::format("the command changed: '{}' -> '{}'", before.run, now.run));
    if (before.version != now.version)
        causes.push_back(fmt::format("spansim changed: {} -> {}", before.version, now.version));
    // The compiler that is modelled follows the machine, so another machine may run other instructions.
    if (comparison.program_changed)
        causes.emplace_back(comparison.machine_changes.empty()
                                ? "the program changed: it runs other steps, instances or instructions"
                                : "other steps, instances or instructions ran");
    if (const std::string options = options_to_restore(comparison, before.record, now.record);
        !options.empty() && before.run == now.run && (before.version != now.version || !before.record.costs)) {
        causes.emplace_back("a release may revise presets and defaults; its changelog says how");
        causes.push_back("to time the machine as it was recorded, add this to the case's run:" + options);
    }
    if (causes.empty())
        causes.emplace_back(
            "the machine, the command and spansim's version are as recorded, so the program or its input changed");
    return causes;
}

/// `beside` is the number that it is set against, from which it must be told apart.
std::string bound_number(double number, double beside) {
    if (number >= 0 && number < 1e19 && number == std::floor(number))
        return with_commas(static_cast<std::uint64_t>(number));
    const std::string rounded = fmt::format("{:.6g}", number);
    return rounded != fmt::format("{:.6g}", beside) ? rounded : fmt::format("{}", number);
}

}  // namespace

std::vector<std::string> missed_bounds(const CheckCase& entry, const Result& result) {
    std::vector<std::string> lines;
    for (const Bound& bound : entry.bounds) {
        const bool is_least = bound.relation == Bound::Relation::at_least;
        const std::string key = (is_least ? "min_" : "max_") + bound.quantity.name();
        if (bound.is_met(result, key)) continue;
        const double value = bound.quantity.of(result, key);
        lines.push_back(fmt::format("{} {} is {} {} {}", bound.quantity.name(), bound_number(value, bound.limit),
                                    is_least ? "below" : "above", key, bound_number(bound.limit, bound.limit)));
    }
    return lines;
}

Verdict judge(const CheckCase& entry, const LockedCase* recorded, const LockedCase& now,
              const std::string& update_command) {
    using enum Verdict::Status;
    if (recorded == nullptr)
        return {entry.name, failed, {"no figures are recorded"}, {"to record them: " + update_command}};
    const Comparison comparison = compare(recorded->record, now.record, entry.allowance);
    Verdict verdict{
        entry.name, comparison.failures.empty() ? passed : failed, comparison.failures, {}, comparison.is_partial};
    for (const std::string& line : comparison.allowed) verdict.lines.push_back("allowed: " + line);
    if (!verdict.lines.empty()) verdict.advice = likely_causes(comparison, *recorded, now);
    if (verdict.status == failed) verdict.advice.push_back("to accept this: " + update_command);
    return verdict;
}

}  // namespace spansim
