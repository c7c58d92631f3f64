#include "sim/study/check/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

/// Calls `visit(key, before, after)` for each key of either map, with null for the side that lacks it.
template <class Map, class Visit>
void for_each_key(const Map& before, const Map& after, const Visit& visit) {
    for (const auto& [key, value] : before) {
        const auto match = after.find(key);
        visit(key, &value, match == after.end() ? nullptr : &match->second);
    }
    for (const auto& [key, value] : after)
        if (!before.contains(key)) visit(key, static_cast<const typename Map::mapped_type*>(nullptr), &value);
}

/// Such as "+5.88%"; empty where there is no such fraction.
std::string relative_change(double change, double before) {
    const double percentage = 100 * change / std::abs(before);
    if (!std::isfinite(percentage)) return "";
    return std::abs(percentage) < 100 ? fmt::format("{:+.3g}%", percentage) : fmt::format("{:+.0f}%", percentage);
}

std::vector<ChangedSetting> changes_between(const RecordedSettings& before, const RecordedSettings& after) {
    std::vector<ChangedSetting> changes;
    for_each_key(before, after, [&](const std::string& key, const std::string* old, const std::string* now) {
        if (old == nullptr || now == nullptr || *old != *now)
            changes.push_back({key, old != nullptr ? *old : "", now != nullptr ? *now : ""});
    });
    return changes;
}

using StepsByLine = std::map<std::int64_t, std::string_view>;

/// The names of the form FUNCTION:LINE, by function.
std::map<std::string_view, StepsByLine> steps_by_function(const std::vector<StepRecord>& steps) {
    std::map<std::string_view, StepsByLine> functions;
    for (const StepRecord& step : steps) {
        const std::string_view name = step.name;
        const auto colon = name.rfind(':');
        if (colon == std::string_view::npos) continue;
        if (const auto line = parse_integer(name.substr(colon + 1))) functions[name.substr(0, colon)][*line] = name;
    }
    return functions;
}

/// Any edit above a step that is named FUNCTION:LINE renames it. Where a function has as many such steps as before,
/// they are taken to be the same ones, in the order of their lines. This gives the earlier name of each.
std::map<std::string_view, std::string_view> earlier_names(const std::vector<StepRecord>& before,
                                                           const std::vector<StepRecord>& after) {
    std::map<std::string_view, std::string_view> names;
    for_each_key(steps_by_function(before), steps_by_function(after),
                 [&](std::string_view, const StepsByLine* old, const StepsByLine* now) {
                     if (old == nullptr || now == nullptr || old->size() != now->size()) return;
                     auto earlier = old->begin();
                     for (const auto& [line, name] : *now) names[name] = earlier++->second;
                 });
    return names;
}

class Comparer {
public:
    explicit Comparer(const Allowance& allowance) : allowance_(allowance) {}

    Comparison compare(const Record& before, const Record& after) && {
        if (before.workload != after.workload)
            note(false,
                 fmt::format("workload {} -> {}", quoted_excerpt(before.workload), quoted_excerpt(after.workload)));
        if (before.t1 && after.t1) compare_cycles("t1", *before.t1, *after.t1);
        compare_cycles("tp", before.tp, after.tp);
        if (before.costs && after.costs)
            compare_costs(*before.costs, *after.costs);
        else if (after.costs && (!after.costs->amounts.empty() || !after.costs->fits))
            found_.is_partial = true;
        compare_steps(before.steps, after.steps);
        compare_results(before, after);
        if (before.machine != after.machine)
            found_.machine_changes = changes_between(with_defaults(before.machine), with_defaults(after.machine));
        found_.option_changes = changes_between(before.options, after.options);
        return std::move(found_);
    }

private:
    void note(bool is_allowed, std::string line) {
        (is_allowed ? found_.allowed : found_.failures).push_back(std::move(line));
    }

    void note_moved(bool is_allowed, const std::string& figure, std::uint64_t before, std::uint64_t after) {
        const std::uint64_t change = std::max(before, after) - std::min(before, after);
        const std::string part =
            relative_change((after < before ? -1 : 1) * static_cast<double>(change), static_cast<double>(before));
        note(is_allowed,
             fmt::format("{} {} -> {} ({}{}{}{})", figure, with_commas(before), with_commas(after),
                         after < before ? '-' : '+', with_commas(change), part.empty() ? "" : ", ", part));
    }

    /// Dividing lets a change of exactly the tolerance pass, where multiplying could round it away.
    bool is_tolerated(double change, double before) const {
        return std::abs(change / before) <= allowance_.tolerance;
    }

    void compare_cycles(const std::string& figure, Cycles before, Cycles after) {
        if (before == after) return;
        const auto change = static_cast<double>(std::max(before, after) - std::min(before, after));
        note_moved((allowance_.faster && after < before) || is_tolerated(change, static_cast<double>(before)),
                   figure, before, after);
    }

