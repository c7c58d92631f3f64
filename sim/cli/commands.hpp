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

/// The command's options, then those of the workload, if any.
std::vector<CommandOption> options_of(const Command& command, const Subject* subject);
std::vector<CommandOption> options_of(const Subject& subject);

/// A command line, parsed and checked against the tables.
struct Invocation {
    const Catalogue& catalogue;
    const Command& command;
    const Subject* subject = nullptr;
    bool wants_help = false;
    /// The command's own, with the operands of one that takes files.
    Arguments options{{}};
    /// Every value of each of the command's options that was given.
    std::map<std::string, std::vector<std::string>> values = {};
    /// The workload's.
    Arguments arguments{{}};
    /// The whole command, quoted for a shell.
    std::string text = {};

    /// Unlike `options`, these take the name of an option that the command lacks.
    bool given(const std::string& name) const { return values.contains(name); }
    std::vector<std::string> all(const std::string& name) const {
        return given(name) ? values.at(name) : std::vector<std::string>{};
    }
};

/// `words` follow the command's name. Throws InputError for bad usage.
Invocation parse(const Catalogue& catalogue, const Command& command, std::vector<std::string> words);

/// As the public `command_line`, with drivers too.
int command_line_over(int argc, char** argv, std::vector<CatalogueEntry> entries);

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
