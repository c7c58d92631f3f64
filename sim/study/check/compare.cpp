#include "sim/study/check/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "isa/support/text.hpp"
#include "sim/report/layout.hpp"

namespace spansim {
namespace {

constexpr std::size_t most_lines = 200;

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
std::string relative(double change, double before) {
    const double percentage = 100 * change / std::abs(before);
    if (!std::isfinite(percentage)) return "";
    return std::abs(percentage) < 100 ? fmt::format("{:+.3g}%", percentage) : fmt::format("{:+.0f}%", percentage);
}

class Comparer {
public:
    explicit Comparer(const Allowance& allowance)
        : allowance_(allowance), is_exact_(allowance.tolerance == 0 && !allowance.faster) {}

    Comparison compare(const Record& before, const Record& after) && {
        if (before.workload != after.workload)
            note(false,
                 fmt::format("workload {} -> {}", quoted_excerpt(before.workload), quoted_excerpt(after.workload)));
        if (before.t1 && after.t1) cycles("t1", *before.t1, *after.t1);
        cycles("tp", before.tp, after.tp);
        steps(before.steps, after.steps);
        for_each_key(before.results, after.results, [&](const std::string& name, const auto* old, const auto* now) {
            result("result " + name, old, now);
        });
        settings("the machine changed", before.machine, after.machine);
        settings("an option changed", before.options, after.options);
        return std::move(found_);
    }

private:
    void note(bool is_allowed, std::string line) {
        (is_allowed ? found_.allowed : found_.failures).push_back(std::move(line));
    }

    void moved(bool is_allowed, const std::string& figure, std::uint64_t before, std::uint64_t after) {
        const std::uint64_t change = std::max(before, after) - std::min(before, after);
        const std::string part =
            relative((after < before ? -1 : 1) * static_cast<double>(change), static_cast<double>(before));
        note(is_allowed,
             fmt::format("{} {} -> {} ({}{}{}{})", figure, with_commas(before), with_commas(after),
                         after < before ? '-' : '+', with_commas(change), part.empty() ? "" : ", ", part));
    }

    /// Dividing, where multiplying would round, lets a change of exactly the tolerance pass.
    bool is_tolerated(double change, double before) const {
        return std::abs(change / before) <= allowance_.tolerance;
    }

    void cycles(const std::string& figure, Cycles before, Cycles after) {
        if (before == after) return;
        const auto change = static_cast<double>(std::max(before, after) - std::min(before, after));
        moved((allowance_.faster && after < before) || is_tolerated(change, static_cast<double>(before)), figure,
              before, after);
    }

    void count(const std::string& figure, std::uint64_t before, std::uint64_t after) {
        if (before == after) return;
        found_.program_changed = true;
        moved(!is_exact_, figure, before, after);
    }

    void steps(const std::vector<StepRecord>& before, const std::vector<StepRecord>& after) {
        std::map<std::string_view, const StepRecord*> unmatched;
        for (const StepRecord& step : before) unmatched[step.name] = &step;
        for (const StepRecord& now : after) {
            const auto match = unmatched.extract(now.name);
            if (!match) {
                lone_step(now, "is new");
                continue;
            }
            const StepRecord& old = *match.mapped();
            const std::string step = fmt::format("step {}: ", quoted_excerpt(now.name));
            cycles(step + "t1", old.t1, now.t1);
            cycles(step + "tp", old.tp, now.tp);
            count(step + "instances", old.instances, now.instances);
            for_each_key(old.ops, now.ops, [&](const std::string& op, const auto* was, const auto* is) {
                count(step + op + " instructions", was ? *was : 0, is ? *is : 0);
            });
        }
        for (const StepRecord& step : before)
            if (unmatched.contains(step.name)) lone_step(step, "is gone");
    }

    void lone_step(const StepRecord& step, std::string_view what) {
        found_.program_changed = true;
        note(false, fmt::format("step {} {} (t1 {}, tp {})", quoted_excerpt(step.name), what, with_commas(step.t1),
                                with_commas(step.tp)));
    }

    void number(const std::string& figure, double before, double after) {
        if (before == after || (std::isnan(before) && std::isnan(after))) return;
        const std::string part = relative(after - before, before);
        note(is_tolerated(after - before, before),
             fmt::format("{} {} -> {}{}", figure, before, after, part.empty() ? "" : " (" + part + ")"));
    }

    using ResultValue = decltype(Record::results)::mapped_type;

    void result(const std::string& figure, const ResultValue* before, const ResultValue* after) {
        if (before == nullptr && is_digest(figure)) return;
        if (before == nullptr || after == nullptr)
            return note(false, figure + (before == nullptr ? " is new" : " is gone"));
        if (before->index() != after->index()) return note(false, figure + " changed between a number and a list");
        if (const auto* old = std::get_if<double>(before)) return number(figure, *old, std::get<double>(*after));
        const auto &old = std::get<std::vector<double>>(*before), &now = std::get<std::vector<double>>(*after);
        if (old.size() != now.size()) moved(false, figure + ": entries", old.size(), now.size());
        for (std::size_t i = 0; i < std::min(old.size(), now.size()); ++i)
            number(fmt::format("{}: entry {}", figure, i + 1), old[i], now[i]);
    }

    void settings(std::string_view what, const Settings& before, const Settings& after) {
        for_each_key(before, after, [&](const std::string& key, const std::string* old, const std::string* now) {
            if (old == nullptr || now == nullptr || *old != *now)
                found_.causes.push_back(
                    fmt::format("{}: {} {} -> {}", what, key, old ? *old : "unset", now ? *now : "unset"));
        });
    }

    Allowance allowance_;
    bool is_exact_;
    Comparison found_;
};

}  // namespace

Comparison compare(const Record& before, const Record& after, const Allowance& allowance) {
    return Comparer(allowance).compare(before, after);
}

std::string listed(const std::vector<std::string>& lines) {
    std::string text;
    for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
        text += fmt::format("    {}\n", printable(lines[i]));
    if (lines.size() > most_lines) text += fmt::format("    and {} more\n", with_commas(lines.size() - most_lines));
    return text;
}

}  // namespace spansim