    void compare_counts(const std::string& figure, std::uint64_t before, std::uint64_t after) {
        if (before == after) return;
        found_.program_changed = true;
        note_moved(allowance_.tolerance != 0 || allowance_.faster, figure, before, after);
    }

    void compare_numbers(const std::string& figure, double before, double after, bool may_fall = false) {
        if (before == after || (std::isnan(before) && std::isnan(after))) return;
        const std::string part = relative_change(after - before, before);
        note((may_fall && after < before) || is_tolerated(after - before, before),
             fmt::format("{} {} -> {}{}", figure, before, after, part.empty() ? "" : " (" + part + ")"));
    }

    void compare_costs(const Costs& before, const Costs& after) {
        for_each_key(before.amounts, after.amounts,
                     [&](const std::string& name, const double* old, const double* now) {
                         if (old == nullptr || now == nullptr)
                             return note(false, name + (old == nullptr ? " is new" : " is gone"));
                         compare_numbers(name, *old, *now, allowance_.faster);
                     });
        if (before.fits != after.fits)
            note(allowance_.faster && after.fits, fmt::format("fits {} -> {}", before.fits, after.fits));
    }

    void compare_steps(const std::vector<StepRecord>& before, const std::vector<StepRecord>& after) {
        const auto renamed = earlier_names(before, after);
        std::map<std::string_view, const StepRecord*> unmatched;
        for (const StepRecord& step : before) unmatched[step.name] = &step;
        for (const StepRecord& now : after) {
            const auto match = unmatched.extract(renamed.contains(now.name) ? renamed.at(now.name) : now.name);
            if (!match) {
                note_unmatched(now, "is new");
                continue;
            }
            const StepRecord& old = *match.mapped();
            const std::string step = fmt::format("step {}: ", quoted_excerpt(now.name));
            compare_cycles(step + "t1", old.t1, now.t1);
            compare_cycles(step + "tp", old.tp, now.tp);
            compare_counts(step + "instances", old.instances, now.instances);
            for_each_key(old.ops, now.ops, [&](const std::string& op, const auto* was, const auto* is) {
                compare_counts(step + op + " instructions", was ? *was : 0, is ? *is : 0);
            });
        }
        for (const StepRecord& step : before)
            if (unmatched.contains(step.name)) note_unmatched(step, "is gone");
    }

    void note_unmatched(const StepRecord& step, std::string_view what) {
        found_.program_changed = true;
        note(false, fmt::format("step {} {} (t1 {}, tp {})", quoted_excerpt(step.name), what, with_commas(step.t1),
                                with_commas(step.tp)));
    }

    void compare_results(const Record& before, const Record& after) {
        // A tolerance lets an accuracy or a loss move, which it cannot do unless some predictions change.
        const bool may_predict_otherwise =
            allowance_.tolerance != 0 && std::ranges::any_of(before.results, [](const auto& entry) {
                return entry.first.ends_with("accuracy") || entry.first.ends_with("loss");
            });
        for_each_key(before.results, after.results, [&](const std::string& name, const auto* old, const auto* now) {
            const std::string figure = "result " + name;
            if (old == nullptr && (!before.costs || is_digest(name)))
                found_.is_partial = true;
            else if (old == nullptr || now == nullptr)
                note(false, figure + (old == nullptr ? " is new" : " is gone"));
            else if (!is_digest(name))
                compare_values(figure, *old, *now);
            else if (*old != *now)
                note(may_predict_otherwise, figure + " changed, so some of the values that it stands for did");
        });
    }

    void compare_values(const std::string& figure, const Record::ResultValue& before,
                        const Record::ResultValue& after) {
        if (before.index() != after.index()) return note(false, figure + " changed between a number and a list");
        if (const auto* old = std::get_if<double>(&before))
            return compare_numbers(figure, *old, std::get<double>(after));
        const auto &old = std::get<std::vector<double>>(before), &now = std::get<std::vector<double>>(after);
        if (old.size() != now.size()) note_moved(false, figure + ": entries", old.size(), now.size());
        for (std::size_t i = 0; i < std::min(old.size(), now.size()); ++i)
            compare_numbers(fmt::format("{}: entry {}", figure, i + 1), old[i], now[i]);
    }

    Allowance allowance_;
    Comparison found_;
};

}  // namespace

std::vector<std::string> Comparison::setting_lines() const {
    std::vector<std::string> lines;
    const auto add = [&](std::string_view what, const std::vector<ChangedSetting>& changes) {
        for (const auto& [key, before, after] : changes)
            lines.push_back(fmt::format("{}: {} {} -> {}", what, key, before.empty() ? "unset" : before,
                                        after.empty() ? "unset" : after));
    };
    add("the machine changed", machine_changes);
    add("an option changed", option_changes);
    return lines;
}

Comparison compare(const Record& before, const Record& after, const Allowance& allowance) {
    return Comparer(allowance).compare(before, after);
}

}  // namespace spansim
