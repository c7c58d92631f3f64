// Decides for each region whether one thread can stand for all. It cannot if the threads can tell one another
// apart, if the code that all of them run does anything that another could see, or if they may wait for one another
// in a loop.
//
// A region may call functions of other files. So each file adds lines to the file that `links_variable` names:
// "defines TRAITS NAME" for what it has found, and "assumes TRAITS NAME" for what it took another's function to be.
// spansim compiles again until the two agree.

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include <fstream>

#include "workloads/openmp/plugin/library_prices.hpp"
#include "workloads/openmp/plugin/markers.hpp"
#include "workloads/openmp/plugin/stages.hpp"

namespace spansim::openmp {
namespace {

using namespace llvm;

using Values = SetVector<const Value*>;
using Blocks = SetVector<const BasicBlock*>;

/// What a function does, itself or through the functions and tasks that it starts.
enum Trait : unsigned {
    knows_thread = 1,
    observes = 2,  ///< reads what another thread may change meanwhile; not passed up from a task
    polls = 4,     ///< does so in a loop that no counter ends
    has_barrier = 8,
    has_ordered = 16,
    has_sections = 32,
    has_lock = 64,
    takes_turns = 128  ///< waits for chosen iterations
};

bool takes_lock(std::string_view name) {
    return starts_with_any(name, {"__kmpc_critical", "omp_set_lock", "omp_set_nest_lock", "pthread_mutex_lock",
                                  "pthread_spin_lock", "pthread_rwlock_wrlock", "pthread_rwlock_rdlock"});
}

bool has_access_flags(const Instruction& instruction, std::uint32_t flags) {
    return (tag_of(instruction, access_tag).value_or(0) & flags) == flags;
}

/// Whether anything that may steer the thread is read between a call that takes a lock and the one that releases
/// it.
bool observes_under(const Instruction& lock) {
    SetVector<const Instruction*> starts;
    starts.insert(isa<InvokeInst>(lock) ? &cast<InvokeInst>(lock).getNormalDest()->front() : lock.getNextNode());
    for (std::size_t i = 0; i < starts.size(); ++i)
        for (const Instruction* next = starts[i]; next != nullptr; next = next->getNextNode()) {
            const std::string_view name = external_name(*next);
            if (starts_with_any(name, {"__kmpc_end_critical", "omp_unset_"}) || name.ends_with("_unlock")) break;
            const bool is_unknown_call = isa<CallBase>(next) && !isa<IntrinsicInst>(next) && !is_routine(name) &&
                                         !library_price(name) && !name.starts_with("omp_get_");
            if (has_access_flags(*next, Access::observes) || is_unknown_call || isa<ReturnInst>(next)) return true;
            if (next->isTerminator())
                for (const BasicBlock* block : successors(next))
                    if (!block->isEHPad()) starts.insert(&block->front());
        }
    return false;
}

unsigned own_traits(const Instruction& instruction) {
    const std::string_view name = external_name(instruction);
    const auto tests_lock = name.starts_with("omp_test_") || name.ends_with("_trylock");
    unsigned traits = 0;
    if (name == "omp_get_thread_num" ||
        any_of(instruction.operands(), [](const Use& use) { return is_thread_local(*use); }) ||
        (name == "__kmpc_masked" &&
         instruction.getOperand(2) != Constant::getNullValue(instruction.getOperand(2)->getType())))
        traits |= knows_thread;
    if (name == "__kmpc_flush" || tests_lock || has_access_flags(instruction, Access::atomic | Access::observes) ||
        (takes_lock(name) && observes_under(instruction)))
        traits |= observes;
    if (name == "__kmpc_barrier" || name == "__kmpc_cancel_barrier") traits |= has_barrier;
    if (name == "__kmpc_ordered") traits |= has_ordered;
    if (name == "__kmpc_doacross_init") traits |= takes_turns;
    if (isa<AllocaInst>(instruction) && is_named(instruction, {".omp.sections."})) traits |= has_sections;
    if (name.starts_with("omp_set_") && takes_lock(name)) traits |= has_lock;
    return traits;
}

bool is_counted(const Loop& loop) {
    return is_named(*loop.getHeader(), {"omp.", ".omp", "atomic", "array"}) ||
           (loop.getLoopLatch() != nullptr && is_named(*loop.getLoopLatch(), {"for.inc"}));
}

/// The blocks that every thread runs before `end`: not those of a worksharing loop, `single` or `master`, nor
/// those that combine a reduction, copy out a `lastprivate` or handle an exception.
Blocks repeated_blocks(Function& function, const BasicBlock* end) {
    Blocks blocks;
    blocks.insert(&function.getEntryBlock());
    for (std::size_t i = 0; i < blocks.size(); ++i) {
        const BasicBlock* block = blocks[i];
        if (block == end) continue;
        const bool picks_one_thread = any_of(*block, [](const Instruction& instruction) {
            return is_one_of(callee_name(instruction), {"__kmpc_single", "__kmpc_master", "__kmpc_masked"});
        });
        for (const BasicBlock* next : drop_begin(successors(block), picks_one_thread ? 1 : 0))
            if (!is_named(*next, {".omp.reduction.case", ".omp.lastprivate.then"}) && !next->isEHPad())
                blocks.insert(next);
    }
    const DominatorTree dominators(function);
    const LoopInfo loops(dominators);
    // A block that leaves a loop by exit() is not in the loop, but its body dominates it.
    blocks.remove_if([&](const BasicBlock* block) {
        return worksharing_loop(*block, loops) != nullptr || isa<UnreachableInst>(block->getTerminator());
    });
    return blocks;
}

// ---- Reductions: a variable that every thread updates ends with a value that depends on the team's size ----

/// The addresses computed from one, followed through local pointer variables. Null stands for any that it loses.
Values addresses_from(const Value& variable) {
    Values addresses;
    addresses.insert(&variable);
    for (std::size_t i = 0; i < addresses.size(); ++i) {
        if (addresses[i] == nullptr) continue;
        for (const User* user : addresses[i]->users()) {
            if (isa<GetElementPtrInst, BitCastInst, PHINode, SelectInst>(user)) addresses.insert(user);
            if (!isa<StoreInst>(user) || user->getOperand(0) != addresses[i]) continue;
            const Value* holder = user->getOperand(1);
            if (!isa<AllocaInst>(holder) &&
                !is_named(*getUnderlyingObject(holder), {".omp.", ".rd_input", "agg.captured"}))
                addresses.insert(nullptr);
            if (!isa<AllocaInst>(holder)) continue;
            for (const User* reader : holder->users())
                if (isa<LoadInst>(reader)) addresses.insert(reader);
        }
    }
    return addresses;
}

std::vector<Instruction*> repeated_writes(Function& function, const Value& variable, const BasicBlock* end,
                                          Values& open_parameters);

bool may_write(const Instruction& instruction, const Values& addresses, Values& open_parameters) {
    if (isa<StoreInst>(instruction))
        return addresses.contains(instruction.getOperand(1)) ||
               (addresses.contains(nullptr) && addresses.contains(instruction.getOperand(0)));
    if (isa<MemIntrinsic>(instruction)) return addresses.contains(instruction.getOperand(0));
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr || isa<IntrinsicInst>(call) || call->onlyReadsMemory()) return false;
    Function* function = callee(*call);
    return any_of(call->args(), [&](const Use& argument) {
        if (!addresses.contains(argument.get())) return false;
        if (function == nullptr || function->isDeclaration() || argument.getOperandNo() >= function->arg_size())
            return true;
        const Argument* parameter = function->getArg(argument.getOperandNo());
        if (parameter->hasByValAttr() || !open_parameters.insert(parameter)) return false;
        if (repeated_writes(*function, *parameter, nullptr, open_parameters).empty()) return false;
        open_parameters.remove(parameter);
        return true;
    });
}

/// In the function's order. `open_parameters` are being searched, or are known not to be written through.
std::vector<Instruction*> repeated_writes(Function& function, const Value& variable, const BasicBlock* end,
                                          Values& open_parameters) {
    const Blocks blocks = repeated_blocks(function, end);
    const Values addresses = addresses_from(variable);
    std::vector<Instruction*> writes;
    for (Instruction& instruction : instructions(function))
        if (blocks.contains(instruction.getParent()) && may_write(instruction, addresses, open_parameters))
            writes.push_back(&instruction);
    return writes;
}

/// __kmpc_reduce(location, thread, count, size, list of the thread's own copies, ...)
bool every_thread_updates(CallBase& reduce) {
    Values copies;
    const Value* list = reduce.getArgOperand(4)->stripPointerCasts();
    for (const Instruction& instruction : *reduce.getParent())
        if (isa<StoreInst>(instruction) && getUnderlyingObject(instruction.getOperand(1)) == list)
            copies.insert(getUnderlyingObject(instruction.getOperand(0)));
    return any_of(copies, [&](const Value* copy) {
        if (!isa<AllocaInst>(copy)) return false;
        Values open_parameters;
        const auto writes = repeated_writes(*reduce.getFunction(), *copy, reduce.getParent(), open_parameters);
        // The first write, with any others from its place in the source, gives the copy its initial value.
        return any_of(writes, [&](const Instruction* write) {
            return write->getDebugLoc() != writes.front()->getDebugLoc() &&
                   !callee_name(*write).starts_with(".omp_initializer.");
        });
    });
}

/// Whether it makes no difference how many threads run an instruction. Plain stores are left to the race check.
bool is_unnoticed(const Instruction& instruction) {
    if (has_access_flags(instruction, Access::atomic) && instruction.isAtomic()) return false;
    if (!isa<CallBase>(instruction) || isa<IntrinsicInst>(instruction) || is_hook(instruction)) return true;
    const std::string_view name = callee_name(instruction);
    if (const auto price = library_price(name)) return !price->has_lock;
    return frees(name) || !size_arguments(name).empty() ||
           starts_with_any(name,
                           {"omp_get_", "omp_in_", "__cxa_guard_", "__kmpc_for_static_", "__kmpc_dispatch_",
                            "__kmpc_barrier", "__kmpc_cancel", "__kmpc_single", "__kmpc_master", "__kmpc_masked",
                            "__kmpc_reduce", "__kmpc_copyprivate", "__kmpc_global_thread_num", "__kmpc_flush",
                            "__kmpc_taskred_", "__kmpc_task_reduction_", "__kmpc_alloc", "__kmpc_free"});
}

class TeamChooser {
public:
    explicit TeamChooser(Module& module) : module_(module) {
        if (const char* path = std::getenv(links_variable)) links_ = path;
        std::ifstream file(links_);
        unsigned traits = 0;
        for (std::string verb, name; file >> verb >> traits >> name;)
            if (verb == "defines") elsewhere_[name] |= traits;
        for (const Function& function : module)
            if (function.isDeclaration()) traits_[&function] = elsewhere_.lookup(function.getName());
        for (Function* function : definitions(module))
            for (const Instruction& instruction : instructions(*function))
                if (const unsigned own = own_traits(instruction)) own_[&instruction] = own;
        indirect_ = elsewhere_.lookup(any_function);
        while (spread_traits()) {
        }
    }

