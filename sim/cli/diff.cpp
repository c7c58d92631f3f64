#include "sim/cli/diff.hpp"

#include <fmt/format.h>

#include "sim/report/layout.hpp"
#include "sim/study/check/compare.hpp"

namespace spansim {

int diff_command(const std::string& before, const std::string& after, double tolerance) {
    const Record first = read_record(before);
    const Comparison comparison = compare(first, read_record(after), {tolerance});
    const auto section = [](std::string_view heading, const std::vector<std::string>& lines) {
        return lines.empty() ? "" : fmt::format("{}:\n{}", heading, listed(lines));
    };
    const bool agree = comparison.failures.empty();
    OutputFile out("-");
    out.write(fmt::format("{} and {} {}\n", printable(before), printable(after), agree ? "agree" : "differ") +
              section("figures that moved", comparison.failures) +
              section("within the tolerance", comparison.allowed) + section("settings", comparison.causes));
    out.commit();
    return agree ? 0 : 1;
}

}  // namespace spansim
