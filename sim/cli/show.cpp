#include <fmt/format.h>

#include "sim/cli/outputs.hpp"
#include "sim/cli/setup.hpp"
#include "sim/core/kernel_listing.hpp"
#include "sim/report/dot.hpp"
#include "sim/report/layout.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

int show_recording(const Invocation& invocation, std::string (*to_text)(const Recording&, const Machine&)) {
    const Machine machine = RunSetup(invocation).machine;
    Method method = chosen_method(invocation, Values::if_needed, {}, {});
    method.cores = machine.cores;
    const Experiment experiment(*invocation.subject, invocation.arguments, method);
    if (experiment.recording().graphs.empty())
        throw InputError(invocation.subject->workload.name + " runs no program, so it has no kernels or graph");
    print(to_text(experiment.recording(), machine));
    return 0;
}

std::string text_of(const SettingValue& value) {
    return std::visit(
        [](const auto& held) -> std::string {
            if constexpr (std::is_same_v<decltype(held), const std::monostate&>)
                return "none";
            else
                return fmt::format("{}", held);
        },
        value);
}

}  // namespace

int show_machine(const Invocation& invocation) {
    print(to_toml(RunSetup(invocation).machine));
    return 0;
}

int show_kernels(const Invocation& invocation) { return show_recording(invocation, kernel_listing); }

int show_graph(const Invocation& invocation) {
    return show_recording(invocation, [](const Recording& recording, const Machine& machine) {
        return to_dot(recording, Simulator(recording, Engine::fast).durations(machine));
    });
}

int show_settings(const Invocation& invocation) {
    const bool markdown = invocation.given("markdown");
    const Machine course = resolved(load_machine("course"));
    std::string text = markdown ? "| key | meaning | values | on `course` |\n|---|---|---|---|\n" : "";
    for (const auto& setting : settings()) {
        const std::string value = text_of(setting.get(course));
        text += markdown
                    ? fmt::format("| `{}` | {} | {} | {} |\n", setting.key, setting.help, setting.expected, value)
                    : wrapped(fmt::format("{:<24}", setting.key),
                              fmt::format("{} ({}; {} on course)", setting.help, setting.expected, value));
    }
    print(text);
    return 0;
}

int show_figures(const Invocation& invocation) {
    const bool markdown = invocation.given("markdown");
    std::string text = markdown ? "| figure | meaning | better |\n|---|---|---|\n" : "";
    for (const auto& figure : figures())
        text += markdown ? fmt::format("| `{}` | {} | {} |\n", figure.name, figure.explanation,
                                       figure.better == Better::lower ? "lower" : "higher")
                         : wrapped(fmt::format("{:<18}", figure.name), figure.explanation);
    print(text);
    return 0;
}

}  // namespace spansim
