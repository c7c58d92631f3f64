#include "sim/study/check/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "isa/support/text.hpp"
#include "sim/settings.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t largest_json_file = 256 * mebibyte;
/// A value takes up to a hundred bytes once parsed, from as little as one in the file.
constexpr std::int64_t most_json_values = 5'000'000;
constexpr int deepest_json = 32;
constexpr std::array cost_names{"seconds", "energy", "area"};

/// A JSON value, with its file and key for messages. Each accessor throws InputError for a value of another type.
class JsonNode {
public:
    JsonNode(const Json& json, const std::string& file, std::string key = "")
        : json_(json), file_(file), key_(std::move(key)) {}

    bool has(const std::string& key) const { return json_.contains(key); }
    bool is_list() const { return json_.is_array(); }

    JsonNode operator[](const std::string& key) const {
        require(json_.is_object(), "an object");
        if (!has(key)) throw InputError(fmt::format("{}: {} is missing", file_, quoted_excerpt(child_key(key))));
        return {json_.at(key), file_, child_key(key)};
    }

    /// What `read` gives for each member.
    template <class Read>
    auto members(const Read& read) const {
        require(json_.is_object(), "an object");
        std::map<std::string, decltype(read(*this))> values;
        for (const auto& item : json_.items()) values.emplace(item.key(), read((*this)[item.key()]));
        return values;
    }

    template <class Read>
    auto elements(const Read& read) const {
        require(is_list(), "a list");
        std::vector<decltype(read(*this))> values;
        for (const Json& element : json_)
            values.push_back(read(JsonNode(element, file_, fmt::format("{}[{}]", key_, values.size()))));
        return values;
    }

    std::uint64_t count() const {
        return require(json_.is_number_unsigned(), "a whole number").get<std::uint64_t>();
    }
    std::string text() const { return require(json_.is_string(), "text").get<std::string>(); }
    double number() const { return json_.is_null() ? NAN : require(json_.is_number(), "a number").get<double>(); }
    bool flag() const { return require(json_.is_boolean(), "true or false").get<bool>(); }
    std::string dump() const { return json_.dump(); }

    const Json& require(bool holds, std::string_view expected) const {
        if (holds) return json_;
        throw InputError(fmt::format("{}: {} holds {}; expected {}", file_,
                                     key_.empty() ? "the file" : quoted_excerpt(key_), quoted_excerpt(dump()),
                                     expected));
    }

private:
    std::string child_key(const std::string& key) const { return key_.empty() ? key : key_ + "." + key; }

    const Json& json_;
    const std::string& file_;
    std::string key_;
};

/// Nesting is bounded because the library's printing recurses.
bool is_shallow(const Json& json, int depth = 0) {
    return json.is_primitive() ||
           (depth < deepest_json &&
            std::all_of(json.begin(), json.end(), [&](const Json& child) { return is_shallow(child, depth + 1); }));
}

Json read_json(const std::string& path, std::uint64_t newest_format, std::string_view expected) {
    const std::string text = read_text(path, largest_json_file);
    if (std::ranges::count_if(text, [](char c) { return c == '[' || c == '{' || c == ','; }) > most_json_values)
        throw InputError(fmt::format("{}: holds more than the limit of {} values; expected {}", path,
                                     with_commas(most_json_values), expected));
    Json json;
    try {
        json = Json::parse(text);
    } catch (const Json::exception& error) {
        const std::string_view what = error.what();
        throw InputError(fmt::format("{}: {}; expected {}", path, what.substr(what.find(']') + 2, 200), expected));
    }
    if (!is_shallow(json))
        throw InputError(
            fmt::format("{}: nested deeper than the limit of {}; expected {}", path, deepest_json, expected));
    if (!json.contains("format"))
        throw InputError(fmt::format("{}: found other JSON; expected {}", path, expected));
    if (const auto format = JsonNode(json, path)["format"].count(); format > newest_format)
        throw InputError(
            fmt::format("{}: its format is {}, and this spansim reads formats up to {}; use a newer spansim", path,
                        format, newest_format));
    return json;
}

StepRecord step_of(const JsonNode& node) {
    StepRecord step{node["name"].text(), node["t1"].count(), node["tp"].count(), node["instances"].count(),
                    node["ops"].members([](const JsonNode& op) { return op.count(); })};
    std::erase_if(step.ops, [](const auto& op) { return op.second == 0; });
    return step;
}

Costs costs_of(const JsonNode& node) {
    Costs costs{{}, !node.has("fits") || node["fits"].flag()};
    for (const char* name : cost_names)
        if (node.has(name)) costs.amounts[name] = node[name].number();
    return costs;
}

