#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "isa/support/shell.hpp"
#include "isa/support/text.hpp"
#include "sim/cli/commands.hpp"
#include "sim/settings.hpp"

namespace spansim {
namespace {

namespace po = boost::program_options;
using Words = std::vector<std::string>;

const CommandOption* find_option(const std::vector<CommandOption>& options, std::string_view name) {
    const auto found = std::ranges::find_if(options, [&](const auto& entry) { return entry.option.name == name; });
    return found != options.end() ? &*found : nullptr;
}

InputError no_such_workload(const Catalogue& catalogue, const Words& words) {
    Words names;
    for (const auto& entry : catalogue.entries) names.push_back(entry.name());
    const std::string expected = fmt::format("expected one of {}", fmt::join(names, ", "));
    if (words.empty() || words.front().starts_with('-')) return InputError("no workload is named; " + expected);
    return InputError(fmt::format("unknown workload {}; {}{}", quoted_excerpt(words.front()), expected,
                                  suggestion(words.front(), names)));
}

/// The workload decides which options there are, so it must be found before they can be parsed. It is the first
/// word or, if options come first, the first word that names a workload.
const Subject* find_subject(const Catalogue& catalogue, const Words& words) {
    for (const auto& word : words) {
        for (const auto& entry : catalogue.entries)
            if (entry.name() == word) return &entry.subject();
        if (!words.front().starts_with('-')) break;
    }
    return nullptr;
}

InputError unknown_option(const Invocation& invocation, const std::vector<CommandOption>& known,
                          const std::string& token) {
    const std::string typed = token.substr(0, token.find('='));
    const std::string name = typed.substr(std::min(typed.size(), typed.find_first_not_of('-')));
    Words names;
    for (const auto& entry : known) names.push_back("--" + entry.option.name);
    std::string hint = suggestion("--" + name, names);
    if (find_option(known, "set") != nullptr && find_option(known, name) == nullptr)
        for (const auto& setting : settings())
            if (setting.key == name || (hint.empty() && setting.key.ends_with("." + name)))
                hint = fmt::format("; did you mean '--set {}=VALUE'?", setting.key);
    for (const auto& other : commands())
        if (hint.empty() && find_option(other.options, name) != nullptr)
            hint = fmt::format("; it belongs to '{}'", other.name);
    const std::string scope =
        invocation.command.name + (invocation.subject != nullptr ? " " + invocation.subject->workload.name : "");
    if (hint.empty()) hint = fmt::format("; see '{} {} --help'", invocation.catalogue.program, scope);
    return InputError(fmt::format("unknown option {} for '{}'{}", quoted_excerpt(typed), scope, hint));
}

std::vector<po::option> tokenise(const std::vector<CommandOption>& known, const Words& words) {
    po::options_description description;
    for (const auto& entry : known) {
        const std::string names = entry.option.name + (entry.letter != 0 ? fmt::format(",{}", entry.letter) : "");
        if (entry.option.kind == Option::Kind::flag)
            description.add_options()(names.c_str(), "");
        else
            description.add_options()(names.c_str(), new po::untyped_value, "");
    }
    try {
        // An abbreviation would change its meaning when an option is added.
        constexpr int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
        return po::command_line_parser(words).options(description).style(style).allow_unregistered().run().options;
    } catch (const po::error& error) {
        throw InputError(error.what());
    }
}

/// Stores the options, and gives the other words.
Words read_options(Invocation& invocation, const Words& words) {
    const auto known = options_of(invocation.command, invocation.subject);
    Words operands;
    for (const auto& token : tokenise(known, words)) {
        if (token.position_key >= 0) {
            operands.push_back(token.value.front());
            continue;
        }
        const std::string& name = token.string_key;
        const CommandOption* entry = find_option(known, name);
        if (entry == nullptr)
            throw unknown_option(invocation, known,
                                 token.original_tokens.empty() ? name : token.original_tokens.front());
        const std::string value = token.value.empty() ? "true" : token.value.front();
        if (token.original_tokens.size() > 1 && value.starts_with("--") &&
            find_option(known, value.substr(2)) != nullptr)
            throw InputError(fmt::format("--{}: found the option {}, expected a value", name, value));

        const bool own = find_option(invocation.command.options, name) != nullptr;
        Arguments& arguments = own ? invocation.options : invocation.arguments;
        if (arguments.given(name) && !entry->repeatable && !entry->option.keyed &&
            entry->option.kind != Option::Kind::flag)
            throw InputError(fmt::format("--{} is given twice; expected it once", name));
        arguments.set(name, value);
        if (own) invocation.values[name].push_back(arguments.text(name));
    }
    return operands;
}

void require_operands(const std::string& taker, const std::string& expected, const Words& operands,
                      std::size_t least, std::size_t most) {
    if (operands.size() < least) throw InputError(fmt::format("{} needs {}", taker, expected));
    if (operands.size() > most)
        throw InputError(fmt::format("unexpected argument {}: {} takes {}", quoted_excerpt(operands[most]), taker,
                                     most == 0 ? "only options" : expected));
}

void store_operands(Invocation& invocation, Words operands, const Words& trailing) {
    const Command& command = invocation.command;
    const Workload* workload = invocation.subject != nullptr ? &invocation.subject->workload : nullptr;
    Words& after_dashes =
        workload != nullptr && workload->takes_trailing ? invocation.arguments.trailing : operands;
    after_dashes.insert(after_dashes.end(), trailing.begin(), trailing.end());
    if (workload == nullptr) {
        using enum Command::Takes;
        const std::size_t count = command.takes == two_files ? 2 : command.takes == one_file ? 1 : 0;
        require_operands(command.name, command.operands, operands, count, count);
        invocation.options.operands = std::move(operands);
        return;
    }
    if (operands.empty() || operands.front() != workload->name)
        throw no_such_workload(invocation.catalogue, operands);
    operands.erase(operands.begin());
    const std::size_t least = workload->operands.empty() ? 0 : 1;
    require_operands(workload->name, workload->operands, operands, least,
                     workload->many_operands ? operands.size() : least);
    invocation.arguments.operands = std::move(operands);
}

}  // namespace

Invocation parse(const Catalogue& catalogue, const Command& command, Words words) {
    Invocation invocation{catalogue, command};
    invocation.text = catalogue.program + " " + command.name;
    for (const auto& word : words) invocation.text += " " + for_shell(word);

    const auto dashes = std::ranges::find(words, "--");
    const Words trailing(dashes == words.end() ? dashes : dashes + 1, words.end());
    words.erase(dashes, words.end());

    const bool takes_workload = command.takes == Command::Takes::workload;
    if (takes_workload) invocation.subject = find_subject(catalogue, words);
    invocation.wants_help = std::erase(words, "--help") + std::erase(words, "-h") != 0;
    const bool names_workload = !words.empty() && !words.front().starts_with('-');
    if (takes_workload && invocation.subject == nullptr && (names_workload || !invocation.wants_help))
        throw no_such_workload(catalogue, words);
    if (invocation.wants_help) return invocation;

    std::vector<Option> own;
    own.reserve(command.options.size());
    for (const auto& entry : command.options) own.push_back(entry.option);
    invocation.options = Arguments(std::move(own));
    if (takes_workload) invocation.arguments = Arguments(invocation.subject->workload.options);
    store_operands(invocation, read_options(invocation, words), trailing);
    return invocation;
}

}  // namespace spansim
