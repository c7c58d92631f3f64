#include "sim/cli/help.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sim/cli/outputs.hpp"
#include "sim/report/layout.hpp"
#include "sim/settings.hpp"
#include "sim/study/figures.hpp"
#include "sim/version.hpp"

namespace spansim {
namespace {

constexpr std::string_view purpose = "time a parallel program on a simulated shared-memory manycore";
constexpr std::string_view about_lists =
    "A LIST is 1,2,8 or 1..8 or 0..64:16 (a step) or 1..1024:x2 (a factor), or a mix; names work too.";
constexpr std::string_view about_statuses =
    "Exit status: 0 done; 1 a check failed (mismatch, regression, race, loss not finite); 2 bad usage or input.";

/// A term and what it means. Help and the man page lay out the same entries.
struct Entry {
    std::string term;
    std::string meaning;
};
using Entries = std::vector<Entry>;

std::string value_name(const CommandOption& entry) {
    if (!entry.value_name.empty()) return entry.value_name;
    if (entry.option.keyed && entry.option.kind != Option::Kind::text)
        return entry.option.kind == Option::Kind::integer ? "NAME=N" : "[NAME=]FILE";
    switch (entry.option.kind) {
        case Option::Kind::flag: return "";
        case Option::Kind::integer: return "N";
        case Option::Kind::number: return "X";
        case Option::Kind::text: return "TEXT";
        case Option::Kind::choice: return fmt::format("{}", fmt::join(entry.option.choices, "|"));
        case Option::Kind::input_path: return "PATH";
        case Option::Kind::output_path: return "FILE";
    }
    return "";
}

std::string with_space(const std::string& word) { return word.empty() ? "" : " " + word; }

Entries entries_of(const std::vector<CommandOption>& options) {
    Entries entries;
    for (const auto& entry : options) {
        const Option& option = entry.option;
        const std::string letter = entry.letter != 0 ? fmt::format("-{}, ", entry.letter) : "";
        const bool has_default = option.kind != Option::Kind::flag && !option.default_value.value_or("").empty();
        entries.push_back({fmt::format("{}--{}{}", letter, option.name, with_space(value_name(entry))),
                           option.help + (has_default ? fmt::format(" (default {})", *option.default_value) : "")});
    }
    return entries;
}

std::string usage_of(const Command& command) { return command.name + with_space(command.operands); }

std::string usage_of(const Workload& workload) { return workload.name + with_space(workload.operands); }

Entries workload_entries(const Catalogue& catalogue) {
    Entries entries;
    for (const auto& entry : catalogue.entries) {
        try {
            entries.push_back({usage_of(entry.subject().workload), entry.subject().workload.summary});
        } catch (const InputError& not_loaded) {
            entries.push_back({entry.name(), not_loaded.what()});
        }
    }
    return entries;
}

std::string section(const std::string& title, const Entries& entries) {
    constexpr std::size_t term_width = 24;
    std::string text = entries.empty() ? "" : '\n' + title + ":\n";
    for (const auto& entry : entries) {
        const bool own_line = entry.term.size() > term_width;
        if (own_line) text += "  " + entry.term + '\n';
        text += wrapped(fmt::format("  {:<{}}  ", own_line ? "" : entry.term, term_width), entry.meaning);
    }
    return text;
}

/// A line of text that roff takes literally.
std::string roff(std::string_view text) {
    std::string escaped = text.starts_with('.') ? "\\&" : "";
    for (const char c : printable(text))
        escaped += c == '\\'   ? "\\e"
                   : c == '-'  ? "\\-"
                   : c == '\'' ? "\\(aq"
                   : c == '^'  ? "\\(ha"
                               : std::string(1, c);
    return escaped;
}

std::string roff(const Entries& entries) {
    std::string text;
    for (const auto& entry : entries)
        text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(entry.term), roff(entry.meaning));
    return text;
}

std::string roff_subsection(const std::string& title, const std::string& summary,
                            const std::vector<CommandOption>& options) {
    return fmt::format(".SS\n{}\n{}\n{}", roff(title), roff(summary), roff(entries_of(options)));
}

}  // namespace

std::string overview(const Catalogue& catalogue) {
    Entries entries;
    for (const auto& command : commands()) entries.push_back({usage_of(command), command.summary});
    return fmt::format(
        "{0}: {1}\n\nUsage: {0} COMMAND [options]\n{2}{3}\n'{0} COMMAND [WORKLOAD] --help' lists the "
        "options; '{0} --version' gives the version.\n{4}",
        catalogue.program, purpose, section("Commands", entries), section("Workloads", workload_entries(catalogue)),
        wrapped("", about_statuses));
}

std::string help(const Catalogue& catalogue, const Command& command, const Subject* subject) {
    const std::string usage =
        subject != nullptr ? command.name + " " + usage_of(subject->workload) : usage_of(command);
    std::string text = fmt::format("Usage: {} {}{}{}\n\n{}: {}\n", catalogue.program, usage,
                                   command.options.empty() ? "" : " [options]",
                                   subject != nullptr && subject->workload.takes_trailing ? " [-- ARGUMENTS]" : "",
                                   command.name, command.summary);
    if (subject != nullptr)
        text += wrapped(subject->workload.name + ": ", subject->workload.summary) +
                section("Options of " + subject->workload.name, entries_of(options_of(*subject)));
    text += section("Options of " + command.name, entries_of(command.options));
    if (subject == nullptr && command.takes == Command::Takes::workload)
        text += section("Workloads (name one to see its options)", workload_entries(catalogue));
    if (std::ranges::count(command.options, "LIST", &CommandOption::value_name) != 0)
        text += '\n' + wrapped("", about_lists);
    return text;
}

int show_man(const Invocation& invocation) {
    const Catalogue& catalogue = invocation.catalogue;
    std::string title = catalogue.program;
    std::ranges::transform(title, title.begin(),
                           [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    std::string text =
        fmt::format(".TH \"{}\" 1 \"\" \"spansim {}\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n",
                    roff(title), version(), roff(catalogue.program), roff(purpose));
    text += ".SH SYNOPSIS\n";
    for (const auto& command : commands())
        text += fmt::format("\\fB{}\\fR {}{}\n.br\n", roff(catalogue.program), roff(usage_of(command)),
                            command.options.empty() ? "" : " [options]");
    text += fmt::format("\\fB{}\\fR {}\n", roff(catalogue.program), roff("--help | --version"));
    text +=
        ".SH DESCRIPTION\nA workload is executed once, and then timed on one core (T1) and on all of a machine's "
        "cores "
        "(TP).\nResults go to standard output; progress, host time and errors go to standard error.\n.PP\n" +
        roff(about_lists) + "\n.PP\n" + roff(about_statuses) + "\n.SH COMMANDS\n";
    for (const auto& command : commands())
        text += roff_subsection(usage_of(command), command.summary, command.options);
    text += ".SH WORKLOADS\n";
    for (const auto& entry : catalogue.entries) {
        const Subject& subject = entry.subject();
        text += roff_subsection(usage_of(subject.workload), subject.workload.summary, options_of(subject));
    }

    Entries keys;
    for (const auto& setting : settings()) keys.push_back({setting.key, setting.help + "; " + setting.expected});
    Entries explained;
    for (const auto& figure : figures())
        explained.push_back({std::string(figure.name), std::string(figure.explanation)});
    print(text + ".SH SETTINGS\n" + roff(keys) + ".SH FIGURES\n" + roff(explained));
    return 0;
}

}  // namespace spansim