    Teams choose(Hooks& hooks) {
        Teams teams;
        for (Function* function : definitions(module_))
            for (const CallBase* fork : calls_to(*function, "__kmpc_fork_call")) {
                auto& body = *cast<Function>(fork->getArgOperand(2)->stripPointerCasts());
                teams.regions[&body] = threads_of(body);
            }
        for (const auto& [function, traits] : traits_)
            if ((traits & observes) != 0) teams.observers.insert(function->getName());
        for (const auto& [instruction, traits] : own_)
            if ((traits & observes) != 0)
                hooks.define_flag(isa<CallBase>(instruction) ? "__spansim_observes_locks"
                                                             : "__spansim_observes_atomics");
        if (!links_.empty()) write_links();
        return teams;
    }

private:
    /// Stands for whatever a pointer to a function may call.
    static constexpr const char* any_function = "*";

    static bool is_indirect(const Instruction& instruction) {
        const auto* call = dyn_cast<CallBase>(&instruction);
        return call != nullptr && callee(*call) == nullptr && !call->isInlineAsm();
    }

    unsigned traits_of(const Instruction& instruction) const {
        unsigned traits = own_.lookup(&instruction) | (is_indirect(instruction) ? indirect_ : 0);
        // A nested region has a team of its own.
        if (!isa<CallBase>(instruction) || callee_name(instruction) == "__kmpc_fork_call") return traits;
        for (const Value* operand : instruction.operands())
            if (const auto* function = dyn_cast<Function>(operand->stripPointerCastsAndAliases());
                function != nullptr &&
                !(is_outlined(*function) && !is_named(*instruction.getFunction(), {".omp_task"})))
                traits |= traits_.lookup(function) & (function == callee(instruction) ? ~0U : ~observes);
        return traits;
    }

