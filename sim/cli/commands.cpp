#include "sim/cli/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sim/report/table.hpp"
#include "sim/report/trace.hpp"
#include "sim/settings.hpp"

namespace spansim {
namespace {

using Options = std::vector<CommandOption>;

constexpr int most_threads = 1024;
constexpr bool repeatable = true;

Options joined(std::initializer_list<Options> lists) {
    Options all;
    for (const auto& list : lists) all.insert(all.end(), list.begin(), list.end());
    return all;
}

/// An option whose value is a preset or a machine file.
CommandOption machine_option(const std::string& name, const std::string& more_help, bool several = false) {
    Option option = Option::input_path(
        name, fmt::format("a preset ({}) or a TOML file{}", fmt::join(preset_names(), ", "), more_help));
    if (name == "machine") option.default_value = "course";
    option.choices = preset_names();
    return {option, "NAME|FILE", 0, several};
}

std::vector<Command> make_command_table() {
    const CommandOption set{
        Option::text("set", "a setting over the machine's, such as latency.fpmult=3; repeatable"), "KEY=VALUE", 0,
        repeatable};
    const CommandOption threads{
        Option::integer("threads", "host threads, all by default; never changes a result", {}, 1, most_threads), "",
        'j'};
    const CommandOption timing_only{Option::flag(
        "timing-only", "count cycles without computing values; refused where the instructions depend on them")};
    const CommandOption markdown{Option::flag("markdown", "print a Markdown table")};

    const Options one_machine{machine_option("machine", ""),
                              {Option::text("cores", "simulated cores; by default the machine's"), "N", 'p'},
                              set};
    const Options method{
        machine_option("baseline", " to compare with, which --cores and --set leave alone; adds gain"),
        {Option::choice("engine",
                        "fast may estimate memory stalls; exact simulates them all; reference is "
                        "the slow, plain engine that the others are tested against",
                        "fast", {engine_names.begin(), engine_names.end()})},
        timing_only,
        threads};
    const Options files{
        {Option::output_path("csv", "write a row for each point"), "FILE|-"},
        {Option::output_path("steps-csv", "write a row for each step of each point"), "FILE|-"},
        {Option::output_path("report", "write charts, as one page that opens offline"), "FILE.html"}};
    const Options run_output{
        {Option::flag("json", "print the result as JSON, in place of the table")},
        {Option::flag("all-steps", fmt::format("give every step a row, even past {}", default_step_rows))}};
    const Options trace{{Option::output_path("trace", "write a timeline for Perfetto"), "FILE.json"},
                        {Option::integer("trace-events", "the most events in the timeline", default_trace_events,
                                         100, most_trace_events)}};
    const Options space{machine_option("machine", "; repeat it to compare machines", repeatable),
                        {Option::text("cores", "core counts; by default the machine's"), "LIST", 'p'},
                        set,
                        {Option::text("vary", "values of a setting or an option of the workload; repeatable"),
                         "KEY=LIST", 0, repeatable},
                        {Option::text("shard", "time only every Nth point, starting with the Kth"), "K/N"}};
    const Options sweep_output{
        {Option::flag("results", "compute the workload's own results too, such as its loss")},
        {Option::text("where",
                      "keep only the points that meet a bound on a figure, setting or result, such as 'area<=40'; "
                      "repeatable"),
         "BOUND", 0, repeatable},
        {Option::text("pareto", "keep only the points that no other beats in these figures, such as tp,area"),
         "FIGURES"},
        {Option::flag("json", "print a line of JSON for each point, in place of the table")}};
    const Options check{{Option::flag("update", "record the figures in SUITE.lock.json")},
                        {Option::text("case", "run only this case; repeatable"), "NAME", 0, repeatable},
                        {Option::output_path("junit", "write the outcome as JUnit XML")},
                        threads};
    const Options diff{{Option::number("tolerance", "the fraction by which a figure may move", 0, 0, 1)}};

    using enum Command::Takes;
    return {
        {"run", workload, "WORKLOAD", "time a workload on one machine",
         joined({one_machine, method, run_output, files, trace}), run_command},
        {"sweep", workload, "WORKLOAD", "time a workload at every combination of cores, settings and options",
         joined({space, method, sweep_output, files}), sweep_command},
        {"check", one_file, "SUITE.toml", "hold a suite's figures to their bounds and records", check,
         check_command},
        {"diff", two_files, "A.json B.json", "compare two results of --json, step by step", diff, diff_command},
        {"show machine", nothing, "", "print a machine with every setting resolved, as TOML", one_machine,
         show_machine},
        {"show kernels", workload, "WORKLOAD", "list a workload's instructions, with their cycles",
         joined({one_machine, {timing_only, threads}}), show_kernels},
        {"show graph", workload, "WORKLOAD", "print a workload's task graph as DOT",
         joined({one_machine, {timing_only, threads}}), show_graph},
        {"show settings",
         nothing,
         "",
         "list the keys of machine files, --set and --vary",
         {markdown},
         show_settings},
        {"show figures", nothing, "", "explain the figures of a result", {markdown}, show_figures},
        {"show man", nothing, "", "print the man page", {}, show_man},
        {"show completion", nothing, "", "print a completion script for bash", {}, show_completion},
    };
}

}  // namespace

std::span<const Command> commands() {
    static const std::vector<Command> table = make_command_table();
    return table;
}

std::vector<std::string> first_words_of_commands() {
    std::vector<std::string> names;
    for (const Command& command : commands())
        if (const std::string first = command.name.substr(0, command.name.find(' '));
            std::ranges::count(names, first) == 0)
            names.push_back(first);
    return names;
}

Options options_of(const Subject& subject) {
    Options options;
    options.reserve(subject.workload.options.size());
    for (const auto& option : subject.workload.options) options.push_back({option});
    return options;
}

Options options_of(const Command& command, const Subject* subject) {
    if (subject == nullptr) return command.options;
    Options all = command.options;
    for (const auto& entry : options_of(*subject)) {
        const auto same_name = [&](const CommandOption& other) { return other.option.name == entry.option.name; };
        if (std::ranges::any_of(all, same_name))
            throw InputError(fmt::format("the workload {} declares --{}, a name that is taken; rename it",
                                         subject->workload.name, entry.option.name));
        all.push_back(entry);
    }
    return all;
}

}  // namespace spansim
