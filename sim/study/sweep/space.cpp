#include "sim/study/sweep/space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "isa/support/text.hpp"

namespace spansim {
namespace {

/// Throws InputError for a name that the setting does not know, which must be a typing error. A number out of range
/// only has its points left out, so that 0..64:16 works for cores.
void require_known_names(const Setting& setting, const ValueList& values) {
    Machine machine;
    for (const auto& value : values.samples())
        if (!parse_number(value)) setting.set(machine, value);
}

void require_valid_values(const Option& option, const std::string& key, const Arguments& arguments,
                          const ValueList& values) {
    if (option.kind == Option::Kind::output_path)
        throw InputError(fmt::format("--vary: {} names an output file, which cannot be varied", option.name));
    if (arguments.given(key))
        throw InputError(fmt::format("{0} is both set by --{0} and varied; drop one", option.name));
    for (const auto& value : values.samples()) Arguments(arguments).set(key, value);
}

}  // namespace

std::pair<std::string, std::string> split_assignment(std::string_view text, std::string_view option,
                                                     std::string_view example) {
    const auto equals = text.find('=');
    if (equals == std::string_view::npos)
        throw InputError(fmt::format("--{}: found {}, expected a key, '=' and a value, such as {}", option,
                                     quoted_excerpt(text), example));
    return {std::string(trim(text.substr(0, equals))), std::string(text.substr(equals + 1))};
}

Space::Space(Arguments arguments, std::vector<Machine> machines, const std::vector<std::string>& machine_names,
             const std::vector<std::string>& varied)
    : arguments_(std::move(arguments)), machines_(std::move(machines)) {
    if (machines_.size() > 1) axes_.push_back({"machine", ValueList(machine_names), Axis::Kind::machine});
    for (const auto& assignment : varied) {
        Axis axis = read_axis(assignment);
        if (std::ranges::count(axes_, axis.key, &Axis::key) != 0)
            throw InputError(fmt::format("{} is varied twice; give all its values in one list", axis.key));
        axes_.push_back(std::move(axis));
    }
    std::ranges::stable_sort(axes_, {}, &Axis::kind);

    strides_.resize(axes_.size());
    for (std::size_t axis = axes_.size(); axis-- > 0;) {
        const std::uint64_t count = axes_[axis].values.size();
        if (count > most_points / size_)
            throw InputError(
                fmt::format("the sweep has more than the limit of {} points", with_commas(most_points)));
        strides_[axis] = size_;
        size_ *= count;
        if (axes_[axis].kind != Axis::Kind::option) points_per_execution_ = size_;
    }
}

Axis Space::read_axis(const std::string& assignment) const {
    const auto [key, list] = split_assignment(assignment, "vary", "latency.fpmult=1..4");
    if (const Setting* found = find_setting(key)) {
        ValueList values(found->key, list);
        require_known_names(*found, values);
        return {found->key, std::move(values), found->key == "cores" ? Axis::Kind::cores : Axis::Kind::setting,
                found};
    }
    std::vector<std::string> known;
    for (const auto& option : arguments_.options()) {
        known.push_back(option.name);
        if (option.name != key && !(option.keyed && key.starts_with(option.name + "."))) continue;
        ValueList values(key, list);
        require_valid_values(option, key, arguments_, values);
        return {key, std::move(values)};
    }
    for (const auto& setting : settings()) known.push_back(setting.key);
    throw InputError(fmt::format("--vary: found {}, expected a machine setting or an option of the workload{}",
                                 quoted_excerpt(key), suggestion(key, known)));
}

std::vector<std::uint64_t> Space::coordinates(std::uint64_t point) const {
    std::vector<std::uint64_t> indices(axes_.size());
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) indices[axis] = index_on(axis, point);
    return indices;
}

Arguments Space::arguments(std::uint64_t point) const {
    Arguments arguments = arguments_;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
        if (axes_[axis].kind == Axis::Kind::option) arguments.set(axes_[axis].key, value_on(axis, point));
    return arguments;
}

Machine Space::machine(std::uint64_t point) const {
    const std::uint64_t points_per_machine = points_per_execution_ / machines_.size();
    Machine machine = machines_[point % points_per_execution_ / points_per_machine];
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
        if (const Setting* setting = axes_[axis].setting) setting->set(machine, value_on(axis, point));
    return resolved(std::move(machine));
}

std::vector<std::string> Space::keys() const {
    std::vector<std::string> keys;
    for (const auto& axis : axes_)
        if (axis.kind != Axis::Kind::cores) keys.push_back(axis.key);
    return keys;
}

std::vector<std::string> Space::values(std::uint64_t point) const {
    std::vector<std::string> values;
    values.reserve(axes_.size());
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
        if (axes_[axis].kind != Axis::Kind::cores) values.push_back(value_on(axis, point));
    return values;
}

std::string Space::describe(std::uint64_t point) const {
    std::string text;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis)
        text += fmt::format("{}{}={}", text.empty() ? "" : " ", axes_[axis].key, value_on(axis, point));
    return text.empty() ? "the only point" : text;
}

std::vector<Machine> Space::sample_machines() const {
    std::vector<Machine> samples = machines_;
    for (const auto& axis : axes_) {
        if (axis.kind != Axis::Kind::setting) continue;
        for (const auto& value : axis.values.samples()) {
            Machine machine = machines_.front();
            try {
                axis.setting->set(machine, value);
                samples.push_back(std::move(machine));
            } catch (const InputError&) {
                continue;  // Its points are left out.
            }
        }
    }
    return samples;
}

}  // namespace spansim
