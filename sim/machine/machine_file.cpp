// Machines as TOML: the presets, users' files, and the way back.

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "isa/support/files.hpp"
#include "isa/support/text.hpp"
#include "sim/settings.hpp"

namespace spansim {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t largest_file = std::uint64_t{32} << 10;
constexpr int most_bases = 16;
constexpr std::string_view root_preset = "course";

struct Preset {
    std::string_view name, text;
};

constexpr Preset presets[] = {
#include "machine_presets.inc"
};

struct Assignment {
    std::string key, value;
    std::uint32_t line = 0;
};

/// As it would be typed after `--set KEY=`.
std::string text_of(const toml::node& node) {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
    if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
    if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
    return node.is_array() ? "[a list]" : node.is_table() ? "{a table}" : "a date or time";
}

std::vector<Assignment> assignments_in(std::string_view text, const std::string& source) {
    std::vector<Assignment> assignments;
    const auto add = [&](const std::string& key, const toml::node& node) {
        assignments.push_back({lower_case(key), text_of(node), node.source().begin.line});
    };
    try {
        for (const auto& [name, node] : toml::parse(text)) {
            if (const auto* section = node.as_table())
                for (const auto& [key, value] : *section) add(fmt::format("{}.{}", name.str(), key.str()), value);
            else
                add(std::string(name.str()), node);
        }
    } catch (const toml::parse_error& error) {
        throw InputError(fmt::format("{}:{}: expected TOML, with names and fractions in quotes: {}", source,
                                     error.source().begin.line, error.description()));
    }
    if (assignments.empty())
        throw InputError(source + ": found no settings, expected at least one, such as cores = 4");
    // This puts memory.banks before memory.banks_per_core, which it would clear.
    std::ranges::stable_sort(assignments, {}, &Assignment::key);
    return assignments;
}

/// Runs `action`, and puts the place in the file before the message of any error.
template <class Action>
void at_line(const std::string& source, const Assignment& assignment, const Action& action) {
    try {
        action();
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}:{}: {}", source, assignment.line, error.what()));
    }
}

void apply(const std::vector<Assignment>& assignments, const std::string& source, Machine& machine) {
    std::set<std::string> seen;
    for (const Assignment& assignment : assignments)
        at_line(source, assignment, [&] {
            const std::string& key = assignment.key;
            if (!seen.insert(key).second) throw InputError(key + ": found twice, expected once");
            if (key == "base") return;
            setting(key).set(machine, assignment.value);
            if (key == "memory.banks_per_core" && seen.contains("memory.banks") && machine.memory.banks != 0 &&
                machine.memory.banks_per_core != 0)
                throw InputError("found both memory.banks and memory.banks_per_core, expected one of them");
        });
}

const Preset* find_preset(const std::string& name) {
    const auto* found = std::ranges::find(presets, lower_case(name), &Preset::name);
    return found == std::end(presets) ? nullptr : found;
}

[[noreturn]] void refuse_name(const std::string& name) {
    std::string names;
    for (const Preset& preset : presets) names += fmt::format("{}, ", preset.name);
    throw InputError(fmt::format("unknown machine {}: expected {}or a TOML file{}", quoted_excerpt(name), names,
                                 suggestion(name, preset_names())));
}

/// A relative path starts at `folder`. `depth` counts the machines that build on this one.
Machine load(const std::string& name, const fs::path& folder, int depth, std::vector<const Setting*>* changed) {
    const Preset* preset = find_preset(name);
    const fs::path path = folder / name;
    std::error_code ignored;
    if (preset == nullptr && name.find_first_of("./") == std::string::npos && !fs::is_regular_file(path, ignored))
        refuse_name(name);
    const std::string source = preset != nullptr ? std::string(preset->name) : path.string();
    const auto assignments =
        assignments_in(preset != nullptr ? std::string(preset->text) : read_text(source, largest_file), source);

    Machine machine;
    if (const auto base = std::ranges::find(assignments, "base", &Assignment::key); base != assignments.end()) {
        const auto load_base = [&] {
            if (depth == most_bases)
                throw InputError(fmt::format("base: found a loop, or a chain of over {} machines", most_bases));
            machine = load(base->value, path.parent_path(), depth + 1, changed);
        };
        depth == 0 ? at_line(source, *base, load_base) : load_base();
    } else if (preset == nullptr || preset->name != root_preset) {
        machine = load(std::string(root_preset), {}, depth, changed);
    }
    const Machine inherited = machine;
    apply(assignments, source, machine);
    if (changed != nullptr && preset == nullptr)
        for (const Setting& entry : settings())
            if (entry.get(machine) != entry.get(inherited)) changed->push_back(&entry);
    machine.name = fs::path(source).stem().string();
    return machine;
}

struct AsToml {
    std::string operator()(std::monostate) const { return "\"none\""; }
    std::string operator()(const std::string& name) const { return '"' + name + '"'; }
    std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

}  // namespace

std::vector<std::string> preset_names() {
    std::vector<std::string> names;
    for (const Preset& preset : presets) names.emplace_back(preset.name);
    return names;
}

Machine load_machine(const std::string& name_or_path, std::vector<const Setting*>* changed) {
    return load(name_or_path, {}, 0, changed);
}

std::string to_toml(const Machine& machine) {
    // A value that equals its default is only a comment, so that in the file it still follows the other latencies.
    Machine defaulted = machine;
    defaulted.core.interval = {};
    defaulted.core.latency[Op::fpfma] = defaulted.core.branch_not_taken = 0;
    defaulted = resolved(defaulted);
    std::string text;
    std::string_view open_section;
    for (const Setting& entry : settings()) {
        std::string_view key = entry.key;
        if (const auto dot = key.find('.'); dot != std::string_view::npos) {
            if (key.substr(0, dot) != open_section) text += fmt::format("\n[{}]\n", key.substr(0, dot));
            open_section = key.substr(0, dot);
            key.remove_prefix(dot + 1);
        }
        const SettingValue value = entry.get(machine);
        const bool follows_others = entry.key.starts_with("interval.") || entry.key == "latency.fpfma" ||
                                    entry.key == "latency.branch_not_taken";
        const bool left_out = std::holds_alternative<std::monostate>(value) ||
                              (follows_others && entry.get(defaulted) == value) ||
                              (entry.key == "memory.banks" && machine.memory.banks_per_core != 0);
        const std::string line = fmt::format("{}{} = {}", left_out ? "# " : "", key, std::visit(AsToml{}, value));
        text += fmt::format("{:<26} # {}\n", line, entry.help);
    }
    return text;
}

}  // namespace spansim
