#include "sim/report/json.hpp"

#include <nlohmann/json.hpp>

#include "sim/report/cause_text.hpp"
#include "sim/report/summary.hpp"
#include "sim/settings.hpp"
#include "sim/study/figures.hpp"

namespace spansim {
namespace {

using Json = nlohmann::ordered_json;

/// An absent value leaves its key out.
template <class Variant>
void put(Json& object, std::string_view key, const Variant& variant) {
    std::visit(
        [&](const auto& value) {
            if constexpr (!std::is_same_v<std::decay_t<decltype(value)>, std::monostate>)
                object[std::string(key)] = value;
        },
        variant);
}

Json json_of(const Machine& machine) {
    Json json;
    for (const auto& setting : settings()) put(json, setting.key, setting.get(machine));
    return json;
}

Json json_of(const OpCounts& ops) {
    Json json;
    for (const auto& entry : op_table) json[std::string(entry.name)] = ops[entry.op];
    return json;
}

void put_traffic(Json& object, const OffchipTraffic& traffic) {
    object["misses"] = traffic.misses;
    object["offchip_bytes"] = traffic.bytes;
}

Json json_of(const std::vector<StepResult>& steps, std::uint64_t cores) {
    Json list = Json::array();
    for (const auto& step : steps) {
        Json& json = list.emplace_back();
        json["name"] = step.step.name;
        if (step.step.phase != Phase::none) json["phase"] = step_phase(step.step);
        if (!step.step.group.empty()) json["group"] = step.step.group;
        json["instances"] = step.instances;
        json["t1"] = step.t1;
        json["tp"] = step.tp;
        json["tp_share"] = tp_share(step, cores);
        json["ops"] = json_of(step.ops);
        Json& cycles = json["cycles"];
        cycles["busy"] = step.cycles.busy();
        cycles["memory"] = step.cycles.memory;
        cycles["scheduler"] = step.cycles.scheduler;
        cycles["idle"] = step.cycles.idle();
        json["memory_conflict"] = step.cycles.conflict();
        json["memory_offchip"] = step.cycles.offchip;
        put_traffic(json, step.offchip);
    }
    return list;
}

Json json_of(const std::vector<Hotspot>& hotspots) {
    Json list = Json::array();
    for (const auto& hotspot : hotspots) {
        Json& json = list.emplace_back();
        json["name"] = hotspot.name;
        json["granted"] = hotspot.granted;
        json["refused"] = hotspot.refused;
    }
    return list;
}

Json json_of(const std::vector<ArrayTraffic>& arrays) {
    Json list = Json::array();
    for (const auto& array : arrays) {
        Json& json = list.emplace_back();
        json["name"] = array.name;
        put_traffic(json, array.offchip);
    }
    return list;
}

Json json_of(const std::vector<LockWait>& waits) {
    Json list = Json::array();
    for (const auto& [name, cycles] : waits) list.push_back({{"name", name}, {"cycles", cycles}});
    return list;
}

Json json_of(const std::vector<CauseCost>& causes, const Result& result) {
    Json list = Json::array();
    for (const CauseCost& cost : causes) {
        Json& json = list.emplace_back();
        json["cause"] = cause_key(cost.cause);
        json["tp"] = result.tp - cost.saving;
        json["gain"] = fraction(result.tp, result.tp - cost.saving);
        json["timed"] = cost.timed;
        if (const StepResult* step = worst_step(result, cost)) json["step"] = step->step.name;
        if (!cost.setting.empty()) json["setting"] = cost.setting;
    }
    return list;
}

Json json_of(const Arguments& arguments) {
    Json json = Json::object();
    for (const auto& option : arguments.options()) {
        const std::string& name = option.name;
        if (!arguments.has(name)) continue;
        if (option.keyed)
            for (const auto& [key, value] : arguments.entries(name))
                json[name].push_back(key.empty() ? value : fmt::format("{}={}", key, value));
        else if (option.kind == Option::Kind::flag)
            json[name] = arguments.flag(name);
        else if (option.kind == Option::Kind::integer)
            json[name] = arguments.integer(name);
        else if (option.kind == Option::Kind::number && std::isfinite(arguments.number(name)))
            json[name] = arguments.number(name);
        else
            json[name] = arguments.text(name);
    }
    return json;
}

void put_if_any(Json& object, const char* key, Json list) {
    if (!list.empty()) object[key] = std::move(list);
}

}  // namespace

std::string to_json(const Result& result, const Arguments* arguments, JsonLayout layout) {
    Json json;
    json["format"] = json_format;
    json["workload"] = result.workload;
    if (arguments != nullptr) {
        if (!arguments->operands.empty()) json["operands"] = arguments->operands;
        json["options"] = json_of(*arguments);
    }
    json["machine_name"] = result.machine.name;
    json["machine"] = json_of(result.machine);
    json["cores"] = result.machine.cores;
    for (const auto& figure : figures())
        if (const auto value = figure.value(result); as_number(value))
            put(figure.in_account ? json["cycles"] : json, figure.name, value);
    if (const auto& baseline = result.baseline) {
        Json& object = json["baseline"];
        object["machine_name"] = baseline->machine_name;
        object["tp"] = baseline->tp;
        if (baseline->clock_mhz) object["clock_mhz"] = *baseline->clock_mhz;
        object["estimated"] = baseline->estimated;
    }
    if (result.unit_count != 0) {
        json["unit"] = result.unit;
        json["units"] = result.unit_count;
    }
    json["ops"] = json_of(result.ops);
    json["steps"] = json_of(result.steps, result.machine.cores);
    put_if_any(json, "phases", json_of(totals_by(result, step_phase), result.machine.cores));
    put_if_any(json, "groups", json_of(totals_by(result, step_group), result.machine.cores));
    if (result.causes) {
        json["limit"] = limit_sentence(result);
        json["causes"] = json_of(*result.causes, result);
    }
    put_if_any(json, "lock_waits", json_of(result.lock_waits));
    put_if_any(json, "hot_banks", json_of(result.hot_banks));
    put_if_any(json, "hot_arrays", json_of(result.hot_arrays));
    put_if_any(json, "offchip_arrays", json_of(result.offchip_arrays));
    Json& results = json["results"] = Json::object();
    for (const auto& figure : result.results) put(results, figure.name, figure.value);
    json["assumptions"] = assumptions(result);
    json["notes"] = result.notes;
    return json.dump(layout == JsonLayout::indented ? 2 : -1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace spansim
