#pragma once

// The one table of machine settings. Files, --set, sweeps, help and JSON all follow from it.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sim/machine/machine.hpp"

namespace spansim {

/// monostate: an optional setting that the machine leaves out.
using SettingValue = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

struct Setting {
    std::string key;  ///< such as "latency.fpmult"
    std::string help;
    std::string expected;  ///< such as "a whole number from 1 to 1,000,000"
    std::function<SettingValue(const Machine&)> get;
    /// Throws InputError, which names the key, what was found and what was expected.
    std::function<void(Machine&, std::string_view)> set;
};

std::span<const Setting> settings();

/// In any letter case. Null if there is none.
const Setting* find_setting(std::string_view key);
/// Throws InputError, with a suggestion, if there is none.
const Setting& setting(std::string_view key);

std::vector<std::string> preset_names();

/// A preset or a TOML file, not yet resolved. The settings that files change from their bases are added to
/// `changed`; those of presets are not.
Machine load_machine(const std::string& name_or_path, std::vector<const Setting*>* changed = nullptr);

/// Fills in the settings that follow from others. Throws InputError, which says why, for an impossible machine.
Machine resolved(Machine machine);

/// A file that `load_machine` reads back as the same machine.
std::string to_toml(const Machine& machine);

/// If a setting can have no effect on this machine, such as an interval on a serial core, why not; else "".
std::string why_inert(const Setting& setting, const Machine& machine);

}  // namespace spansim
