#include "sim/study/check/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "isa/support/text.hpp"
#include "sim/report/json.hpp"

namespace spansim {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t largest_file = 256 * mebibyte;
/// A value takes up to a hundred bytes once parsed, from as little as one in the file.
constexpr std::int64_t most_values = 5'000'000;
constexpr int deepest_nesting = 32;

/// A JSON value and where it stands. Each accessor throws InputError for a value of another type.
class Node {
public:
    Node(const Json& json, const std::string& file, std::string key = "")
        : json_(json), file_(file), key_(std::move(key)) {}

    bool has(const std::string& key) const { return json_.contains(key); }
    bool is_list() const { return json_.is_array(); }

    Node operator[](const std::string& key) const {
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
            values.push_back(read(Node(element, file_, fmt::format("{}[{}]", key_, values.size()))));
        return values;
    }

    std::uint64_t count() const {
        return require(json_.is_number_unsigned(), "a whole number").get<std::uint64_t>();
    }
    std::string text() const { return require(json_.is_string(), "text").get<std::string>(); }
    double number() const { return json_.is_null() ? NAN : require(json_.is_number(), "a number").get<double>(); }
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
           (depth < deepest_nesting &&
            std::all_of(json.begin(), json.end(), [&](const Json& child) { return is_shallow(child, depth + 1); }));
}

Json read_json(const std::string& path, std::uint64_t newest_format, std::string_view expected) {
    const std::string text = read_text(path, largest_file);
    if (std::ranges::count_if(text, [](char c) { return c == '[' || c == '{' || c == ','; }) > most_values)
        throw InputError(fmt::format("{}: holds more than the limit of {} values; expected {}", path,
                                     with_commas(most_values), expected));
    Json json;
    try {
        json = Json::parse(text);
    } catch (const Json::exception& error) {
        const std::string_view what = error.what();
        throw InputError(fmt::format("{}: {}; expected {}", path, what.substr(what.find(']') + 2, 200), expected));
    }
    if (!is_shallow(json))
        throw InputError(
            fmt::format("{}: nested deeper than the limit of {}; expected {}", path, deepest_nesting, expected));
    if (!json.contains("format"))
        throw InputError(fmt::format("{}: found other JSON; expected {}", path, expected));
    if (const auto format = Node(json, path)["format"].count(); format > newest_format)
        throw InputError(
            fmt::format("{}: its format is {}, and this spansim reads formats up to {}; use a newer spansim", path,
                        format, newest_format));
    return json;
}

StepRecord step_of(const Node& node) {
    StepRecord step{node["name"].text(), node["t1"].count(), node["tp"].count(), node["instances"].count(),
                    node["ops"].members([](const Node& op) { return op.count(); })};
    std::erase_if(step.ops, [](const auto& op) { return op.second == 0; });
    return step;
}

Record record_of(const Node& node) {
    const auto dump = [](const Node& value) { return value.dump(); };
    Record record;
    record.workload = node["workload"].text();
    if (node.has("options")) record.options = node["options"].members(dump);
    if (node.has("operands")) record.options["operands"] = node["operands"].dump();
    record.machine = node["machine"].members(dump);
    if (node.has("t1")) record.t1 = node["t1"].count();
    record.tp = node["tp"].count();
    std::set<std::string> names;
    if (node.has("steps"))
        record.steps = node["steps"].elements([&](const Node& step) {
            step["name"].require(names.insert(step["name"].text()).second, "a name that no other step has");
            return step_of(step);
        });
    record.results = node["results"].members([](const Node& value) -> decltype(record.results)::mapped_type {
        if (value.is_list()) return value.elements([](const Node& element) { return element.number(); });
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

}  // namespace

Record record_of(const Result& result) {
    return record_of(Node(Json::parse(to_json(result, nullptr, JsonLayout::one_line)), result.workload));
}

Record read_record(const std::string& path) {
    return record_of(Node(read_json(path, json_format, "one result, as spansim run --json prints it"), path));
}

Lock read_lock(const std::string& path) {
    const Json json =
        read_json(path, lock_format, "a lock file: restore it, or delete it and record anew with --update");
    return Node(json, path)["cases"].members([](const Node& node) {
        return LockedCase{node["spansim"].text(), node["run"].text(), record_of(node)};
    });
}

std::string lock_text(const Lock& lock) {
    Json cases = Json::object();
    for (const auto& [name, locked] : lock) cases[name] = json_of(locked);
    return Json{{"format", lock_format}, {"cases", std::move(cases)}}.dump(2) + '\n';
}

}  // namespace spansim
