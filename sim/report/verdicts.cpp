#include "sim/report/verdicts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "isa/support/text.hpp"
#include "sim/report/html/markup.hpp"

namespace spansim {
namespace {

std::string indented_lines(const std::vector<std::string>& lines) {
    constexpr std::size_t most_lines = 200;
    std::string text;
    for (std::size_t i = 0; i < std::min(lines.size(), most_lines); ++i)
        text += fmt::format("    {}\n", printable(lines[i]));
    if (lines.size() > most_lines) text += fmt::format("    and {} more\n", with_commas(lines.size() - most_lines));
    return text;
}

std::string verdict_details(const Verdict& verdict) {
    return indented_lines(verdict.lines) + indented_lines(verdict.advice);
}

}  // namespace

std::string verdict_text(const Verdict& verdict) {
    constexpr std::array labels{"ok", "FAILED", "ERROR"};
    return fmt::format("{:<6} {}\n{}", labels.at(static_cast<std::size_t>(verdict.status)), verdict.name,
                       verdict_details(verdict));
}

std::string junit_xml(const std::string& suite, std::span<const Verdict> verdicts) {
    using enum Verdict::Status;
    const std::string suite_name = markup_text(suite);
    std::string cases;
    double seconds = 0;
    for (const Verdict& verdict : verdicts) {
        seconds += verdict.seconds;
        cases += fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}">)", suite_name,
                             markup_text(verdict.name), verdict.seconds);
        if (verdict.status != passed)
            cases += fmt::format(R"(<{0} message="{1}">{2}</{0}>)", verdict.status == failed ? "failure" : "error",
                                 markup_text(verdict.lines.front()), markup_text(verdict_details(verdict)));
        else if (!verdict.lines.empty())
            cases += fmt::format("<system-out>{}</system-out>", markup_text(verdict_details(verdict)));
        cases += "</testcase>\n";
    }
    const std::string totals =
        fmt::format(R"(name="{}" tests="{}" failures="{}" errors="{}" time="{:.3f}")", suite_name, verdicts.size(),
                    std::ranges::count(verdicts, failed, &Verdict::status),
                    std::ranges::count(verdicts, could_not_run, &Verdict::status), seconds);
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0}>\n{1}  "
        "</testsuite>\n</testsuites>\n",
        totals, cases);
}

std::string comparison_text(const std::string& before, const std::string& after, const Comparison& comparison) {
    const auto section = [](std::string_view heading, const std::vector<std::string>& lines) {
        return lines.empty() ? "" : fmt::format("{}:\n{}", heading, indented_lines(lines));
    };
    return fmt::format("{} and {} {}\n", printable(before), printable(after),
                       comparison.failures.empty() ? "agree" : "differ") +
           section("figures that moved", comparison.failures) +
           section("within the tolerance", comparison.allowed) + section("settings", comparison.setting_lines());
}

}  // namespace spansim
