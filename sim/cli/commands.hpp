#pragma once

// The one table of commands and their options. Parsing, help, the man page and completion all follow from it.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "sim/cli/catalogue.hpp"

namespace spansim {

struct CommandOption {
    Option option;
    std::string value_name = {};  ///< as help shows it; by default it follows from the option's kind
    char letter = 0;
    bool repeatable = false;
};

struct Invocation;

struct Command {
    enum class Takes : std::uint8_t { nothing, workload, one_file, two_files };

    std::string name;  ///< one word, or two such as "show machine"
    Takes takes = Takes::nothing;
    std::string operands;
    std::string summary;
    std::vector<CommandOption> options;
    /// Gives the exit status.
    int (*run)(const Invocation&) = nullptr;
};

std::span<const Command> commands();

/// "run", "sweep", "show" and so on, each once.
std::vector<std::string> first_words_of_commands();

/// The command's options, then those of the workload, if any.
std::vector<CommandOption> options_of(const Command& command, const Subject* subject);
std::vector<CommandOption> options_of(const Subject& subject);

/// A command line, parsed and checked against the tables.
struct Invocation {
    const Catalogue& catalogue;
    const Command& command;
    const Subject* subject = nullptr;
    bool wants_help = false;
    /// The command's own options, and its operands if it takes files.
    Arguments options{{}};
    /// For each of those options that was given, all its values in order; `options` keeps only the last.
    std::map<std::string, std::vector<std::string>> values = {};
    /// The workload's options and operands.
    Arguments arguments{{}};
    /// The whole command, quoted for a shell.
    std::string text = {};

    /// These two accept any name, even of an option that this command does not have.
    bool given(const std::string& name) const { return values.contains(name); }
    std::vector<std::string> all(const std::string& name) const {
        return given(name) ? values.at(name) : std::vector<std::string>{};
    }
};

/// `words` follow the command's name. Throws InputError for bad usage.
Invocation parse(const Catalogue& catalogue, const Command& command, std::vector<std::string> words);

/// As the public `command_line`, but over any subjects, including those that are loaded on demand.
int command_line_over(int argc, char** argv, std::vector<CatalogueEntry> entries);

// What the table's commands do. Each gives the exit status.

int run_command(const Invocation& invocation);
int sweep_command(const Invocation& invocation);
int check_command(const Invocation& invocation);
int diff_command(const Invocation& invocation);
int show_machine(const Invocation& invocation);
int show_kernels(const Invocation& invocation);
int show_graph(const Invocation& invocation);
int show_settings(const Invocation& invocation);
int show_figures(const Invocation& invocation);
int show_man(const Invocation& invocation);
int show_completion(const Invocation& invocation);

}  // namespace spansim
