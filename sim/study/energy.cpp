#include "sim/study/energy.hpp"

#include <algorithm>

#include "isa/support/files.hpp"

namespace spansim {
namespace {

struct Term {
    std::string_view name;  ///< of the setting, within its section
    std::optional<double> coefficient;
    double count = 0;
};

double as_real(std::uint64_t count) { return static_cast<double>(count); }

template <class Visit>
void for_each_term(const Machine& machine, const Visit& visit) {
    visit({"core", machine.area.core, as_real(machine.cores)});
    visit({"bank", machine.area.bank, as_real(machine.memory.banks)});
    visit({"memory", machine.area.memory, as_real(machine.memory.size) / as_real(mebibyte)});
}

template <class Visit>
void for_each_term(const Result& result, const Visit& visit) {
    const EnergySettings& picojoules = result.machine.energy;
    const auto visit_op = [&](Op charged_as, Op op) {
        visit({info(charged_as).name, picojoules.op[charged_as], as_real(result.ops[op])});
    };
    // A graph file states cycles, and has no instructions or accesses to charge for.
    if (total(result.ops) != 0) {
        for (const OpInfo& entry : op_table)
            if (entry.op == Op::fpfma && !picojoules.op[Op::fpfma]) {
                visit_op(Op::fpmult, entry.op);
                visit_op(Op::fpadd, entry.op);
            } else {
                visit_op(entry.op, entry.op);
            }
        visit({"access", picojoules.access, as_real(result.ops[Op::load]) + as_real(result.ops[Op::store])});
        visit({"offchip", picojoules.offchip, as_real(result.offchip.bytes)});
    }
    const CycleAccount& cycles = result.cycles;
    const double stalled = as_real(cycles.memory + cycles.waiting + cycles.scheduler);
    visit({"idle", picojoules.idle, as_real(cycles.idle())});
    visit({"stall", picojoules.stall ? picojoules.stall : picojoules.idle, stalled});
    if (const auto area = area_of(result.machine))
        visit({"leakage", picojoules.leakage, *area * as_real(result.tp)});
}

template <class Subject>
std::optional<double> sum_of_terms(const Subject& subject) {
    std::optional<double> sum;
    for_each_term(subject, [&](const Term& term) {
        if (term.coefficient) sum = sum.value_or(0) + *term.coefficient * term.count;
    });
    return sum;
}

template <class Subject>
std::vector<std::string> missing_settings(const std::string& section, const Subject& subject) {
    std::vector<std::string> keys;
    for_each_term(subject, [&](const Term& term) {
        std::string key = section + '.' + std::string(term.name);
        if (!term.coefficient && term.count != 0 && std::ranges::count(keys, key) == 0)
            keys.push_back(std::move(key));
    });
    return keys;
}

}  // namespace

std::optional<double> energy_of(const Result& result) { return sum_of_terms(result); }

std::optional<double> area_of(const Machine& machine) { return sum_of_terms(machine); }

std::vector<std::string> missing_energy_settings(const Result& result) {
    auto keys = missing_settings("energy", result);
    if (result.machine.energy.leakage && !area_of(result.machine))
        keys.emplace_back("the area that energy.leakage needs");
    return keys;
}

std::vector<std::string> missing_area_settings(const Machine& machine) {
    auto keys = missing_settings("area", machine);
    if (machine.area.memory && machine.memory.size == 0)
        keys.emplace_back("the memory.size that area.memory needs");
    return keys;
}

}  // namespace spansim
