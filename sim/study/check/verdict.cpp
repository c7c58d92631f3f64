#include "sim/study/check/verdict.hpp"

#include <fmt/format.h>

#include "isa/support/text.hpp"
#include "sim/report/html/markup.hpp"

namespace spansim {
namespace {

/// Tells a change of tool, machine or command from a change of program.
std::vector<std::string> causes_of(const Comparison& comparison, const LockedCase& before, const LockedCase& now) {
    auto causes = comparison.causes;
    if (before.run != now.run)
        causes.push_back(fmt::format("the command changed: '{}' -> '{}'", before.run, now.run));
    if (before.version != now.version)
        causes.push_back(fmt::format("spansim changed: {} -> {}", before.version, now.version));
    if (comparison.program_changed)
        causes.emplace_back("the program changed: it runs other steps, instances or instructions");
    if (causes.empty())
        causes.emplace_back(
            "the machine, the command and spansim's version are as recorded, so the program or its input changed");
    return causes;
}

}  // namespace

std::vector<std::string> missed_bounds(const CheckCase& entry, const Result& result) {
    std::vector<std::string> lines;
    if (entry.min_speedup && result.speedup() < *entry.min_speedup)
        lines.push_back(
            fmt::format("speedup {:.6g} is below min_speedup {}", result.speedup(), *entry.min_speedup));
    if (entry.max_tp && result.tp > *entry.max_tp)
        lines.push_back(
            fmt::format("tp {} is above max_tp {}", with_commas(result.tp), with_commas(*entry.max_tp)));
    return lines;
}

Verdict judge(const CheckCase& entry, const LockedCase* recorded, const LockedCase& now,
              const std::string& update_command) {
    if (recorded == nullptr)
        return {entry.name,
                Verdict::Status::failed,
                {"no figures are recorded"},
                {"to record them: " + update_command}};
    const Comparison comparison = compare(recorded->record, now.record, entry.allowance);
    Verdict verdict{entry.name, comparison.failures.empty() ? Verdict::Status::passed : Verdict::Status::failed,
                    comparison.failures};
    for (const std::string& line : comparison.allowed) verdict.lines.push_back("allowed: " + line);
    if (!verdict.lines.empty()) verdict.advice = causes_of(comparison, *recorded, now);
    if (!comparison.failures.empty()) verdict.advice.push_back("to accept this: " + update_command);
    return verdict;
}

std::string explanation(const Verdict& verdict) { return listed(verdict.lines) + listed(verdict.advice); }

std::string junit_xml(const std::string& suite, const std::vector<Verdict>& verdicts) {
    const std::string suite_name = markup_text(suite);
    std::string cases;
    std::size_t failures = 0, errors = 0;
    double seconds = 0;
    for (const Verdict& verdict : verdicts) {
        const bool failed = verdict.status == Verdict::Status::failed;
        failures += failed ? 1 : 0;
        errors += verdict.status == Verdict::Status::could_not_run ? 1 : 0;
        seconds += verdict.seconds;
        cases += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)", suite_name,
                             markup_text(verdict.name), verdict.seconds);
        if (verdict.status != Verdict::Status::passed)
            cases += fmt::format(R"(<{0} message="{1}">{2}</{0}>)", failed ? "failure" : "error",
                                 markup_text(verdict.lines.front()), markup_text(explanation(verdict)));
        else if (!verdict.lines.empty())
            cases += fmt::format("<system-out>{}</system-out>", markup_text(explanation(verdict)));
        cases += "</testcase>\n";
    }
    const std::string totals = fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}" time="{:.3f}")",
                                           suite_name, verdicts.size(), failures, errors, seconds);
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0}>\n{1}  "
        "</testsuite>\n</testsuites>\n",
        totals, cases);
}

}  // namespace spansim
