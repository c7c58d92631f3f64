// Accesses that no two threads can make at once: those of serial code, and those to a local variable that only its
// own thread or task uses, or that a region only reads.

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "workloads/openmp/plugin/markers.hpp"
#include "workloads/openmp/plugin/stages.hpp"

namespace spansim::openmp {
namespace {

using namespace llvm;

/// The inlined regions and tasks of a function. Each is known by the hook that begins it, and null is the function.
class Constructs {
public:
    using Construct = const Instruction*;

    explicit Constructs(const Function& function) {
        DenseSet<const BasicBlock*> seen;
        std::vector<std::pair<const BasicBlock*, Construct>> open{{&function.getEntryBlock(), nullptr}};
        while (!open.empty()) {
            auto [block, construct] = open.back();
            open.pop_back();
            if (!seen.insert(block).second) continue;
            for (const Instruction& instruction : *block) {
                if (construct != nullptr && isa<CallBase>(instruction)) around_[&instruction] = construct;
                const std::string_view name = callee_name(instruction);
                if (is_one_of(name, {"__spansim_parallel_begin", "__spansim_task_begin"})) construct = &instruction;
                if (is_one_of(name, {"__spansim_parallel_end", "__spansim_task_end"}))
                    construct = around(construct);
            }
            for (const BasicBlock* next : successors(block)) open.emplace_back(next, construct);
        }
    }

    bool empty() const { return around_.empty(); }
    /// The innermost construct around a call.
    Construct around(const Instruction* call) const { return around_.lookup(call); }
    static bool is_region(Construct construct) { return callee_name(*construct) == "__spansim_parallel_begin"; }

    bool in_region(const Instruction* call) const {
        for (Construct construct = around(call); construct != nullptr; construct = around(construct))
            if (is_region(construct)) return true;
        return false;
    }

private:
    DenseMap<const Instruction*, Construct> around_;
};

/// Of the markers of a local variable whose address does not leak.
bool cannot_race(const std::vector<Marker>& markers, const Constructs& constructs) {
    SmallPtrSet<Constructs::Construct, 2> homes;
    for (const Marker& marker : markers)
        if (marker.kind() == Marker::Kind::begin) homes.insert(constructs.around(marker.call));
    // Code at home waits for a region that it starts, but not for a task.
    const auto is_safe = [&](const Marker& marker) {
        Constructs::Construct construct = constructs.around(marker.call);
        if (homes.contains(construct)) return true;
        while (construct != nullptr && !homes.contains(constructs.around(construct)))
            construct = constructs.around(construct);
        return marker.kind() == Marker::Kind::read && construct != nullptr && Constructs::is_region(construct);
    };
    return all_of(markers, is_safe) ||
           none_of(markers, [](const Marker& marker) { return marker.kind() == Marker::Kind::write; });
}

/// The C++ library lets threads share its standard streams.
bool is_exempt(const Value* object) {
    const auto* global = dyn_cast<GlobalVariable>(object);
    if (const auto* call = dyn_cast<CallBase>(object)) return callee_name(*call).starts_with("llvm.threadlocal");
    return global != nullptr &&
           (global->isConstant() || global->isThreadLocal() ||
            is_named(*global, {"_ZSt4cout", "_ZSt4cerr", "_ZSt4clog", "__libc_single_threaded"}));
}

FunctionSet run_by_teams(Module& module, bool is_whole_program) {
    std::vector<const Function*> open;
    for (const Function* function : definitions(module)) {
        const bool is_called_unseen =
            function->hasAddressTaken() || (!is_whole_program && !function->hasLocalLinkage());
        if (is_called_unseen && function->getName() != "main") open.push_back(function);
        const Constructs constructs(*function);
        for (const Instruction& instruction : instructions(*function))
            if (callee(instruction) != nullptr && constructs.in_region(&instruction))
                open.push_back(callee(instruction));
    }
    FunctionSet found;
    while (!open.empty()) {
        const Function* function = open.back();
        open.pop_back();
        if (!found.insert(function).second) continue;
        for (const Instruction& instruction : instructions(*function))
            if (callee(instruction) != nullptr) open.push_back(callee(instruction));
    }
    return found;
}

void drop_in(Function& function, bool is_run_by_teams) {
    const Constructs constructs(function);
    std::vector<Marker> dropped;
    for (Instruction& instruction : instructions(function))
        if (auto* variable = dyn_cast<AllocaInst>(&instruction))
            if (const auto markers = markers_on(*variable); markers && cannot_race(*markers, constructs))
                append_range(dropped, *markers);
    for (const Marker& marker : dropped) marker.call->eraseFromParent();

    for (const Marker& marker : markers_in(function)) {
        const Value* object = getUnderlyingObject(marker.address(), 0);
        bool is_safe = (!is_run_by_teams && !constructs.in_region(marker.call)) || is_exempt(object);
        // The run-time knows of the frames that a region or task calls, so long as they stay frames of their own.
        if (!is_safe && marker.kind() == Marker::Kind::begin && constructs.empty() && isa<AllocaInst>(object)) {
            function.removeFnAttr(Attribute::AlwaysInline);
            function.addFnAttr(Attribute::NoInline);
            is_safe = true;
        }
        if (is_safe) marker.call->eraseFromParent();
    }
}

}  // namespace

void drop_safe_markers(Module& module, bool is_whole_program) {
    const FunctionSet parallel = run_by_teams(module, is_whole_program);
    for (Function* function : definitions(module)) drop_in(*function, parallel.contains(function));
}

}  // namespace spansim::openmp
