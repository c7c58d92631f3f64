#include "sim/cli/inert_settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "isa/support/text.hpp"
#include "sim/cli/outputs.hpp"

namespace spansim {
namespace {

/// Whether a key is one of `names`, or lies in a section that is one of them.
bool key_is_among(std::string_view key, std::string_view names) {
    return std::ranges::any_of(
        words(names), [&](std::string_view name) { return name == key || name == key.substr(0, key.find('.')); });
}

/// The instructions whose cycles or energy a key gives, if it gives that of one kind.
const OpInfo* op_priced_by(std::string_view key) {
    const std::string_view name = key == "latency.branch_not_taken" ? "branch" : key.substr(key.find('.') + 1);
    const auto found = std::ranges::find(op_table, name, &OpInfo::name);
    return key_is_among(key, "latency interval energy") && found != std::end(op_table) ? &*found : nullptr;
}

/// Why this job cannot depend on a setting, even on a machine that uses it; "" if it can.
std::string why_job_ignores(std::string_view key, const Subject& subject, const Result& result) {
    const std::string& job = subject.workload.name;
    const AreaSettings& area = result.machine.area;
    if ((area.bank && key.starts_with("memory.banks")) || (area.memory && key == "memory.size")) return "";
    if (result.steps.empty()) {
        if (key_is_among(key,
                         "latency interval core scheduler offchip energy.offchip memory.size memory.line "
                         "memory.ways memory.padding"))
            return job + " runs no instructions or tasks";
    } else if (total(result.ops) == 0 && key_is_among(key, "latency interval core energy.access")) {
        return job + " states its cycles, and runs no instructions";
    } else if (result.footprint == 0 && key_is_among(key, "memory offchip energy.offchip")) {
        return job + " has no arrays";
    } else if (!result.uses_offchip && key_is_among(key, "offchip energy.offchip memory.line memory.ways")) {
        return "the job fits in memory.size, so nothing lies off chip";
    }
    const OpInfo* op = op_priced_by(key);
    if (op == nullptr || result.ops[op->op] != 0) return "";
    // By default a fused multiply-add costs what its two parts do.
    if ((op->op == Op::fpmult || op->op == Op::fpadd) && result.ops[Op::fpfma] != 0) return "";
    return fmt::format("{} runs no {} instruction", job, op->name);
}

}  // namespace

void InertSettings::watch_option(const Setting& setting) {
    std::erase_if(watched_, [&](const Watched& entry) { return entry.setting == &setting; });
    watched_.push_back({&setting, true});
}

void InertSettings::watch_file(const Setting& setting, const Machine& described) {
    if (!why_inert(setting, described).empty() && std::ranges::count(watched_, &setting, &Watched::setting) == 0)
        watched_.push_back({&setting, false});
}

void InertSettings::see(const Subject& subject, const Result& result) {
    for (Watched& entry : watched_) {
        // Advice on changing the machine would mislead where the job ignores the setting anyway.
        const std::string of_job = entry.is_option ? why_job_ignores(entry.setting->key, subject, result) : "";
        const std::string of_machine = why_inert(*entry.setting, result.machine);
        entry.reason = of_machine.empty() || (!of_job.empty() && result.footprint == 0) ? of_job : of_machine;
    }
    std::erase_if(watched_, [](const Watched& entry) { return entry.reason.empty(); });
}

void InertSettings::warn(const Catalogue& catalogue) const {
    for (const Watched& entry : watched_)
        if (!entry.reason.empty())
            say(catalogue, fmt::format("{}{} has no effect here: {}", entry.is_option ? "" : "the machine file's ",
                                       entry.setting->key, entry.reason));
}

}  // namespace spansim