/// All but the costs, which results and lock files hold in different places.
Record record_of(const JsonNode& node) {
    const auto dump = [](const JsonNode& value) { return value.dump(); };
    Record record;
    record.workload = node["workload"].text();
    if (node.has("options")) record.options = node["options"].members(dump);
    if (node.has("operands")) record.options["operands"] = node["operands"].dump();
    record.machine = node["machine"].members(dump);
    if (node.has("t1")) record.t1 = node["t1"].count();
    record.tp = node["tp"].count();
    std::set<std::string> names;
    if (node.has("steps"))
        record.steps = node["steps"].elements([&](const JsonNode& step) {
            step["name"].require(names.insert(step["name"].text()).second, "a name that no other step has");
            return step_of(step);
        });
    record.results = node["results"].members([](const JsonNode& value) -> Record::ResultValue {
        if (value.is_list()) return value.elements([](const JsonNode& element) { return element.number(); });
        return value.number();
    });
    return record;
}

Json json_of(const LockedCase& locked) {
    const Record& record = locked.record;
    Json json{{"spansim", locked.version}, {"run", locked.run},      {"workload", record.workload},
              {"tp", record.tp},           {"steps", Json::array()}, {"machine", Json::object()},
              {"results", Json::object()}};
    if (record.t1) json["t1"] = *record.t1;
    if (record.costs) {
        json["costs"] = record.costs->amounts;
        json["costs"]["fits"] = record.costs->fits;
    }
    for (const auto& [key, value] : record.machine) json["machine"][key] = Json::parse(value);
    for (const StepRecord& step : record.steps)
        json["steps"].push_back({{"name", step.name},
                                 {"instances", step.instances},
                                 {"t1", step.t1},
                                 {"tp", step.tp},
                                 {"ops", step.ops}});
    for (const auto& [name, value] : record.results)
        json["results"][name] = std::visit([](const auto& numbers) { return Json(numbers); }, value);
    return json;
}

RecordedSettings settings_of(const Machine& machine) {
    RecordedSettings recorded;
    for (const Setting& entry : settings())
        std::visit(
            [&]<class Value>(const Value& value) {
                if constexpr (!std::is_same_v<Value, std::monostate>) recorded[entry.key] = Json(value).dump();
            },
            entry.get(machine));
    return recorded;
}

/// As it reads back from JSON, which has only null for what is not finite.
Record::ResultValue value_of(const Figure& figure) {
    const auto stored = [](double number) { return std::isfinite(number) ? number : NAN; };
    const auto* list = std::get_if<std::vector<double>>(&figure.value);
    if (list == nullptr) return stored(as_number(figure).value_or(NAN));
    std::vector<double> numbers(list->size());
    std::ranges::transform(*list, numbers.begin(), stored);
    return numbers;
}

/// As it reads back from JSON, which replaces bytes that are not UTF-8.
std::string as_stored(const std::string& name) {
    return Json::parse(Json(name).dump(-1, ' ', false, Json::error_handler_t::replace)).get<std::string>();
}

}  // namespace

Record record_of(const Result& result) {
    Record record{result.workload, {}, settings_of(result.machine), result.t1, result.tp, Costs{}, {}, {}};
    record.costs->fits = number_named(result, "fits") != 0.0;
    for (const char* name : cost_names)
        if (const auto amount = number_named(result, name)) record.costs->amounts[name] = *amount;
    for (const StepResult& step : result.steps) {
        record.steps.push_back({as_stored(step.step.name), step.t1, step.tp, step.instances, {}});
        for (const OpInfo& op : op_table)
            if (step.ops[op.op] != 0) record.steps.back().ops.emplace(op.name, step.ops[op.op]);
    }
    for (const Figure& figure : result.results) record.results[as_stored(figure.name)] = value_of(figure);
    return record;
}

Record read_record(const std::string& path) {
    const Json json = read_json(path, json_format, "one result, as spansim run --json prints it");
    Record record = record_of(JsonNode(json, path));
    record.costs = costs_of(JsonNode(json, path));
    return record;
}

RecordedSettings with_defaults(RecordedSettings machine) {
    try {
        Machine rebuilt = load_machine("course");
        for (const auto& [key, value] : machine)
            if (const Setting* known = find_setting(key)) known->set(rebuilt, as_typed(value));
        // Until it was a setting, instructions were reordered only in unrolled loops.
        if (!machine.contains("core.reorder") && rebuilt.core.pipeline == Pipeline::inorder)
            rebuilt.core.reorder = rebuilt.core.unroll > 1;
        machine.merge(settings_of(resolved(rebuilt)));
        return machine;
    } catch (const InputError&) {
        return machine;  // This release cannot build that machine, so its settings are compared as they stand.
    }
}

std::string as_typed(const std::string& json_text) {
    return json_text.starts_with('"') ? Json::parse(json_text).get<std::string>() : json_text;
}

Lock read_lock(const std::string& path) {
    const Json json =
        read_json(path, lock_format, "a lock file: restore it, or delete it and record anew with --update");
    return JsonNode(json, path)["cases"].members([](const JsonNode& node) {
        LockedCase locked{node["spansim"].text(), node["run"].text(), record_of(node)};
        if (node.has("costs")) locked.record.costs = costs_of(node["costs"]);
        return locked;
    });
}

std::string lock_text(const Lock& lock) {
    Json cases = Json::object();
    for (const auto& [name, locked] : lock) cases[name] = json_of(locked);
    return Json{{"format", lock_format}, {"cases", std::move(cases)}}.dump(2) + '\n';
}

}  // namespace spansim
