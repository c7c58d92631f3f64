#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/cli/outputs.hpp"
#include "sim/settings.hpp"

namespace spansim {
namespace {

using Words = std::vector<std::string>;

/// The script has two functions made from the tables, one for commands and one for workloads. Given a command or
/// workload and the word before the cursor, each prints the words that may follow.
constexpr std::string_view script = R"bash(# Completion of {program} for bash.

{function}_command() {{
    case "$1 $2" in
{command_cases}    esac
}}

{function}_workload() {{
    case "$1 $2" in
{workload_cases}    esac
}}

{function}() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
    local command=${{COMP_WORDS[1]}} first=2 words
    if [[ $command == show ]]; then
        command="show ${{COMP_WORDS[2]}}"
        first=3
    fi
    local workload=${{COMP_WORDS[first]-}}
    if ((COMP_CWORD == 1)); then
        words='{commands} --help --version'
    elif ((COMP_CWORD < first)); then
        words='{topics}'
    elif [[ $current == -* ]]; then
        words="$({function}_command "$command" options) $({function}_workload "$workload" options) --help"
    elif ((COMP_CWORD == first)); then
        words=$({function}_command "$command" workloads)
    else
        words="$({function}_command "$command" "$previous") $({function}_workload "$workload" "$previous")"
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
    if [[ ${{COMPREPLY[0]-}} == *= ]]; then compopt -o nospace 2>/dev/null; fi
    return 0
}}

# Where no word fits, bash offers file names.
complete -o default -F {function} '{program}'
)bash";

/// Whether bash can take a name only for a word. No other name goes into the script.
bool is_plain(const std::string& name) {
    return std::ranges::all_of(name, [](unsigned char c) {
        return std::isalnum(c) != 0 ||
               std::string_view("-_.= ").find(static_cast<char>(c)) != std::string_view::npos;
    });
}

std::string case_line(const std::string& key, Words offered) {
    std::erase_if(offered, std::not_fn(is_plain));
    if (offered.empty() || !is_plain(key)) return "";
    return fmt::format("        '{}') printf '%s ' {} ;;\n", key, fmt::join(offered, " "));
}

std::string option_cases(const std::string& owner, const std::vector<CommandOption>& options) {
    Words names;
    std::string lines;
    for (const auto& entry : options) {
        names.push_back("--" + entry.option.name);
        Words values = entry.option.kind == Option::Kind::flag ? Words{} : entry.option.choices;
        if (entry.value_name.starts_with("KEY="))
            for (const auto& setting : settings()) values.push_back(setting.key + "=");
        lines += case_line(owner + " " + names.back(), values);
    }
    return case_line(owner + " options", names) + lines;
}

}  // namespace

int show_completion(const Invocation& invocation) {
    const Catalogue& catalogue = invocation.catalogue;
    if (!is_plain(catalogue.program))
        throw InputError(fmt::format("cannot complete a program named {}; use letters, digits, '-', '_' and '.'",
                                     quoted_excerpt(catalogue.program)));
    Words workloads;
    std::string workload_cases;
    for (const auto& entry : catalogue.entries) {
        const Subject& subject = entry.subject();
        const std::string& name = workloads.emplace_back(subject.workload.name);
        workload_cases += option_cases(name, options_of(subject));
        Words varied;
        for (const auto& option : subject.workload.options)
            if (option.kind != Option::Kind::output_path) varied.push_back(option.name + "=");
        workload_cases += case_line(name + " --vary", varied);
    }

    std::vector<std::string_view> topics;
    std::string command_cases;
    for (const auto& command : commands()) {
        const auto name = words(command.name);
        if (name.size() > 1) topics.push_back(name[1]);
        command_cases += option_cases(command.name, command.options);
        if (command.takes == Command::Takes::workload)
            command_cases += case_line(command.name + " workloads", workloads);
    }

    std::string function = "_" + catalogue.program;
    std::ranges::replace_if(
        function, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    print(fmt::format(fmt::runtime(script), fmt::arg("program", catalogue.program), fmt::arg("function", function),
                      fmt::arg("command_cases", command_cases), fmt::arg("workload_cases", workload_cases),
                      fmt::arg("commands", fmt::to_string(fmt::join(first_words_of_commands(), " "))),
                      fmt::arg("topics", fmt::to_string(fmt::join(topics, " ")))));
    return 0;
}

}  // namespace spansim