    bool has_polling_loop(Function& function) const {
        const DominatorTree dominators(function);
        const LoopInfo loops(dominators);
        return any_of(loops.getLoopsInPreorder(), [&](const Loop* loop) {
            unsigned traits = 0;
            for (const BasicBlock* block : loop->blocks())
                for (const Instruction& instruction : *block) traits |= traits_of(instruction);
            return !is_counted(*loop) && (traits & (observes | has_barrier)) == observes;
        });
    }

    /// Says whether any function gained one.
    bool spread_traits() {
        bool changed = false;
        for (Function* function : definitions(module_)) {
            unsigned traits = traits_.lookup(function);
            for (const Instruction& instruction : instructions(*function)) traits |= traits_of(instruction);
            if ((traits & (observes | polls)) == observes && has_polling_loop(*function)) traits |= polls;
            changed |= std::exchange(traits_[function], traits) != traits;
            if (function->hasAddressTaken() && !is_outlined(*function) && !is_named(*function, {".omp"})) {
                changed |= (indirect_ | traits) != indirect_;
                indirect_ |= traits;
            }
        }
        return changed;
    }

    /// Whether the number of threads that call a function makes a difference.
    bool is_noticed(Function& function) {
        if (const auto [entry, added] = noticed_.try_emplace(&function, false); !added) return entry->second;
        const auto noticed = [&](const Instruction& instruction) {
            Function* called = callee(instruction);
            return called != nullptr && !called->isDeclaration() ? is_noticed(*called) : !is_unnoticed(instruction);
        };
        const bool found = any_of(repeated_blocks(function, nullptr),
                                  [&](const BasicBlock* block) { return any_of(*block, noticed); }) ||
                           any_of(calls_to(function, "__kmpc_reduce"),
                                  [](CallBase* reduce) { return every_thread_updates(*reduce); });
        return noticed_[&function] = found;
    }

    Threads threads_of(Function& body) {
        const unsigned traits = traits_.lookup(&body);
        // Sections often hand a lock from one to another.
        if ((traits & (polls | takes_turns)) != 0 || ((traits & has_sections) != 0 && (traits & has_lock) != 0))
            return Threads::replayed;
        if ((traits & knows_thread) == 0 && !is_noticed(body)) return Threads::one_for_all;
        return (traits & has_ordered) != 0 ? Threads::replayed : Threads::forked;
    }

    void write_links() const {
        std::ofstream file(links_, std::ios::app);
        file << "defines " << indirect_ << ' ' << any_function << '\n';
        for (const Function& function : module_) {
            const bool is_used_in_team = any_of(function.users(), [](const User* user) {
                const auto* call = dyn_cast<Instruction>(user);
                return call == nullptr || call->getFunction()->getName() != "main";
            });
            if (function.isDeclaration() ? is_used_in_team : !function.hasLocalLinkage())
                file << (function.isDeclaration() ? "assumes " : "defines ") << traits_.lookup(&function) << ' '
                     << name_of(function) << '\n';
            if (any_of(instructions(function), is_indirect))
                file << "assumes " << indirect_ << ' ' << any_function << '\n';
        }
    }

    Module& module_;
    std::string links_;
    StringMap<unsigned> elsewhere_;
    DenseMap<const Instruction*, unsigned> own_;
    DenseMap<const Function*, unsigned> traits_;
    unsigned indirect_ = 0;
    DenseMap<const Function*, bool> noticed_;
};

}  // namespace

Teams choose_teams(Module& module, Hooks& hooks) { return TeamChooser(module).choose(hooks); }

}  // namespace spansim::openmp
